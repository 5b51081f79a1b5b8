"""The devices that a job simulates: given by their settings, or by a calibration."""

import json
from dataclasses import dataclass
from pathlib import Path

from cdplab.channel.channel import Channel
from cdplab.config.devices import MemorylessSpec, PrinterSpec, ScannerSpec
from cdplab.config.spec import Spec
from cdplab.workflow.survey import read_survey


class Calibrated(Spec):
    """What `calibrate_devices` writes."""

    printer: PrinterSpec
    scanners: dict[str, ScannerSpec]
    """By role: the verifier's and the attacker's."""
    codes: int
    misfit: float


def read_calibrated(path: Path) -> Calibrated:
    return Calibrated(**json.loads(path.read_text())["calibrated"])


@dataclass(frozen=True)
class Devices:
    printer: PrinterSpec | MemorylessSpec | Path
    scanner: ScannerSpec | Path | None
    code_dpi: float | None
    survey: Path | None

    def open(self, role: str, dots_per_symbol: int, device: str) -> Channel:
        printer, scanner, code_dpi = self.printer, self.scanner, self.code_dpi
        if isinstance(printer, Path):
            printer = read_calibrated(printer).printer
        if isinstance(scanner, Path):
            scanner = read_calibrated(scanner).scanners[role]
        if self.survey and scanner:
            survey = read_survey(self.survey)
            scanner, code_dpi = survey.like_real(scanner, role), survey.dpi
        return Channel(
            printer, scanner, dots_per_symbol=dots_per_symbol, code_dpi=code_dpi, device=device
        )
