"""Least squares with priors, for a simulator that is slow and has no gradient.

Each round measures the figures accurately once, then takes Levenberg-Marquardt steps on the quick
sketch, shifted to agree with that measurement. A position is the logarithm of each setting, in
prior widths from its start.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cdplab.images import Floats
from cdplab.runtime import log
from cdplab.studies.presets.problem import Figures, Problem, Values

# Long enough to rise above the graininess of counted errors and of a trained network.
PROBE_WIDTHS = 0.4
STEPS_PER_ROUND = 6
FIRST_STRIDE_WIDTHS = 1.5
SIGNIFICANT_DIGITS = 3


@dataclass(frozen=True)
class Solution:
    """The best settings found, and the figures measured at exactly those."""

    values: Values
    figures: Figures
    width_left: dict[str, float]
    """Each unknown's posterior width over its prior's. Near 1, the figures say nothing of it."""


def solve(problem: Problem) -> Solution:
    position: Floats = np.zeros(len(problem.unknowns))
    visited = [(position, _measure(problem, position))]
    slopes: Floats = np.zeros((len(problem.targets), len(position)))
    for finished in range(problem.rounds):
        misses = _misses(problem, visited[-1][1])
        # Later rounds only polish, and short strides keep them from chasing the sketch's noise.
        stride = FIRST_STRIDE_WIDTHS / (1 + finished)
        position, slopes = _improve(problem, position, misses, stride)
        visited.append((position, _measure(problem, position)))

    position, figures = min(visited, key=lambda visit: cost(visit[0], _misses(problem, visit[1])))
    values = _values(problem, position)
    return Solution(values, figures, dict(zip(values, widths_left(slopes).tolist(), strict=True)))


def widths_left(slopes: Floats) -> Floats:
    """Each unknown's posterior width over its prior's, from the slopes of the misses."""
    return np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes + np.eye(slopes.shape[1]))))


def _measure(problem: Problem, position: Floats) -> Figures:
    figures = problem.measure(_values(problem, position))
    log.info("cost %.1f", cost(position, _misses(problem, figures)))
    log.debug("%s give %s", _values(problem, position), figures)
    return figures


def _improve(
    problem: Problem, position: Floats, misses: Floats, stride: float
) -> tuple[Floats, Floats]:
    """A better position by the sketch, and the slopes of the misses where it set out."""
    offset = misses - _misses(problem, problem.sketch(_values(problem, position)))

    def misses_at(trial: Floats) -> Floats:
        return _misses(problem, problem.sketch(_values(problem, trial))) + offset

    ceiling = np.array([np.log(u.highest / u.start) / u.log_sd for u in problem.unknowns])
    slopes = first_slopes = _slopes(misses_at, position, ceiling)
    for _ in range(STEPS_PER_ROUND):
        trial = np.minimum(position + damped_step(slopes, position, misses, stride), ceiling)
        step, trial_misses = trial - position, misses_at(trial)
        length = float(np.linalg.norm(step))
        if length > PROBE_WIDTHS:  # Broyden's update; over a shorter step it would learn noise
            slopes = slopes + np.outer(trial_misses - misses - slopes @ step, step) / length**2
        if cost(trial, trial_misses) < cost(position, misses):
            position, misses = trial, trial_misses
        else:
            stride = length / 2
    return position, first_slopes


def _slopes(misses_at: Callable[[Floats], Floats], position: Floats, ceiling: Floats) -> Floats:
    """Central differences. Settings that offset each other make one-sided ones too crude."""
    columns = []
    for probe in PROBE_WIDTHS * np.eye(len(position)):
        above, below = np.minimum(position + probe, ceiling), position - probe
        columns.append((misses_at(above) - misses_at(below)) / (above - below).sum())
    return np.column_stack(columns)


def damped_step(slopes: Floats, position: Floats, misses: Floats, stride: float) -> Floats:
    """The Gauss-Newton step, damped until it is no longer than `stride`."""
    curvature, descent = slopes.T @ slopes, -(slopes.T @ misses + position)
    for damping in np.geomspace(1, 1e9, 200):
        step = np.linalg.solve(curvature + damping * np.eye(len(position)), descent)
        if np.linalg.norm(step) <= stride:
            break
    return step


def _values(problem: Problem, position: Floats) -> Values:
    """Rounded as they will be written, so that the files give the figures reported."""
    return {
        unknown.name: float(f"{unknown.start * np.exp(unknown.log_sd * x):.{SIGNIFICANT_DIGITS}g}")
        for unknown, x in zip(problem.unknowns, position, strict=True)
    }


def _misses(problem: Problem, figures: Figures) -> Floats:
    return np.array([(figures[t.name] - t.value) / t.tolerance for t in problem.targets])


def cost(position: Floats, misses: Floats) -> float:
    return float(misses @ misses + position @ position)
