"""The jobs of the defender: training authenticators, and scoring probes."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

from cdplab.authenticators.base import Authenticator
from cdplab.config.preset_files import Printer
from cdplab.errors import CdplabError, within
from cdplab.evaluation.threats import ORIGINAL, SWAPPED
from cdplab.workflow.consistency import MAX_TRAINING_GB, check_memory
from cdplab.workflow.equipment import Device, Equipment, Scanner
from cdplab.workflow.experiment import ExperimentSpec, swapped_attacks, threat_of
from cdplab.workflow.jobs import Job
from cdplab.workflow.planning.fakes import FakesPlanner, Source
from cdplab.workflow.planning.originals import Originals, Shard


@dataclass(frozen=True, eq=False)
class Detector:
    """An authenticator with one model, or none, and the printers whose codes it scores."""

    authenticator: str
    scanner: Scanner
    printers: list[Device[Printer]]
    fakes_seen: list[Source] = field(default_factory=list)
    trained_on: str = "nothing"
    meets_fakes: bool = True
    meets_swapped: bool = True
    """Where there are supervised models of both kinds, each meets the kind that it learnt from."""

    @property
    def title(self) -> str:
        return f"{self.authenticator} with {self.scanner.name}, trained on {self.trained_on}"

    @property
    def names(self) -> list[str]:
        """Short, since they go into file names, yet different for each detector."""
        names = [self.authenticator, self.scanner.name]
        if self.fakes_seen:
            reprinters = {source.reprinted_on for source in self.fakes_seen}
            scored = {printer.name for printer in self.printers}
            a, d = (group.pop() if len(group) == 1 else "all" for group in (reprinters, scored))
            return [*names, f"{a}-from-{d}"]
        return names if self.trained_on == "nothing" else [*names, self.printers[0].name]


@dataclass(eq=False)
class Planner:
    """Plans each authenticator's models and scores, and through them all that those need."""

    originals: Originals
    trainer: "Planner | None" = None
    """Another planner, whose authenticators' models this one uses."""

    @property
    def spec(self) -> ExperimentSpec:
        return self.originals.spec

    @property
    def equipment(self) -> Equipment:
        return self.originals.equipment

    @cached_property
    def fakes(self) -> FakesPlanner:
        return FakesPlanner(self.originals, self._target_model)

    def detectors(self) -> Iterator[Detector]:
        """Those that this replicate runs."""
        originals = self.originals
        for scanner in self.equipment.scanners:
            for name, spec in self.spec.authenticators.items():
                if spec.learns():
                    runs = originals.replicate < (spec.replicates or self.spec.replicates)
                else:
                    runs = originals.replicate == originals.image_replicate
                if runs:
                    yield from self._detectors(name, scanner)

    @cache
    def model(self, detector: Detector) -> Job | None:
        if self.trainer:
            return self.trainer.model(detector)
        originals, name = self.originals, detector.authenticator
        spec, splits = self.spec.authenticators[name], self.spec.splits
        if not spec.learns():
            return None
        genuine, seen = self.fakes.sources(ORIGINAL, detector.printers), detector.fakes_seen
        with within(f"authenticators.{name}"):
            spec.check_count(splits.train * len(genuine + seen))
        check_memory(
            f"authenticators.{name}",
            [
                (splits.train + splits.validation, source.printer, detector.scanner)
                for source in genuine + seen
                if not source.swapped
            ],
            self.spec,
            MAX_TRAINING_GB,
            "Lower splits.train, or train it on fewer attacks.",
        )

        def scans(source: Source, split: str) -> list[Job]:
            shards = originals.shards(split)
            found = (self.fakes.probes(source, detector.scanner, s) for s in shards)
            if jobs := [job for job in found if job]:
                return jobs
            raise CdplabError(
                f"authenticators.{name}: no code of the {split} split has a scan of the kind "
                f"'{source.attack}' from {source.printer.name} to learn from."
            )

        def estimates(source: Source, split: str) -> list[Job | None]:
            shards = originals.shards(split)
            return [self.fakes.estimates(source, detector.scanner, s) for s in shards]

        def tuples(split: str) -> dict[str, Any]:
            return {
                "templates": [originals.templates(s) for s in originals.shards(split)],
                "originals": [scans(source, split) for source in genuine],
                "fakes": [scans(source, split) for source in seen if not source.swapped],
                "estimates": [estimates(source, split) for source in seen if source.swapped],
            }

        return originals.job(
            "train_authenticator",
            detector.names,
            None,
            spec,
            replicate=originals.replicate,
            spec=spec.as_computed(),
            seed=[self.spec.seed, [originals.replicate, "authenticator", *detector.names]],
            training=tuples("train"),
            validation=tuples("validation"),
        )

    @cache
    def scores(
        self, detector: Detector, attack: str, split: str, swapped: bool = False
    ) -> list[Job]:
        shards = self.originals.shards(split)
        found = (self.shard_scores(detector, attack, s, swapped=swapped) for s in shards)
        return [job for job in found if job]

    def shard_scores(
        self,
        detector: Detector,
        attack: str,
        shard: Shard,
        printers: list[Device[Printer]] | None = None,
        swapped: bool = False,
    ) -> Job | None:
        """For the codes of all the detector's printers, or only of `printers`."""
        originals = self.originals
        spec = self.spec.authenticators[detector.authenticator]
        probes = []
        for source in self.fakes.sources(attack, printers or detector.printers, swapped):
            files = {"scans": self.fakes.probes(source, detector.scanner, shard)}
            if spec.needs("enrolled"):
                scanners = self.equipment.factory_scanners
                scanner = scanners.get(detector.authenticator, detector.scanner)
                files["enrolled"] = originals.scans(source.printer, scanner, "factory", shard)
            if swapped:
                files["estimates"] = self.fakes.estimates(source, detector.scanner, shard)
            if all(files.values()):
                names = {"printer": source.printer.name, "fake_printer": source.reprinted_on}
                probes.append(names | files)
        if not probes:
            return None
        return originals.job(
            "score_probes",
            [*detector.names, attack, *[SWAPPED] * swapped],
            shard,
            spec,
            replicate=originals.replicate,
            spec=spec.as_computed(),
            seed=originals.seed("score", *detector.names),
            model=self.model(detector),
            areas=originals.areas,
            tiles=self.spec.tiles,
            templates=originals.templates(shard),
            probes=probes,
        )

    @cache
    def _detectors(self, name: str, scanner: Scanner) -> list[Detector]:
        spec, printers = self.spec.authenticators[name], self.equipment.printers
        if spec.needs("fakes"):
            return self._supervised(name, spec, scanner)
        detector = Detector(name, scanner, printers, meets_swapped=spec.can_swap_roles)
        if spec.learns():
            return [
                replace(detector, printers=[d], trained_on=f"originals of {d.name}")
                for d in printers
            ]
        return [detector]

    @property
    def _real_kinds(self) -> list[str]:
        simulated = self.spec.attacks
        return [kind for kind in self.equipment.reprinters if kind not in simulated]

    def _supervised(self, name: str, spec: Authenticator, scanner: Scanner) -> list[Detector]:
        possible = swapped_attacks(self.spec)
        attacks = [attack for attack in possible if attack in (spec.attacks or [])] or possible
        # Between real originals and simulated fakes, it would only learn which is simulated.
        all_simulated = self.spec.data and not self._real_kinds
        sets = [] if attacks and all_simulated else self._training_sets(name, spec)
        detectors = [replace(_of_fakes(name, scanner, seen), meets_swapped=False) for seen in sets]
        for printer in self.equipment.printers if attacks else ():
            seen = [Source(printer, attack, swapped=True) for attack in attacks]
            trained_on = f"{'+'.join(attacks)} estimates of {printer.name}, swapped"
            detectors.append(Detector(name, scanner, [printer], seen, trained_on, not sets))
        return detectors

    def _training_sets(self, name: str, spec: Authenticator) -> list[list[Source]]:
        """The fakes that each of its models learns from."""
        attacks = spec.attacks or [
            attack
            for attack in self.equipment.reprinters
            if threat_of(self.spec, attack) != "adaptive"
        ]
        if real := self._real_kinds:
            attacks = [attack for attack in attacks if attack in real] or real
        sets: dict[tuple[str, ...], list[Source]] = {}
        for attack in dict.fromkeys(attacks):
            for source in self.fakes.sources(attack, self.equipment.printers):
                d, a = source.printer.name, source.reprinter.name
                same = a in (d, self.equipment.stand_in(source.printer).name)
                if same or spec.setup != "same_printer":
                    keys = {"each_fake_printer": (d, a), "all_printers": ()}
                    sets.setdefault(keys.get(spec.setup, (d,)), []).append(source)
        learnt = {source.printer.name for sources in sets.values() for source in sources}
        for printer in self.equipment.printers:
            if printer.name not in learnt:
                raise CdplabError(
                    f"authenticators.{name}.setup: {spec.setup} needs {printer.name} in "
                    "fake_printers, or other fakes of its codes to learn from."
                )
        return list(sets.values())

    def _target_model(self, name: str, source: Source, scanner: Scanner) -> Job | None:
        own = [d for d in self._detectors(name, scanner) if source.printer in d.printers]
        prepared = [d for d in own if source.reprinter in [s.reprinter for s in d.fakes_seen]]
        return self.model((prepared or own)[0])


def _of_fakes(name: str, scanner: Scanner, seen: list[Source]) -> Detector:
    scored = list(dict.fromkeys(source.printer for source in seen))
    attacks, printers, reprinters = (
        "+".join(dict.fromkeys(names))
        for names in zip(*((s.attack, s.printer.name, s.reprinter.name) for s in seen), strict=True)
    )
    return Detector(name, scanner, scored, seen, f"{attacks} fakes of {printers} on {reprinters}")
