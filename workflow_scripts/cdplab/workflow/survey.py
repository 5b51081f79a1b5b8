"""What a folder's codes and scans are like, which is known only once some are read."""

import json
from pathlib import Path

from cdplab.config.devices import ScannerSpec
from cdplab.config.spec import Spec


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
