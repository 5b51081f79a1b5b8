"""How the originals of a data set were printed, as far as its folder tells."""

from collections.abc import Iterable
from pathlib import Path

from cdplab.config.preset_files import PRESET_FOLDER, load_printer
from cdplab.config.spec import unknown
from cdplab.data.folders import MANIFEST_PATTERN
from cdplab.data.layouts import Listing
from cdplab.errors import CdplabError
from cdplab.scans.sheets.layout import read_sheet

USUAL_DPI = 600.0
ASSUMED_DOTS = "Assumed 1 printer dot per symbol: give --dots-per-symbol if it is wrong."


def which_printer(folder: Path, data: Listing, wanted: str | None) -> str:
    """The one that is `wanted`, or else the first."""
    if wanted and wanted not in data.originals:
        raise CdplabError(f"{folder}: {unknown('printer', wanted, data.originals)}")
    return wanted or next(iter(data.originals))


def how_printed(folder: Path, data: Listing, printer: str) -> tuple[float | None, int | None]:
    """The printer's dpi and the dots per symbol, or None for each if nothing records them."""
    if (PRESET_FOLDER / f"{printer}.yaml").exists():  # a public set
        return load_printer(printer).resolution_dpi, 1
    return as_on_sheets(folder, (data.templates[code] for code in data.originals[printer]))


def as_on_sheets(folder: Path, templates: Iterable[Path]) -> tuple[float | None, int | None]:
    """The dpi and the dots per symbol of the folder's sheets that have these templates."""
    names = {path.stem for path in templates}
    sheets = map(read_sheet, sorted(folder.glob(MANIFEST_PATTERN)))
    used = (sheet for sheet in sheets if any(code.id in names for code in sheet.codes))
    ways = sorted({(sheet.printer_dpi, sheet.dots_per_symbol) for sheet in used})
    if len(ways) > 1:
        listed = " and ".join(f"{dpi:g} dpi with {dots} per symbol" for dpi, dots in ways)
        raise CdplabError(
            f"{folder}: the originals come from sheets with different dots ({listed}). "
            "Give each kind a folder of its own."
        )
    return ways[0] if ways else (None, None)
