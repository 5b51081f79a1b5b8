"""The files that a calibration writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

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


@contextmanager
def replacing_calibration(folder: Path) -> Iterator[Path]:
    """A hidden folder to write in, whose files move to `folder` if the block succeeds.

    The old presets go first and the new printer comes last, so two calibrations are never mixed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".", folder) as name:
        draft = Path(name)
        yield draft
        for old in (PRINTER_FILE, SCANNER_FILE, FINE_SCANNER_FILE, REPORT_FILE):
            (folder / old).unlink(missing_ok=True)
        files = [path for path in draft.rglob("*") if path.is_file()]
        for path in sorted(files, key=lambda path: path.name == PRINTER_FILE):
            target = folder / path.relative_to(draft)
            target.parent.mkdir(exist_ok=True)
            path.replace(target)
