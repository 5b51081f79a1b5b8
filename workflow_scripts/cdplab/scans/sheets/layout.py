"""Where a sheet's codes lie on its pages, and reading that back from the sheet's folder."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from cdplab.config.spec import Name, Spec, unknown, validate
from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.data.folders import MANIFEST_PATTERN
from cdplab.data.image_files import MAX_PIXELS, read_template
from cdplab.errors import CdplabError
from cdplab.images import Patterns
from cdplab.storage.formats import FORMAT_VERSIONS, read_header

MIN_SHEET_SYMBOLS = 24
MAX_PAGES = 100
TEMPLATE_FOLDER = "templates"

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


class SheetSpec(Spec):
    """What a sheet is asked to hold."""

    printer_dpi: float = Field(default=600, ge=150, le=4800)
    symbols: int = Field(default=64, ge=MIN_SHEET_SYMBOLS, le=MAX_DOTS_PER_SIDE)
    dots_per_symbol: int = Field(default=1, ge=1, le=16)
    ink_density: float = Field(default=0.5, ge=0.2, le=0.8)
    count: int = Field(default=120, ge=1, le=9999)
    paper: str = "a4"


class PlacedCode(Spec):
    """A code's page, from 1, and its top left corner on that page."""

    id: Name
    page: int = Field(ge=1)
    left_dots: int = Field(ge=0, le=10**6)
    top_dots: int = Field(ge=0, le=10**6)


class Sheet(Spec):
    """The manifest: where a sheet's codes lie. It holds no symbols, so it is not a secret."""

    format: Literal["sheet"] = "sheet"
    format_version: int = FORMAT_VERSIONS["sheet"]
    id: Name
    printer_dpi: float = Field(gt=0)
    page_width_dots: int = Field(ge=1)
    page_height_dots: int = Field(ge=1)
    symbols: int = Field(ge=MIN_SHEET_SYMBOLS, le=MAX_DOTS_PER_SIDE)
    dots_per_symbol: int = Field(ge=1)
    ink_density: float = Field(gt=0, lt=1)
    quiet_zone_dots: int = Field(ge=0)
    codes: tuple[PlacedCode, ...] = Field(min_length=1)

    @property
    def name(self) -> str:
        return f"sheet-{self.id}"

    @property
    def code_dots(self) -> int:
        return self.symbols * self.dots_per_symbol

    @property
    def pages(self) -> int:
        return max(code.page for code in self.codes)

    def on_page(self, page: int) -> list[PlacedCode]:
        return [code for code in self.codes if code.page == page]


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


def dots(mm: float, printer_dpi: float) -> int:
    return max(1, round(mm * printer_dpi / MM_PER_INCH))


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


# A sheet's folder


def template_path(folder: Path, code: PlacedCode) -> Path:
    return folder / TEMPLATE_FOLDER / f"{code.id}.png"


def is_sheet_path(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".json"


def read_sheets(path: Path) -> tuple[Path, list[Sheet]]:
    """The folder that holds `templates/`, and one manifest's sheet or all of a folder's."""
    if not path.is_dir():
        return path.parent, [read_sheet(path)]
    if not (manifests := sorted(path.glob(MANIFEST_PATTERN))):
        raise CdplabError(
            f"{path} holds no {MANIFEST_PATTERN}. Give one template, or the folder that "
            "`cdplab sheet` wrote."
        )
    return path, [read_sheet(manifest) for manifest in manifests]


def read_sheet(path: Path) -> Sheet:
    try:
        text = path.read_bytes()
    except OSError as error:
        raise CdplabError(f"{path}: {error.strerror}") from None
    return validate(Sheet, read_header(text, "sheet", path), str(path))


def read_templates(folder: Path, sheets: Sequence[Sheet]) -> dict[str, Patterns]:
    """By id, those of the sheets' templates that are still in the folder."""
    templates = {}
    for sheet in sheets:
        for code in sheet.codes:
            if (path := template_path(folder, code)).exists():
                templates[code.id] = read_template(path, MAX_DOTS_PER_SIDE)
                if templates[code.id].shape != (sheet.symbols, sheet.symbols):
                    raise CdplabError(f"{path} should have {sheet.symbols} symbols a side.")
    if not templates:
        raise CdplabError(f"{folder / TEMPLATE_FOLDER} holds none of the sheet's templates.")
    return templates
