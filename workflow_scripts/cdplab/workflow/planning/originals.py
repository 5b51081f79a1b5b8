"""The jobs that make templates and originals: by simulation, or from real scans."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from cdplab.attacks.base import Attack
from cdplab.config.devices import PrinterSpec
from cdplab.config.preset_files import Printer
from cdplab.data.folders import MANIFEST_PATTERN, Files
from cdplab.data.layouts import REAL
from cdplab.errors import CdplabError
from cdplab.method import Method
from cdplab.workflow.code_digest import code_of
from cdplab.workflow.consistency import MAX_SHARD_GB, check_memory
from cdplab.workflow.equipment import Device, Equipment, Scanner
from cdplab.workflow.experiment import ExperimentSpec
from cdplab.workflow.jobs import Job
from cdplab.workflow.real_data import RealData

# At 16 px per dot, a shard of scans then takes half a gigabyte.
SHARD_DOTS = 2**21
MAX_JOBS = 20_000
# Of real data.
SHARD_CODES = 250
SURVEYED_SCANS = 8
CALIBRATION_CODES = 16


class Shard(NamedTuple):
    """The codes that one job handles, by their numbers within a split."""

    split: str
    codes: range


@dataclass(eq=False)
class Originals:
    """Plans simulated templates and prints, and makes every job of one point and replicate."""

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

    def shards(self, split: str) -> list[Shard]:
        count, size = getattr(self.spec.splits, split), self.shard_size
        return [Shard(split, range(count)[start : start + size]) for start in range(0, count, size)]

    @cache
    def templates(self, shard: Shard, stream: str = "template") -> Job:
        return self.job(
            "draw_templates",
            [],
            shard if stream == "template" else shard._replace(split=stream),
            labels={"kind": "templates"} if stream == "template" else {},
            spec=self.spec.templates,
            seed=self.seed(stream),
            split=shard.split,
            first=shard.codes.start,
            count=len(shard.codes),
            codes_per_run=self.spec.codes_per_run,
        )

    @cache
    def scans(
        self, printer: Device[Printer], scanner: Scanner, role: str, shard: Shard, copy: int = 0
    ) -> Job | None:
        """The originals, as `role` scans them. Each further `copy` is a print of another run."""
        names = [printer.name, *([f"copy{copy}"] if copy else [])]
        patterns, labels = self.templates(shard), _of_originals(printer, scanner, role, copy)
        return self.printed(names, labels, patterns, printer, printer, scanner, role, shard)

    def second_print(self, printer: Device[Printer], scanner: Scanner, shard: Shard) -> Job:
        """The attacker's scans of other prints of the same templates, always simulated."""
        stand_in = self.equipment.stand_in(printer)
        names, patterns = [stand_in.name, "copy1"], self.templates(shard)
        # Beside real scans, these mustn't pass for the printer's own.
        labels = {} if self.spec.data else _of_originals(printer, scanner, "attacker", copy=1)
        return self.printed(names, labels, patterns, printer, stand_in, scanner, "attacker", shard)

    def real_fakes(self, kind: tuple[str, str, str], shard: Shard) -> Job | None:
        return None

    def printed(
        self,
        names: list[str],
        labels: dict[str, Any],
        patterns: Job,
        designed_for: Device[Printer],
        printer: Device[Printer],
        scanner: Scanner,
        role: str,
        shard: Shard,
        tuning: tuple[Attack, Job | None] | None = None,
    ) -> Job:
        """`names` say which physical prints these are, whoever scans them."""
        held = [(len(shard.codes), designed_for, scanner)]
        check_memory("A shard", held, self.spec, MAX_SHARD_GB, "Lower codes_per_shard.")
        return self.job(
            "print_fakes" if labels.get("kind") == "fakes" else "print_originals",
            [*names, role, scanner.name],
            shard,
            *(tuning[:1] if tuning else ()),
            labels=labels,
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
        shard: Shard | None,
        *methods: Method,
        replicate: int | None = None,
        external: dict[str, str] | None = None,
        labels: dict[str, Any] | None = None,
        **arguments: Any,
    ) -> Job:
        """The same job, if it is planned already."""
        if len(self.jobs) > MAX_JOBS:
            raise CdplabError(
                f"the plan has over {MAX_JOBS:,} jobs. Use a smaller sweep, fewer replicates or a "
                "larger codes_per_shard."
            )
        replicate = self.image_replicate if replicate is None else replicate
        names = [*names, shard.split] if shard else [*names]
        if replicate:
            names.append(f"replicate{replicate}")
        if shard and shard.codes.start:
            names.append(f"from{shard.codes.start}")
        if labels and shard:
            labels = labels | {"split": shard.split, "first": shard.codes.start}
        modules, files = code_of(*methods)
        files |= external or {}
        job = Job(rule, ".".join(names), arguments, modules, files, labels=labels or {})
        return self.jobs.setdefault(job.identity, job)


@dataclass(eq=False)
class RealOriginals(Originals):
    """Imports templates and scans in the place of simulating them."""

    data: RealData

    @property
    def areas(self) -> list[int] | None:
        return self.spec.areas

    @property
    def shard_size(self) -> int:
        return self.spec.codes_per_shard or SHARD_CODES

    @cached_property
    def survey(self) -> Job:
        files, printer = self.data.files, self.equipment.printers[0]
        scans = {
            role: dict(islice(found.items(), SURVEYED_SCANS))
            for role in ("verifier", "attacker", "factory")
            if (found := self.data.scans(printer.name, role))
        }
        assert self.spec.data is not None
        assert isinstance(printer.spec, PrinterSpec)
        sheets = Path(self.spec.data.folder).expanduser().glob(MANIFEST_PATTERN)
        manifests = {path.name: path for path in sorted(sheets)}
        survey = self.job(
            "survey_data",
            ["survey"],
            None,
            replicate=0,
            external=self.data.digests(files.templates, manifests, *scans.values()),
            folder=str(Path(self.spec.data.folder).expanduser()),
            templates=_text(files.templates),
            scans={role: _text(found) for role, found in scans.items()},
            px_per_symbol=self.spec.data.px_per_symbol,
            registered=files.registered,
            dpi=printer.spec.resolution_dpi,
            dots_per_symbol=self.spec.templates.dots_per_symbol,
        )
        demands = survey.checks.setdefault("demands", [])
        if (own := self.equipment.demands(self.spec, printer)) not in demands:
            demands.append(own)
        return survey

    @cache
    def calibration(self, printer: str) -> Job:
        """Fitted to codes from all over the splits that no result is measured on."""
        files, tested = self.data.files, set(self.data.splits["test"])
        spare = [code for code in files.originals[printer] if code not in tested]
        if not spare:
            raise CdplabError(
                f"data: {printer} has no original outside the test split to calibrate on."
            )
        codes = spare[:: math.ceil(len(spare) / CALIBRATION_CODES)]
        templates = {code: files.templates[code] for code in codes}
        shard = Shard("calibration", range(len(codes)))

        def imported(role: str) -> Job | None:
            found = self.data.scans(printer, role)
            scans = {code: found[code] for code in codes if code in found}
            return self._scans([printer], {}, scans, role, shard)

        return self.job(
            "calibrate_devices",
            [printer],
            None,
            replicate=0,
            survey=self.survey,
            seed=[self.spec.seed, ["calibration", printer]],
            templates=self._imported([printer, "templates"], {}, templates, None, "", shard),
            scans=imported("verifier"),
            finer_scans=imported("attacker") if files.high_resolution.get(printer) else None,
        )

    def devices(
        self, designed_for: Device[Printer], printer: Device[Printer], scanner: Scanner
    ) -> dict[str, Any]:
        """A calibrated scanner is that of the printer or, failing that, of the originals."""
        devices = super().devices(designed_for, printer, scanner)
        if printer.calibrated_on:
            devices["printer"] = self.calibration(printer.calibrated_on)
        if scanner.calibrated_on:
            devices["scanner"] = self.calibration(printer.calibrated_on or designed_for.name)
        return devices

    @cache
    def templates(self, shard: Shard, stream: str = "template") -> Job:
        """Those of another `stream` are the same templates, each under the next code's id."""
        files = self._of(self.data.files.templates, shard)
        if stream != "template":
            codes = self.data.splits[shard.split]
            following = [codes[(number + 1) % len(codes)] for number in shard.codes]
            others = [self.data.files.templates[code] for code in following]
            files = dict(zip(files, others, strict=True))
        labels = {"kind": "templates"} if stream == "template" else {}
        return self._imported([stream + "s"], labels, files, None, "", shard)

    @cache
    def scans(
        self, printer: Device[Printer], scanner: Scanner, role: str, shard: Shard, copy: int = 0
    ) -> Job | None:
        scans = self._of(self.data.scans(printer.name, role), shard)
        labels = _of_originals(printer, Device(REAL, None), role, copy)
        return self._scans([printer.name], labels, scans, role, shard)

    def real_fakes(self, kind: tuple[str, str, str], shard: Shard) -> Job | None:
        attack, printer, fake_printer = kind
        names = [attack, f"{fake_printer}-from-{printer}"]
        scans = self._of(self.data.fakes[kind], shard)
        labels = of_fakes(attack, printer, fake_printer, REAL)
        return self._scans(names, labels, scans, "verifier", shard)

    def _scans(
        self, names: list[str], labels: dict[str, Any], scans: Files, role: str, shard: Shard
    ) -> Job | None:
        if not scans:
            return None
        templates = {code: self.data.files.templates[code] for code in scans}
        return self._imported([*names, role], labels, templates, scans, role, shard)

    def _imported(
        self,
        names: list[str],
        labels: dict[str, Any],
        templates: Files,
        scans: Files | None,
        role: str,
        shard: Shard,
    ) -> Job:
        return self.job(
            "import_images",
            names,
            shard,
            replicate=0,
            external=self.data.digests(templates, scans or {}),
            labels=labels,
            survey=self.survey,
            role=role,
            split=shard.split,
            templates=_text(templates),
            scans=_text(scans) if scans else None,
            runs={code: self.data.runs[code] for code in templates},
            registered=self.data.files.registered,
        )

    def _of(self, files: Files, shard: Shard) -> Files:
        codes = self.data.splits[shard.split][shard.codes.start : shard.codes.stop]
        return {code: files[code] for code in codes if code in files}


def _of_originals(
    printer: Device[Printer], scanner: Scanner, role: str, copy: int
) -> dict[str, Any]:
    """An attacker may scan one printer's codes twice, once to match another's resolution."""
    ppi = scanner.spec.resolution_ppi if scanner.spec else ""
    prints = {"kind": "scans", "printer": printer.name, "copy": copy}
    return prints | {"role": role, "scanner": scanner.name, "scanner_ppi": ppi}


def of_fakes(attack: str, printer: str, fake_printer: str, scanner: str) -> dict[str, Any]:
    prints = {"kind": "fakes", "attack": attack, "printer": printer}
    return prints | {"fake_printer": fake_printer, "scanner": scanner}


def _text(files: dict[str, Path]) -> dict[str, str]:
    return {code: str(path) for code, path in files.items()}
