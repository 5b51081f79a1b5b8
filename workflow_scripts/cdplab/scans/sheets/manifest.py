"""The record of where a sheet's codes lie. It holds no symbols, so it is not a secret."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from cdplab.config.spec import Name, Spec, validate
from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.data.data_folders import MANIFEST_PATTERN
from cdplab.data.image_files import read_template
from cdplab.errors import CdplabError
from cdplab.images import Patterns
from cdplab.storage.formats import FORMAT_VERSIONS, read_header

MIN_SHEET_SYMBOLS = 24
TEMPLATE_FOLDER = "templates"


class PlacedCode(Spec):
    """A code's page, from 1, and its top left corner on that page."""

    id: Name
    page: int = Field(ge=1)
    left_dots: int = Field(ge=0, le=10**6)
    top_dots: int = Field(ge=0, le=10**6)


class Sheet(Spec):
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
    def pages(self) -> int:
        return max(code.page for code in self.codes)

    def on_page(self, page: int) -> list[PlacedCode]:
        return [code for code in self.codes if code.page == page]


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


def read_sheet(path: Path) -> Sheet:
    try:
        text = path.read_bytes()
    except OSError as error:
        raise CdplabError(f"{path}: {error.strerror}") from None
    return validate(Sheet, read_header(text, "sheet", path), str(path))
