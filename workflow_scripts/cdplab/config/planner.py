"""The jobs that make and score the images of one replicate of one point of a sweep.

The arguments given here are those of `run` in each rule's module under `cdplab.stages`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cdplab.config.attacks import LearningAttack
from cdplab.config.authenticators import SupervisedAuthenticator
from cdplab.config.code_digest import digest_files
from cdplab.config.consistency import (
    MAX_SHARD_GB,
    MAX_TRAINING_GB,
    ORIGINAL,
    OTHER_TEMPLATE,
    TRUE_TEMPLATE,
    attack_codes,
    check_memory,
)
from cdplab.config.equipment import Device, Equipment, Scanner
from cdplab.config.experiment import ExperimentSpec
from cdplab.config.jobs import Job
from cdplab.config.preset_files import Printer
from cdplab.errors import CdplabError

# At 16 px per dot, a shard of scans then takes half a gigabyte.
SHARD_DOTS = 2**21
MAX_JOBS = 20_000


@dataclass(frozen=True)
class Source:
    """Where probes come from: a printer's originals, or one attack's fakes of them."""

    printer: Device[Printer]
    attack: str = ORIGINAL
    fake_printer: Device[Printer] | None = None


@dataclass(frozen=True)
class Detector:
    """An authenticator with one model, or none, and the printers whose codes it judges."""

    authenticator: str
    scanner: Scanner
    printers: list[Device[Printer]]
    fakes_seen: list[Source] = field(default_factory=list)
    trained_on: str = "nothing"

    @property
    def title(self) -> str:
        return f"{self.authenticator} with {self.scanner.name}, trained on {self.trained_on}"


@dataclass
class Planner:
    spec: ExperimentSpec
    equipment: Equipment
    replicate: int
    jobs: dict[str, Job]
    """All jobs so far, by identity. Points and replicates share it, so equal jobs are one."""

    @property
    def image_replicate(self) -> int:
        return self.replicate if self.spec.replicated == "everything" else 0

    def shards(self, split: str) -> list[range]:
        templates, count = self.spec.templates, getattr(self.spec.splits, split)
        size = self.spec.codes_per_shard or math.ceil(
            SHARD_DOTS / (templates.symbols * templates.dots_per_symbol) ** 2
        )
        return [range(start, min(start + size, count)) for start in range(0, count, size)]

    def templates(self, split: str, shard: range, stream: str = "template") -> Job:
        return self._job(
            "draw_templates",
            [split if stream == "template" else stream],
            shard,
            spec=self.spec.templates,
            seed=self._seed(stream),
            split=split,
            first=shard.start,
            count=len(shard),
            codes_per_run=self.spec.codes_per_run,
        )

    def scans(self, source: Source, scanner: Scanner, role: str, split: str, shard: range) -> Job:
        """Prints from `source`, scanned. The attacker's and the verifier's scans differ."""
        held = [(len(shard), source.printer, scanner)]
        check_memory("A shard", held, self.spec, MAX_SHARD_GB, "Lower codes_per_shard.")
        reprinter = source.fake_printer or source.printer
        names = [source.printer.name]
        if source.attack != ORIGINAL:
            names = [source.attack, f"{reprinter.name}-from-{source.printer.name}"]
        if source.attack in (ORIGINAL, TRUE_TEMPLATE):
            patterns = self.templates(split, shard)
        elif source.attack == OTHER_TEMPLATE:
            patterns = self.templates(split, shard, OTHER_TEMPLATE)
        else:
            patterns = self.estimates(source.attack, source.printer, split, shard)
        return self._job(
            "print_originals" if source.attack == ORIGINAL else "print_fakes",
            [*names, role, scanner.name, split],
            shard,
            patterns=patterns,
            printer=reprinter.spec,
            code_dpi=getattr(source.printer.spec, "resolution_dpi", None),
            scanner=scanner.spec,
            seed=self._seed("print", *names),
            scan=f"{role} {scanner.name}",
        )

    def attack_model(self, name: str, printer: Device[Printer]) -> Job | None:
        attack = self.spec.attacks[name]
        if not isinstance(attack, LearningAttack):
            return None
        training_codes, validation_codes = attack_codes(self.spec, attack)
        scanner, shards = self.equipment.attack_scanners[name], self.shards("attacker")
        held = [(training_codes + validation_codes, printer, scanner)]
        check_memory(f"attacks.{name}", held, self.spec, MAX_TRAINING_GB, "Lower training_codes.")
        return self._job(
            "train_attack",
            [name, printer.name],
            None,
            attack.module,
            external=_digests(getattr(attack, "initial_weights", None), f"attacks.{name}"),
            spec=attack,
            seed=self._seed("attack", name, printer.name),
            templates=[self.templates("attacker", shard) for shard in shards],
            scans=[self.scans(Source(printer), scanner, "attacker", "attacker", s) for s in shards],
            training_codes=training_codes,
            validation_codes=validation_codes,
        )

    def estimates(self, name: str, printer: Device[Printer], split: str, shard: range) -> Job:
        """The attack is handed scans alone: it has no path to the templates it estimates."""
        attack, scanner = self.spec.attacks[name], self.equipment.attack_scanners[name]
        return self._job(
            "estimate_templates",
            [name, printer.name, split],
            shard,
            attack.module,
            spec=attack,
            seed=self._seed("estimate", name, printer.name),
            model=self.attack_model(name, printer),
            scans=self.scans(Source(printer), scanner, "attacker", split, shard),
        )

    def detectors(self) -> Iterator[Detector]:
        for scanner in self.equipment.scanners:
            for name, spec in self.spec.authenticators.items():
                if isinstance(spec, SupervisedAuthenticator):
                    yield from self._supervised_detectors(name, spec, scanner)
                elif self.replicate == self.image_replicate:
                    yield Detector(name, scanner, self.equipment.printers)

    def detector_model(self, detector: Detector) -> Job | None:
        if not detector.fakes_seen:
            return None
        originals = self.sources(ORIGINAL, detector.printers)
        codes = self.spec.splits.train + self.spec.splits.validation
        check_memory(
            f"authenticators.{detector.authenticator}",
            [
                (codes, source.printer, detector.scanner)
                for source in originals + detector.fakes_seen
            ],
            self.spec,
            MAX_TRAINING_GB,
            "Lower splits.train, or train it on fewer attacks.",
        )

        def scans(sources: list[Source], split: str) -> list[list[Job]]:
            return [
                [
                    self.scans(source, detector.scanner, "verifier", split, s)
                    for s in self.shards(split)
                ]
                for source in sources
            ]

        def tuples(split: str) -> dict[str, Any]:
            return {
                "templates": [self.templates(split, shard) for shard in self.shards(split)],
                "originals": scans(originals, split),
                "fakes": scans(detector.fakes_seen, split),
            }

        spec, names = self.spec.authenticators[detector.authenticator], _names(detector)
        return self._job(
            "train_authenticator",
            names,
            None,
            spec.module,
            replicate=self.replicate,
            spec=spec.model_copy(update={"fixed_threshold": None}),
            seed=[self.spec.seed, [self.replicate, "authenticator", *names]],
            training=tuples("train"),
            validation=tuples("validation"),
        )

    def sources(self, attack: str, printers: list[Device[Printer]]) -> list[Source]:
        """Every f^{a/d} of an attack. Controls are printed where the originals are."""
        if attack == ORIGINAL:
            return [Source(printer) for printer in printers]
        if attack in (TRUE_TEMPLATE, OTHER_TEMPLATE):
            return [Source(printer, attack, printer) for printer in printers]
        fake_printers = self.equipment.fake_printers
        return [Source(printer, attack, other) for printer in printers for other in fake_printers]

    def scores(self, detector: Detector, attack: str, split: str) -> list[Job]:
        spec, model = (
            self.spec.authenticators[detector.authenticator],
            self.detector_model(detector),
        )
        return [
            self._job(
                "score_probes",
                [*_names(detector), attack, split],
                shard,
                spec.module,
                replicate=self.replicate,
                spec=spec.model_copy(update={"fixed_threshold": None}),
                seed=self._seed("score", *_names(detector)),
                model=model,
                areas=self.spec.areas or [self.spec.templates.symbols],
                templates=self.templates(split, shard),
                probes=[
                    {
                        "printer": source.printer.name,
                        "fake_printer": source.fake_printer.name if source.fake_printer else "",
                        "scans": self.scans(source, detector.scanner, "verifier", split, shard),
                    }
                    for source in self.sources(attack, detector.printers)
                ],
            )
            for shard in self.shards(split)
        ]

    def _supervised_detectors(
        self, name: str, spec: SupervisedAuthenticator, scanner: Scanner
    ) -> Iterator[Detector]:
        printers, fake_printers = self.equipment.printers, self.equipment.fake_printers
        groups = {
            "same_printer": [([printer], [printer]) for printer in printers],
            "each_fake_printer": [([d], [a]) for d in printers for a in fake_printers],
            "all_fake_printers": [([printer], fake_printers) for printer in printers],
            "all_printers": [(printers, fake_printers)],
        }
        attacks = list(dict.fromkeys(spec.attacks or self.spec.attacks))
        for judged, reprinters in groups[spec.setup]:
            seen = [Source(d, attack, a) for attack in attacks for d in judged for a in reprinters]
            trained_on = f"{'+'.join(attacks)} fakes of {_joined(judged)} on {_joined(reprinters)}"
            yield Detector(name, scanner, judged, seen, trained_on)

    def _seed(self, *purpose: str) -> list[Any]:
        return [self.spec.seed, [self.image_replicate, *purpose]]

    def _job(
        self,
        rule: str,
        names: list[str],
        shard: range | None,
        *modules: str,
        replicate: int | None = None,
        external: dict[str, str] | None = None,
        **arguments: Any,
    ) -> Job:
        if len(self.jobs) > MAX_JOBS:
            raise CdplabError(
                f"the plan has over {MAX_JOBS:,} jobs. Use a smaller sweep, fewer replicates or a "
                "larger codes_per_shard."
            )
        replicate = self.image_replicate if replicate is None else replicate
        if replicate:
            names = [*names, f"replicate{replicate}"]
        if shard and shard.start:
            names = [*names, f"from{shard.start}"]
        job = Job(rule, ".".join(names), arguments, modules, external or {})
        return self.jobs.setdefault(job.identity, job)


def _names(detector: Detector) -> list[str]:
    """Short, since they go into file names, yet different for each detector."""
    names = [detector.authenticator, detector.scanner.name]
    if detector.fakes_seen:
        reprinters = {
            source.fake_printer.name for source in detector.fakes_seen if source.fake_printer
        }
        judged = {printer.name for printer in detector.printers}
        a, d = (group.pop() if len(group) == 1 else "all" for group in (reprinters, judged))
        names.append(f"{a}-from-{d}")
    return names


def _joined(printers: list[Device[Printer]]) -> str:
    return "+".join(printer.name for printer in printers)


def _digests(path: str | None, within: str) -> dict[str, str]:
    if path is None:
        return {}
    try:
        return {path: digest_files([Path(path)])}
    except OSError as error:
        raise CdplabError(f"{within}: {path}: {error.strerror}") from None
