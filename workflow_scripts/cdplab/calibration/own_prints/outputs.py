"""The files that a calibration writes."""

from pathlib import Path

from cdplab.errors import CdplabError

PRINTER_FILE, SCANNER_FILE = "printer.yaml", "scanner.yaml"
FINE_SCANNER_FILE, REPORT_FILE = "high_resolution_scanner.yaml", "report.html"
FIGURE_FOLDER = "figures"


def check_nothing_is_replaced(folder: Path) -> None:
    names = (PRINTER_FILE, SCANNER_FILE, FINE_SCANNER_FILE, REPORT_FILE, FIGURE_FOLDER)
    if found := [name for name in names if (folder / name).exists()]:
        raise CdplabError(
            f"{folder} already has {' and '.join(found)}. Choose another folder, or add --force "
            "to replace the calibration in it."
        )
