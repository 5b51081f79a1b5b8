"""What only jobs can find out about real data: its sizes, and the devices that fit it."""

import json
import math
from pathlib import Path

from cdplab.attacks.base import AnyAttack
from cdplab.authenticators.base import AnyAuthenticator
from cdplab.config.devices import (
    UM_PER_INCH,
    PrinterSpec,
    ScannerSpec,
    check_print_blurs,
    check_scan_blurs,
)
from cdplab.config.spec import Spec
from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.errors import CdplabError, within


class ScanFormat(Spec):
    px_per_symbol: int
    native_px_per_symbol: int
    """Before resampling."""
    bits: int


class Survey(Spec):
    symbols: tuple[int, int]
    """Rows and columns."""
    dots_per_symbol: int
    dpi: float
    """Of the printer that the codes were made for."""
    formats: dict[str, ScanFormat]
    """By role: verifier, attacker and factory. Simulated scans are given their role's too."""

    def like_real(self, scanner: ScannerSpec, role: str) -> ScannerSpec:
        scans, symbols_per_inch = self.formats[role], self.dpi / self.dots_per_symbol
        ppi = scans.px_per_symbol * symbols_per_inch
        return scanner.model_copy(update={"resolution_ppi": ppi, "bit_depth": scans.bits})


def read_survey(path: Path) -> Survey:
    return Survey(**json.loads(path.read_text())["survey"])


class Calibrated(Spec):
    """What `calibrate_devices` writes."""

    printer: PrinterSpec
    scanners: dict[str, ScannerSpec]
    """By role: the verifier's and the attacker's."""
    codes: int
    misfit: float


def read_calibrated(path: Path) -> Calibrated:
    return Calibrated(**json.loads(path.read_text())["calibrated"])


class Demands(Spec):
    """The methods and simulated devices of an experiment, whose cost grows with its codes."""

    attacks: dict[str, AnyAttack]
    authenticators: dict[str, AnyAuthenticator]
    printers: dict[str, PrinterSpec]
    scanners: dict[str, ScannerSpec]

    def check_real(self, survey: Survey) -> None:
        px = {role: scans.px_per_symbol for role, scans in survey.formats.items()}
        side_dots = math.sqrt(math.prod(survey.symbols)) * survey.dots_per_symbol
        if self.attacks and side_dots > MAX_DOTS_PER_SIDE:
            raise CdplabError(
                f"data: its codes have {side_dots:.0f} dots a side, and fakes can be simulated for "
                f"at most {MAX_DOTS_PER_SIDE}. Cut the codes into smaller ones."
            )
        self.check_devices(side_dots, survey.dpi)
        attack_px = dict.fromkeys(self.attacks, px["attacker"])
        self.check_methods(min(survey.symbols), attack_px, px["verifier"])

    def check_devices(self, side_dots: float, code_dpi: float) -> None:
        pitch_um = UM_PER_INCH / code_dpi
        for name, printer in self.printers.items():
            if (dots := round(side_dots * printer.resolution_dpi / code_dpi)) > MAX_DOTS_PER_SIDE:
                raise CdplabError(
                    f"fake_printers: {name} would reprint a code made for {code_dpi:g} dpi with "
                    f"{dots} dots a side, and at most {MAX_DOTS_PER_SIDE} are allowed."
                )
            check_print_blurs(name, printer, side_dots * pitch_um)
        for name, scanner in self.scanners.items():
            check_scan_blurs(name, scanner, side_dots * pitch_um, pitch_um)

    def check_methods(self, symbols: int, attack_px: dict[str, int], verifier_px: int) -> None:
        """Takes the pixels per symbol of each attack's scans, and of the verifier's."""
        for name, attack in self.attacks.items():
            with within(f"attacks.{name}"):
                attack.check_size(symbols, attack_px[name])
        for name, authenticator in self.authenticators.items():
            with within(f"authenticators.{name}"):
                authenticator.check_size(symbols, verifier_px)
