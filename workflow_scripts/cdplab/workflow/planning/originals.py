"""The jobs that draw templates, and print and scan them."""

import math
from dataclasses import dataclass
from typing import Any

from cdplab.attacks.base import Attack
from cdplab.config.preset_files import Printer
from cdplab.errors import CdplabError
from cdplab.method import Method
from cdplab.workflow.code_digest import code_of
from cdplab.workflow.consistency import MAX_SHARD_GB, check_memory
from cdplab.workflow.equipment import Device, Equipment, Scanner
from cdplab.workflow.experiment import ExperimentSpec
from cdplab.workflow.jobs import Job

# At 16 px per dot, a shard of scans then takes half a gigabyte.
SHARD_DOTS = 2**21
MAX_JOBS = 20_000


@dataclass(eq=False)
class Originals:
    spec: ExperimentSpec
    equipment: Equipment
    replicate: int
    jobs: dict[str, Job]
    """All jobs so far, by identity. Points and replicates share it, so equal jobs are one."""

    @property
    def image_replicate(self) -> int:
        return self.replicate if self.spec.replicated == "everything" else 0

    @property
    def areas(self) -> list[int] | None:
        return self.spec.areas or [self.spec.templates.symbols]

    @property
    def survey(self) -> Job | None:
        """What real scans are like, so that simulated ones can be made to match."""
        return None

    @property
    def shard_size(self) -> int:
        dots = self.spec.templates.symbols * self.spec.templates.dots_per_symbol
        return self.spec.codes_per_shard or math.ceil(SHARD_DOTS / dots**2)

    def shards(self, split: str) -> list[range]:
        count, size = getattr(self.spec.splits, split), self.shard_size
        return [range(start, min(start + size, count)) for start in range(0, count, size)]

    def templates(self, split: str, shard: range, stream: str = "template") -> Job:
        return self.job(
            "draw_templates",
            [split if stream == "template" else stream],
            shard,
            spec=self.spec.templates,
            seed=self.seed(stream),
            split=split,
            first=shard.start,
            count=len(shard),
            codes_per_run=self.spec.codes_per_run,
        )

    def scans(
        self,
        printer: Device[Printer],
        scanner: Scanner,
        role: str,
        split: str,
        shard: range,
        copy: int = 0,
    ) -> Job | None:
        """The originals, as `role` scans them. Each further `copy` is a print of another run."""
        names = [printer.name, *([f"copy{copy}"] if copy else [])]
        patterns = self.templates(split, shard)
        return self.printed(
            "print_originals", names, patterns, printer, printer, scanner, role, split, shard
        )

    def second_print(
        self, printer: Device[Printer], scanner: Scanner, split: str, shard: range
    ) -> Job:
        """The attacker's scans of other prints of the same templates, always simulated."""
        stand_in = self.equipment.stand_in(printer)
        names, patterns = [stand_in.name, "copy1"], self.templates(split, shard)
        return self.printed(
            "print_originals", names, patterns, printer, stand_in, scanner, "attacker", split, shard
        )

    def real_fakes(self, kind: tuple[str, str, str], split: str, shard: range) -> Job | None:
        return None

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
        """`names` say which physical prints these are, whoever scans them."""
        held = [(len(shard), designed_for, scanner)]
        check_memory("A shard", held, self.spec, MAX_SHARD_GB, "Lower codes_per_shard.")
        return self.job(
            rule,
            [*names, role, scanner.name, split],
            shard,
            *(tuning[:1] if tuning else ()),
            patterns=patterns,
            tuning=tuning,
            devices=self.devices(designed_for, printer, scanner),
            role=role,
            seed=self.seed("print", *names),
            scan=f"{role} {scanner.name}",
        )

    def devices(
        self, designed_for: Device[Printer], printer: Device[Printer], scanner: Scanner
    ) -> dict[str, Any]:
        """What a job is told of the devices that print and scan codes made for a printer."""
        return {
            "printer": printer.spec,
            "scanner": scanner.spec,
            "code_dpi": getattr(designed_for.spec, "resolution_dpi", None),
            "survey": self.survey,
        }

    def seed(self, *purpose: str) -> list[Any]:
        return [self.spec.seed, [self.image_replicate, *purpose]]

    def job(
        self,
        rule: str,
        names: list[str],
        shard: range | None,
        *methods: Method,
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
        modules, files = code_of(*methods)
        job = Job(rule, ".".join(names), arguments, modules, files | (external or {}))
        return self.jobs.setdefault(job.identity, job)
