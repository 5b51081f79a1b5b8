"""What a sheet is asked to hold, and where that puts each code."""

import math
import re

from pydantic import Field

from cdplab.config.spec import Spec, unknown
from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.data.decoding import MAX_PIXELS
from cdplab.errors import CdplabError
from cdplab.scans.sheets.manifest import MIN_SHEET_SYMBOLS, PlacedCode, Sheet

MM_PER_INCH = 25.4
PAPERS_MM = {
    "a3": (297.0, 420.0),
    "a4": (210.0, 297.0),
    "a5": (148.0, 210.0),
    "letter": (215.9, 279.4),
    "legal": (215.9, 355.6),
}
MARGIN_MM = 12.0  # beyond what office printers and flatbeds lose at the edges
HEADER_MM = 10.0
MARKER_MM = 3.0
TICK_MM = 0.8
LABEL_MM = 1.7  # the size of the type
LABEL_WIDTH_MM = 13.0
GAP_MM = 1.0
MIN_QUIET_MM = 1.0
MIN_QUIET_SYMBOLS = 8
MAX_PAGES = 100


class SheetSpec(Spec):
    printer_dpi: float = Field(default=600, ge=150, le=4800)
    symbols: int = Field(default=64, ge=MIN_SHEET_SYMBOLS, le=MAX_DOTS_PER_SIDE)
    dots_per_symbol: int = Field(default=1, ge=1, le=16)
    ink_density: float = Field(default=0.5, ge=0.2, le=0.8)
    count: int = Field(default=120, ge=1, le=9999)
    paper: str = "a4"


def dots(mm: float, printer_dpi: float) -> int:
    return max(1, round(mm * printer_dpi / MM_PER_INCH))


def lay_out(spec: SheetSpec, sheet_id: str) -> Sheet:
    """Rows of codes from the top left, on as many pages as they need."""
    dpi, side = spec.printer_dpi, spec.symbols * spec.dots_per_symbol
    if side > MAX_DOTS_PER_SIDE:
        raise CdplabError(f"Symbols times dots per symbol must be at most {MAX_DOTS_PER_SIDE}.")
    width, height = (dots(mm, dpi) for mm in _paper_mm(spec.paper))
    if width * height > MAX_PIXELS:
        raise CdplabError(
            f"A page of {spec.paper} at {dpi:g} dpi has {width * height // 10**6} million dots, "
            f"and the limit is {MAX_PIXELS // 10**6} million. Use smaller paper."
        )
    quiet = max(dots(MIN_QUIET_MM, dpi), MIN_QUIET_SYMBOLS * spec.dots_per_symbol)
    framed = side + 2 * (quiet + dots(GAP_MM, dpi))
    across, down = max(framed, dots(LABEL_WIDTH_MM + GAP_MM, dpi)), framed + dots(2 * LABEL_MM, dpi)
    left, top = dots(MARGIN_MM, dpi), dots(MARGIN_MM + HEADER_MM, dpi)
    columns = (width - 2 * left) // across
    rows = (height - top - dots(MARGIN_MM + MARKER_MM, dpi)) // down
    if min(rows, columns) < 1:
        raise CdplabError(
            f"A code of {side / dpi * MM_PER_INCH:.1f} mm, with its quiet zone, label and the "
            f"margins, doesn't fit on {spec.paper} paper."
        )
    if (pages := math.ceil(spec.count / (rows * columns))) > MAX_PAGES:
        raise CdplabError(
            f"At {rows * columns} a page, {spec.count} codes take {pages} pages, and the limit is "
            f"{MAX_PAGES}. Make several sheets."
        )
    codes = tuple(
        PlacedCode(
            id=f"{sheet_id}-{number + 1:04d}",
            page=number // (rows * columns) + 1,
            left_dots=left + number % columns * across + (across - side) // 2,
            top_dots=top + number // columns % rows * down + (framed - side) // 2,
        )
        for number in range(spec.count)
    )
    return Sheet(
        id=sheet_id,
        page_width_dots=width,
        page_height_dots=height,
        quiet_zone_dots=quiet,
        codes=codes,
        **spec.model_dump(exclude={"count", "paper"}),
    )


def paper_name(sheet: Sheet) -> str:
    """As print dialogs have it, or else its size."""
    size = sheet.page_width_dots, sheet.page_height_dots
    for name, sides_mm in PAPERS_MM.items():
        if tuple(dots(mm, sheet.printer_dpi) for mm in sides_mm) == size:
            return name.capitalize()
    return "{:.0f}x{:.0f} mm".format(*(n / sheet.printer_dpi * MM_PER_INCH for n in size))


def _paper_mm(paper: str) -> tuple[float, float]:
    if size := re.fullmatch(r"(\d{1,4}(?:\.\d+)?)x(\d{1,4}(?:\.\d+)?)(?:mm)?", paper.lower()):
        return float(size[1]), float(size[2])
    if paper.lower() not in PAPERS_MM:
        raise CdplabError(f"{unknown('paper', paper, PAPERS_MM)} A size in mm works too: 100x150.")
    return PAPERS_MM[paper.lower()]
