"""What the preset fits share: the problem and its solver, samples of codes, and a quick attack."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cdplab.attacks.base import Attack
from cdplab.attacks.compact import Compact
from cdplab.calibration.least_squares import Priors, Values, cost, descend
from cdplab.calibration.outputs import write_preset
from cdplab.channel.channel import Channel
from cdplab.channel.simulate import one_thread
from cdplab.channel.templates import random_codes
from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.images import Floats, Pairs, Patterns, Pixels, cell_means, paired
from cdplab.runtime import Runtime, log
from cdplab.seeds import Seed
from cdplab.storage.tables import write_table

HEADER = "# Written by `cdplab fit-presets`. docs/channel.md explains the settings and the fit.\n"
# Long enough to rise above the graininess of counted errors and of a trained network.
NUDGE_WIDTHS = 0.4
FIRST_STRIDE_WIDTHS = 1.5
SIGNIFICANT_DIGITS = 3

# By the name of a `Target`.
Figures = dict[str, float]


@dataclass(frozen=True)
class Target:
    """A figure from real prints. A miss of one `tolerance` costs as much as one prior width."""

    name: str
    value: float
    tolerance: float


@dataclass(frozen=True)
class Problem:
    """Settings, named "preset.setting", to be moved until simulated figures meet their targets.

    `measure` is accurate. `sketch` is quick, and only its changes need to be right. Both reuse
    their random numbers, so a change in a figure comes from the settings alone.
    """

    name: str
    targets: Sequence[Target]
    priors: Priors
    measure: Callable[[Values], Figures]
    sketch: Callable[[Values], Figures]
    rounds: int

    def values_at(self, position: Floats) -> Values:
        """Rounded as they will be written, so that the files give the figures reported."""
        values = self.priors.values_at(position)
        return {name: float(f"{value:.{SIGNIFICANT_DIGITS}g}") for name, value in values.items()}

    def misses(self, figures: Figures) -> Floats:
        return np.array([(figures[t.name] - t.value) / t.tolerance for t in self.targets])


@dataclass(frozen=True)
class Solution:
    """The best settings found, and the figures measured at exactly those."""

    problem: Problem
    values: Values
    figures: Figures
    widths_left: Mapping[str, float]


@dataclass(frozen=True)
class FittedPresets:
    """Devices by preset name, and the solutions that they come from."""

    devices: Mapping[str, PrinterSpec | ScannerSpec]
    solutions: Sequence[Solution]


@one_thread()
def solve(problem: Problem) -> Solution:
    """Each round measures accurately once, then descends on the sketch, shifted to agree."""
    log.info("Fitting the %s", problem.name)
    priors, visited = problem.priors, []

    def measure(position: Floats) -> Floats:
        values = problem.values_at(position)
        figures = problem.measure(values)
        visited.append((cost(position, problem.misses(figures)), values, figures))
        log.info("cost %.1f", visited[-1][0])
        log.debug("%s give %s", values, figures)
        return problem.misses(figures)

    def sketch(position: Floats, offset: Floats | float = 0.0) -> Floats:
        return problem.misses(problem.sketch(problem.values_at(position))) + offset

    position = priors.position_of({})
    misses = measure(position)
    for finished in range(problem.rounds):
        shifted = partial(sketch, offset=misses - sketch(position))
        slopes = _slopes(sketch, priors, position)
        # Later rounds only polish, and short strides keep them from chasing the sketch's noise.
        stride = FIRST_STRIDE_WIDTHS / (1 + finished)
        position = descend(shifted, slopes, priors, position, stride).position
        misses = measure(position)
    _, values, figures = min(visited, key=lambda visit: visit[0])
    return Solution(problem, values, figures, priors.widths_left(slopes))


def _slopes(misses_at: Callable[[Floats], Floats], priors: Priors, position: Floats) -> Floats:
    """Central differences. Settings that offset each other make one-sided ones too crude."""
    columns = []
    for nudge in NUDGE_WIDTHS * np.eye(len(position)):
        above, below = priors.within_limits(position + nudge), position - nudge
        columns.append((misses_at(above) - misses_at(below)) / (above - below).sum())
    return np.column_stack(columns)


def write_fits(folder: Path, fits: Sequence[FittedPresets]) -> pd.DataFrame:
    """Writes the presets, settings.csv and figures.csv. Returns the last: target beside fitted."""
    for fit in fits:
        for name, device in fit.devices.items():
            write_preset(folder / f"{name}.yaml", device, HEADER)
    solutions = [solution for fit in fits for solution in fit.solutions]
    settings = pd.DataFrame(
        [
            (name, prior.centre, prior.width, s.values[name], round(s.widths_left[name], 2))
            for s in solutions
            for name, prior in s.problem.priors.items()
        ],
        columns=["setting", "start", "prior_log_sd", "fitted", "width_left"],
    )
    figures = pd.DataFrame(
        [
            (s.problem.name, t.name, t.value, t.tolerance, round(s.figures[t.name], 4))
            for s in solutions
            for t in s.problem.targets
        ],
        columns=["fit", "figure", "target", "tolerance", "fitted"],
    )
    write_table(folder / "settings.csv", settings)
    write_table(folder / "figures.csv", figures.round(5))
    return figures


# What the fits simulate with


@dataclass(frozen=True)
class Sample:
    """`codes` templates of `symbols` a side, and the random numbers to print them with."""

    seed: Seed
    codes: int
    symbols: int

    @cached_property
    def templates(self) -> Patterns:
        return random_codes(self.codes, self.symbols, self.seed, density_tolerance=0.02)

    def other(self, name: str) -> "Sample":
        """As many codes again, sharing nothing with these."""
        return replace(self, seed=self.seed.child(name))

    def scanned(self, channel: Channel, **options: Any) -> Pairs:
        """The originals. Each is in a run of its own, which samples the runs' variation best."""
        return paired(self.templates, channel(self.templates, self.seed, **options))


def on_cpu(printer: PrinterSpec, scanner: ScannerSpec) -> Channel:
    """A GPU rounds otherwise, and a fit follows every change in rounding."""
    return Channel(printer, scanner, device="cpu")


# Ink spreads so far that finer pixels add little but time.
STAND_IN_PX_PER_SYMBOL = 4
LEARN = Compact(epochs=1, steps_per_epoch=600, batch_size=8, augment=False, conditioned=False)
ADAPT = LEARN.model_copy(update={"steps_per_epoch": 30, "learning_rate": 1e-3})

# From templates and their scans to a fitted attack.
Train = Callable[[Patterns, Pixels], Attack]


class StandIn(Attack):
    """The compact estimator on coarse pixels. The SAE takes too long to train at every step."""

    def fit(self, templates: Patterns, scans: Pixels, start: Compact | None = None) -> Self:
        network, coarse = (ADAPT if start else LEARN).using(self.runtime), self._coarse(scans)
        # With one epoch there is nothing for validation to choose, so it needs no codes of its own.
        self.network = network.fit(
            templates, coarse, validation=(templates[:1], coarse[:1]), start=start
        )
        return self

    def estimate(self, scans: Pixels) -> Patterns:
        return self.network.estimate(self._coarse(scans))

    def _coarse(self, scans: Pixels) -> Pixels:
        means = cell_means(scans, self.px_per_symbol // STAND_IN_PX_PER_SYMBOL)
        return np.round(means).astype(scans.dtype)


class StandInTrainer:
    """Learns a channel in seconds, and adapts to a near one quicker."""

    def __init__(self, seed: Seed) -> None:
        self._runtime = Runtime(seed, "cpu")
        self._learnt: Compact | None = None

    def learn(self, templates: Patterns, scans: Pixels) -> StandIn:
        attack = StandIn().using(self._runtime).fit(templates, scans)
        self._learnt = attack.network
        return attack

    def adapt(self, templates: Patterns, scans: Pixels) -> StandIn:
        """A few more steps from what it last learnt, which stays as it was."""
        return StandIn().using(self._runtime).fit(templates, scans, start=self._learnt)


def spread_at_size(errors: Patterns, symbols: int) -> float:
    """The standard deviation of BER between codes, were they `symbols` a side.

    Only the binomial part of the variance changes with size. The rest belongs to whole prints.
    """
    rates = errors.mean(axis=(1, 2))
    per_symbol = rates.mean() * (1 - rates.mean())
    whole_prints = max(rates.var(ddof=1) - per_symbol / errors[0].size, 0)
    return float(np.sqrt(whole_prints + per_symbol / symbols**2))
