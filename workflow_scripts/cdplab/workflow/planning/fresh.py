"""The jobs that put one design to codes outside the experiment's splits."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from cdplab.attacks.base import Attack
from cdplab.config.preset_files import Printer
from cdplab.config.spec import validate
from cdplab.workflow.consistency import check_consistency
from cdplab.workflow.equipment import FITTED, Device, Scanner, load_equipment
from cdplab.workflow.experiment import ExperimentSpec, Label, SplitsSpec, estimator_of, threat_of
from cdplab.workflow.jobs import Job
from cdplab.workflow.overrides import merge
from cdplab.workflow.planning.detectors import Detector, Planner
from cdplab.workflow.planning.originals import Originals

LARGEST_CHUNK = 1000
MOST_CODES_IN_A_SPLIT = 1_000_000


@dataclass(frozen=True)
class Change:
    """What differs from the conditions that a model and its threshold were made under."""

    dot_gain: float = 1.0
    """Like `focus` and `noise`, a factor."""
    focus: float = 1.0
    noise: float = 1.0
    prints: int | None = None
    """Prints that the attacker averages, if not as many as its settings say."""

    def of_printer(self, printer: Device[Printer]) -> Device[Printer]:
        # More ink in a dot is the same as a lower level at which ink covers the paper.
        return _scaled(printer, threshold=1 / self.dot_gain, softness=1 / self.dot_gain)

    def of_scanner(self, scanner: Scanner) -> Scanner:
        return _scaled(scanner, blur_um=self.focus, noise_sd=self.noise)


UNCHANGED = Change()


@dataclass(eq=False)
class FreshOriginals(Originals):
    """A split of any new name has streams of its own, and a print run for each code."""

    change: Change = UNCHANGED

    def templates(self, split: str, shard: range, stream: str = "template") -> Job:
        if split in SplitsSpec.model_fields:
            return super().templates(split, shard, stream)
        singly = self.spec.model_copy(update={"codes_per_run": 1})
        return Originals.templates(replace(self, spec=singly), split, shard, stream)

    def printed(
        self,
        rule: str,
        names: list[str],
        patterns: Job,
        designed_for: Device[Printer],
        printer: Device[Printer],
        scanner: Scanner,
        role: str,
        split: str,
        shard: range,
        tuning: tuple[Attack, Job] | None = None,
    ) -> Job:
        if split not in SplitsSpec.model_fields:
            if rule == "print_originals":
                printer = self.change.of_printer(printer)
            if role == "verifier":
                scanner = self.change.of_scanner(scanner)
        return super().printed(
            rule, names, patterns, designed_for, printer, scanner, role, split, shard, tuning
        )


@dataclass(frozen=True, eq=False)
class Judge:
    """One model of an authenticator, under one of the conditions that a design has to hold in."""

    conditions: dict[str, Label]
    planner: Planner
    detector: Detector
    printer: Device[Printer]

    @property
    def spec(self) -> ExperimentSpec:
        return self.planner.originals.spec

    @property
    def chunk_size(self) -> int:
        return min(self.planner.originals.shard_size, LARGEST_CHUNK)

    def scores(self, attack: str, split: str, shard: range, change: Change = UNCHANGED) -> Job:
        planner = self._planner(change)
        planner.originals.jobs.clear()  # a stream of any length mustn't pile up its jobs
        job = planner.shard_scores(self.detector, attack, split, shard, [self.printer])
        assert job is not None
        return job

    @cache
    def _planner(self, change: Change) -> Planner:
        """The attacker retrains on what it averages. The authenticator's model stays."""
        spec = averaging(self.spec, change.prints) if change.prints else self.spec
        originals = FreshOriginals(spec, self.planner.originals.equipment, 0, {}, change)
        return Planner(originals, trainer=self.planner)


@dataclass(frozen=True)
class Design:
    """A code and its authenticator, with the experiment that stands for it under each condition."""

    printer: str
    scanner: str
    authenticator: str
    experiments: list[tuple[dict[str, Label], ExperimentSpec]]

    def changed(self, change: Callable[[ExperimentSpec], ExperimentSpec]) -> "Design":
        return replace(self, experiments=[(key, change(spec)) for key, spec in self.experiments])

    def judges(self) -> Iterator[Judge]:
        for labels, spec in self.experiments:
            alternatives = load_equipment(spec).assumptions
            for assumption in [FITTED, *alternatives]:
                equipment = load_equipment(spec, assumption)
                check_consistency(spec, equipment)
                planner = Planner(FreshOriginals(spec, equipment, 0, {}))
                [printer] = (each for each in equipment.printers if each.name == self.printer)
                detectors = [
                    each
                    for each in planner.detectors()
                    if (each.authenticator, each.scanner.name) == (self.authenticator, self.scanner)
                    and printer in each.printers
                ]
                conditions = labels | ({"assumption": assumption} if alternatives else {})
                for each in detectors:
                    model = {"trained_on": each.trained_on} if len(detectors) > 1 else {}
                    yield Judge(conditions | model, planner, each, printer)


def counted_attacks(spec: ExperimentSpec) -> list[str]:
    threats = spec.design and spec.design.threats
    return [name for name in spec.attacks if not threats or threat_of(spec, name) in threats]


def changed(spec: ExperimentSpec, **changes: Any) -> ExperimentSpec:
    return validate(ExperimentSpec, merge(spec.model_dump(), changes), "design")


def resized(spec: ExperimentSpec, symbols: int) -> ExperimentSpec:
    """Whole codes of this side. Everyone learns from at least as many symbols as before."""
    times = math.ceil((spec.templates.symbols / symbols) ** 2)

    def more(settings: Any, *counts: str) -> dict[str, int]:
        given = {name: count for name in counts if (count := settings.model_dump().get(name))}
        return {name: min(count * times, MOST_CODES_IN_A_SPLIT) for name, count in given.items()}

    attacks = {n: more(a, "training_codes", "validation_codes") for n, a in spec.attacks.items()}
    splits = more(spec.splits, "attacker", "train", "validation")
    return changed(spec, templates={"symbols": symbols}, areas=None, splits=splits, attacks=attacks)


def averaging(spec: ExperimentSpec, prints: int) -> ExperimentSpec:
    """Every attack sees this many prints of each code."""
    estimators = {estimator_of(spec, name)[0] for name in spec.attacks}
    return changed(spec, attacks={name: {"prints": prints} for name in estimators})


def _scaled(device: Device[Any], **factors: float) -> Device[Any]:
    values = {name: getattr(device.spec, name) * factor for name, factor in factors.items()}
    within = f"design.drift is too large for {device.name}"
    return replace(
        device, spec=validate(type(device.spec), device.spec.model_dump() | values, within)
    )
