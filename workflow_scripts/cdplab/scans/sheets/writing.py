"""Drawing fresh codes, and writing a sheet's files."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from cdplab.data.image_files import encoded, write_file
from cdplab.errors import CdplabError
from cdplab.images import Patterns
from cdplab.scans.sheets import pdf
from cdplab.scans.sheets.drawing import draw_page
from cdplab.scans.sheets.layout import SheetSpec, lay_out
from cdplab.scans.sheets.manifest import TEMPLATE_FOLDER, Sheet, template_path

ID_LETTERS = "bcdfghjknpqrstvxz"  # they spell no word, look like no digit, and fit the label
ID_LENGTH = 8


def secret_template(symbols: int, ink_density: float) -> Patterns:
    """Each symbol from 32 bits of its own of the operating system's secure randomness."""
    draws = np.frombuffer(secrets.token_bytes(4 * symbols**2), np.uint32)
    return (draws < round(ink_density * 2**32)).reshape(symbols, symbols)


def write_sheet(spec: SheetSpec, folder: Path) -> Sheet:
    """Adds a sheet to `folder`, under a new id. A failure leaves none of its files behind."""
    sheet = lay_out(spec, "".join(secrets.choice(ID_LETTERS) for _ in range(ID_LENGTH)))
    if folder.exists() and not folder.is_dir():
        raise CdplabError(f"{folder} is a file. A sheet is written into a folder.")
    (folder / TEMPLATE_FOLDER).mkdir(0o700, parents=True, exist_ok=True)
    with _new_files() as create:
        images, printable = [], {}
        for page in range(1, sheet.pages + 1):
            templates = {}
            for code in sheet.on_page(page):
                templates[code.id] = ink = secret_template(sheet.symbols, sheet.ink_density)
                levels = Image.fromarray(np.where(ink, 0, 255).astype(np.uint8))
                create(template_path(folder, code), encoded(levels, "PNG"))
            image, dpi = draw_page(sheet, page, templates), (sheet.printer_dpi,) * 2
            tiff = encoded(image, "TIFF", compression="group4", dpi=dpi)
            printable[tiff_path(folder, sheet, page)] = tiff
            images.append(pdf.image_object(image))
        size = sheet.page_width_dots, sheet.page_height_dots
        printable[folder / f"{sheet.name}.pdf"] = pdf.document(images, size, sheet.printer_dpi)
        # In this order, whatever a killed command leaves to be printed can be registered too.
        create(folder / f"{sheet.name}.json", sheet.model_dump_json(indent=1).encode() + b"\n")
        for path, content in printable.items():
            create(path, content)
    return sheet


def tiff_path(folder: Path, sheet: Sheet, page: int) -> Path:
    return folder / f"{sheet.name}{f'-page{page}' if sheet.pages > 1 else ''}.tif"


@contextmanager
def _new_files() -> Iterator[Callable[[Path, bytes], None]]:
    """Creates files that only their owner can ever have read, and that replace nothing."""
    made: list[Path] = []

    def create(path: Path, content: bytes) -> None:
        if path.exists():
            raise CdplabError(f"{path} exists already, and is never overwritten.")
        made.append(path)
        write_file(path, content, secret=True)

    try:
        yield create
    except BaseException:
        for path in reversed(made):
            path.unlink(missing_ok=True)
        raise
