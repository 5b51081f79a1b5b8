"""Giving every scan, imported or simulated, the size and depth that the survey settled on."""

import json
from pathlib import Path

from cdplab.config.devices import ScannerSpec


def scan_format(survey: Path, role: str) -> tuple[int, int]:
    """Pixels per symbol, and bits per pixel."""
    found = json.loads(survey.read_text())["formats"][role]
    return found["px_per_symbol"], found["bits"]


def like_real(
    scanner: ScannerSpec, survey: Path | None, role: str, symbols_per_inch: float
) -> ScannerSpec:
    if survey is None:
        return scanner
    px_per_symbol, bits = scan_format(survey, role)
    changes = {"resolution_ppi": px_per_symbol * symbols_per_inch, "bit_depth": bits}
    return scanner.model_copy(update=changes)
