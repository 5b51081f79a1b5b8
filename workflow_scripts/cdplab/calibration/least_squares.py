"""Least squares with priors, for a simulator that is slow and has no gradient.

A position is each setting's distance from its prior's centre, in prior widths. A miss is how far a
simulated figure lies from the real one, in its own errors. The cost is the sum of both squared.

`scipy.optimize.least_squares` is no quicker: on four fits it took 112 to 199 simulations to reach
the cost that five descents reach in 140. Here the caller can change the misses between descents.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cdplab.images import Floats

# Settings by "owner.setting", such as "printer.grain_sd".
Values = Mapping[str, float]

FURTHEST_WIDTHS = 4.0
SHORTEST_STRIDE_WIDTHS, LONGEST_STRIDE_WIDTHS = 0.4, 2.5
STEPS_PER_DESCENT = 3


@dataclass(frozen=True)
class Prior:
    """Lognormal with median `centre`, or normal if `additive`."""

    centre: float
    width: float
    highest: float = math.inf
    additive: bool = False

    def value(self, widths: float) -> float:
        change = self.width * widths
        return self.centre + change if self.additive else self.centre * math.exp(change)

    def position(self, value: float) -> float:
        change = value - self.centre if self.additive else math.log(value / self.centre)
        return change / self.width


class Priors(dict[str, Prior]):
    """The settings that a fit moves, in the order of a position's axes."""

    def values_at(self, position: Floats) -> dict[str, float]:
        return {
            name: prior.value(float(widths))
            for (name, prior), widths in zip(self.items(), position, strict=True)
        }

    def position_of(self, values: Values) -> Floats:
        """The settings that `values` leave out are at their centres."""
        return np.array([p.position(values.get(name, p.centre)) for name, p in self.items()])

    def within_limits(self, position: Floats) -> Floats:
        ceiling = [min(FURTHEST_WIDTHS, prior.position(prior.highest)) for prior in self.values()]
        return np.clip(position, -FURTHEST_WIDTHS, ceiling)

    def widths_left(self, slopes: Floats) -> dict[str, float]:
        """Each posterior width over its prior's. Near 1, the misses say nothing of that setting."""
        covariance = np.linalg.inv(slopes.T @ slopes + np.eye(len(self)))
        return dict(zip(self, np.sqrt(np.diag(covariance)).tolist(), strict=True))


class Descent(NamedTuple):
    position: Floats
    cost: float
    stride: float
    """The length of step to go on with."""


def descend(
    misses_at: Callable[[Floats], Floats],
    slopes: Floats,
    priors: Priors,
    start: Floats,
    stride: float,
) -> Descent:
    """A few Levenberg-Marquardt steps, all on one set of `slopes` (misses, settings).

    New slopes cost a simulation or two for each setting, so the caller decides when to get them.
    """

    def visit(position: Floats) -> _Visit:
        misses = misses_at(position)
        return _Visit(cost(position, misses), position, misses)

    def step(origin: _Visit, length: float) -> _Visit:
        return visit(priors.within_limits(origin.position + _damped_step(slopes, origin, length)))

    best = visit(start)
    for _ in range(STEPS_PER_DESCENT):
        trial = step(best, stride)
        # Settings that offset each other make curved valleys, which a straight step climbs out of.
        trial = min(trial, step(trial, stride / 4), key=lambda each: each.cost)
        if trial.cost < best.cost:
            best, stride = trial, min(1.4 * stride, LONGEST_STRIDE_WIDTHS)
        else:
            stride /= 2.5
    return Descent(best.position, best.cost, max(stride, SHORTEST_STRIDE_WIDTHS))


def cost(position: Floats, misses: Floats) -> float:
    return float(misses @ misses + position @ position)


def settings_of(owner: str, values: Values) -> dict[str, float]:
    """The values that belong to one owner, by setting."""
    prefix = f"{owner}."
    return {name.removeprefix(prefix): v for name, v in values.items() if name.startswith(prefix)}


class _Visit(NamedTuple):
    cost: float
    position: Floats
    misses: Floats


def _damped_step(slopes: Floats, origin: _Visit, stride: float) -> Floats:
    """The Gauss-Newton step, damped until it is no longer than `stride`."""
    curvature, descent = slopes.T @ slopes, -(slopes.T @ origin.misses + origin.position)
    for damping in np.geomspace(1, 1e9, 200):
        step = np.linalg.solve(curvature + damping * np.eye(len(descent)), descent)
        if np.linalg.norm(step) <= stride:
            break
    return step
