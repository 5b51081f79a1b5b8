"""The devices that a job simulates: given by their settings, or by a calibration."""

import json
from dataclasses import dataclass
from pathlib import Path

from cdplab.config.devices import PrinterSpec, ScannerSpec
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
    printer: PrinterSpec | Path
    scanner: ScannerSpec | Path
    code_dpi: float
    survey: Path | None

    def open(self, role: str) -> tuple[PrinterSpec, ScannerSpec, float]:
        """The printer, the scanner, and the resolution that the codes were made for."""
        printer, scanner = self.printer, self.scanner
        if isinstance(printer, Path):
            printer = read_calibrated(printer).printer
        if isinstance(scanner, Path):
            scanner = read_calibrated(scanner).scanners[role]
        if self.survey is None:
            return printer, scanner, self.code_dpi
        survey = read_survey(self.survey)
        return printer, survey.like_real(scanner, role), survey.dpi
