"""The jobs that import real templates and scans, in the place of simulated ones."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from cdplab.config.devices import PrinterSpec
from cdplab.config.preset_files import Printer
from cdplab.data.folders import MANIFEST_PATTERN, Files
from cdplab.errors import CdplabError
from cdplab.workflow.equipment import Device, Scanner
from cdplab.workflow.jobs import Job
from cdplab.workflow.planning.originals import Originals
from cdplab.workflow.real_data import RealData

SHARD_CODES = 250
SURVEYED_SCANS = 8
CALIBRATION_CODES = 16


@dataclass(eq=False)
class RealOriginals(Originals):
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

        def imported(role: str) -> Job | None:
            found = self.data.scans(printer, role)
            scans = {code: found[code] for code in codes if code in found}
            return self._scans([printer], scans, role, "calibration", None)

        return self.job(
            "calibrate_devices",
            [printer],
            None,
            replicate=0,
            survey=self.survey,
            seed=[self.spec.seed, ["calibration", printer]],
            templates=self._imported(
                [printer, "templates"], templates, None, "", "calibration", None
            ),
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

    def templates(self, split: str, shard: range, stream: str = "template") -> Job:
        """Those of another `stream` are the same templates, each under the next code's id."""
        files = self._of(self.data.files.templates, split, shard)
        if stream != "template":
            codes = self.data.splits[split]
            following = [codes[(number + 1) % len(codes)] for number in shard]
            others = [self.data.files.templates[code] for code in following]
            files = dict(zip(files, others, strict=True))
        return self._imported([stream + "s"], files, None, "", split, shard)

    def scans(
        self,
        printer: Device[Printer],
        scanner: Scanner,
        role: str,
        split: str,
        shard: range,
        copy: int = 0,
    ) -> Job | None:
        scans = self._of(self.data.scans(printer.name, role), split, shard)
        return self._scans([printer.name], scans, role, split, shard)

    def real_fakes(self, kind: tuple[str, str, str], split: str, shard: range) -> Job | None:
        attack, printer, fake_printer = kind
        names = [attack, f"{fake_printer}-from-{printer}"]
        scans = self._of(self.data.fakes[kind], split, shard)
        return self._scans(names, scans, "verifier", split, shard)

    def _scans(
        self, names: list[str], scans: Files, role: str, split: str, shard: range | None
    ) -> Job | None:
        if not scans:
            return None
        templates = {code: self.data.files.templates[code] for code in scans}
        return self._imported([*names, role], templates, scans, role, split, shard)

    def _imported(
        self,
        names: list[str],
        templates: Files,
        scans: Files | None,
        role: str,
        split: str,
        shard: range | None,
    ) -> Job:
        return self.job(
            "import_images",
            [*names, split],
            shard,
            replicate=0,
            external=self.data.digests(templates, scans or {}),
            survey=self.survey,
            role=role,
            split=split,
            templates=_text(templates),
            scans=_text(scans) if scans else None,
            runs={code: self.data.runs[code] for code in templates},
            registered=self.data.files.registered,
        )

    def _of(self, files: Files, split: str, shard: range) -> Files:
        codes = self.data.splits[split][shard.start : shard.stop]
        return {code: files[code] for code in codes if code in files}


def _text(files: dict[str, Path]) -> dict[str, str]:
    return {code: str(path) for code, path in files.items()}
