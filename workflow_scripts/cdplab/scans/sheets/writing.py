"""Writing a sheet of fresh, secret codes: its templates, its manifest, and its pages to print."""

import secrets
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cdplab.data.image_files import encoded, write_file
from cdplab.errors import CdplabError
from cdplab.images import Patterns, enlarge
from cdplab.scans.sheets.layout import (
    GAP_MM,
    LABEL_MM,
    MARGIN_MM,
    MARKER_MM,
    MM_PER_INCH,
    TEMPLATE_FOLDER,
    TICK_MM,
    Sheet,
    SheetSpec,
    dots,
    lay_out,
    paper_name,
    template_path,
)

ID_LETTERS = "bcdfghjknpqrstvxz"  # they spell no word, look like no digit, and fit the label
ID_LENGTH = 8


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
            images.append(pdf_image(image))
        size = sheet.page_width_dots, sheet.page_height_dots
        printable[folder / f"{sheet.name}.pdf"] = pdf_document(images, size, sheet.printer_dpi)
        # In this order, whatever a killed command leaves to be printed can be registered too.
        create(folder / f"{sheet.name}.json", sheet.model_dump_json(indent=1).encode() + b"\n")
        for path, content in printable.items():
            create(path, content)
    return sheet


def secret_template(symbols: int, ink_density: float) -> Patterns:
    """Each symbol from 32 bits of its own of the operating system's secure randomness."""
    draws = np.frombuffer(secrets.token_bytes(4 * symbols**2), np.uint32)
    return (draws < round(ink_density * 2**32)).reshape(symbols, symbols)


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


# A page as the printer's dots

INK = 0
HEADER_TYPE_MM = 2.6
RULE_MM = 0.12


def draw_page(sheet: Sheet, page: int, templates: Mapping[str, Patterns]) -> Image.Image:
    """A 1-bit image with a header, corner markers, and each code within its cutting marks."""
    image = Image.new("1", (sheet.page_width_dots, sheet.page_height_dots), 1)
    pen, in_dots = ImageDraw.Draw(image), partial(dots, printer_dpi=sheet.printer_dpi)
    side, quiet = sheet.code_dots, sheet.quiet_zone_dots
    type_face = ImageFont.load_default(in_dots(LABEL_MM))
    for code in sheet.on_page(page):
        left, top = code.left_dots, code.top_dots
        paper = ~enlarge(templates[code.id], sheet.dots_per_symbol)
        image.paste(Image.fromarray(paper), (left, top))
        frame = (left - quiet, top - quiet, left + side + quiet, top + side + quiet)
        _cutting_marks(pen, frame, in_dots(TICK_MM), in_dots(RULE_MM))
        below = (left + side // 2, frame[3] + in_dots(0.6 * GAP_MM))
        pen.text(below, code.id, INK, type_face, anchor="mt")
    _surroundings(pen, sheet, page)
    return image


def _cutting_marks(
    pen: ImageDraw.ImageDraw, frame: tuple[int, int, int, int], length: int, thickness: int
) -> None:
    """An angle just outside each corner of the quiet zone."""
    left, top, right, bottom = frame
    for x, inward_x in ((left - thickness, 1), (right + thickness - 1, -1)):
        for y, inward_y in ((top - thickness, 1), (bottom + thickness - 1, -1)):
            for width, height in ((length, thickness), (thickness, length)):
                far_x, far_y = x + inward_x * (width - 1), y + inward_y * (height - 1)
                pen.rectangle((min(x, far_x), min(y, far_y), max(x, far_x), max(y, far_y)), INK)


def _surroundings(pen: ImageDraw.ImageDraw, sheet: Sheet, page: int) -> None:
    """Markers at the corners of the area to scan, and what to check before scanning it."""
    in_dots = partial(dots, printer_dpi=sheet.printer_dpi)
    left = top = in_dots(MARGIN_MM)
    marker = in_dots(MARKER_MM)
    right = sheet.page_width_dots - left - marker
    lowest = max(code.top_dots for code in sheet.on_page(page))
    bottom = lowest + sheet.code_dots + sheet.quiet_zone_dots
    bottom += in_dots(GAP_MM + 2 * LABEL_MM)
    for x in (left, right):
        for y in (top, bottom):
            pen.rectangle((x, y, x + marker - 1, y + marker - 1), INK)

    span_mm = (right + marker - left) / sheet.printer_dpi * MM_PER_INCH
    header = (
        f"cdplab sheet {sheet.id}, page {page} of {sheet.pages}. Secret: don't copy or share.\n"
        f"Print on {paper_name(sheet)} at {sheet.printer_dpi:g} dpi and 100%: "
        f"the squares then span {span_mm:.1f} mm."
    )
    start = left + 2 * marker
    size = in_dots(HEADER_TYPE_MM)
    while size > 1 and pen.textbbox((start, top), header, ImageFont.load_default(size))[2] > right:
        size = size * 9 // 10
    pen.text((start, top), header, INK, ImageFont.load_default(size), spacing=size // 3)


# A PDF whose renderer maps each pixel to one dot

POINTS_PER_INCH = 72
# Off the border between two dots, which renderers round either way, and far from their centres.
OFFSET_DOTS = 0.125


def pdf_image(page: Image.Image) -> bytes:
    """A page's dots as a mask that lets black through, losslessly compressed.

    A print system centres the page on its own idea of the paper, which moves it by a fraction of a
    dot. Poppler then smooths an image over one dot more than it has, but only repeats the last,
    blank row and column of a mask. Pillow and PDFium write no such mask, so this is done by hand.
    """
    return _stream(
        f"/Type /XObject /Subtype /Image /Width {page.width} /Height {page.height} "
        "/ImageMask true /BitsPerComponent 1 /Interpolate false /Filter /FlateDecode",
        zlib.compress(page.tobytes()),
    )


def pdf_document(images: Sequence[bytes], size_dots: tuple[int, int], dpi: float) -> bytes:
    """One page for each `pdf_image`. It asks viewers to print without scaling.

    Ghostscript samples at the dots' centres, and needs the exact scale.
    """
    dot = POINTS_PER_INCH / dpi
    width, height = (n * dot for n in size_dots)
    # Whole points, as printers describe their paper. Rasters start at the top left.
    page_width, page_height, offset = round(width), round(height), OFFSET_DOTS * dot
    matrix = (width, 0, 0, height, offset, page_height - height - offset)
    drawing = f"q 0 g {' '.join(f'{value:.6f}' for value in matrix)} cm /Dots Do Q"
    kids = " ".join(f"{4 + 2 * page} 0 R" for page in range(len(images)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R /ViewerPreferences "
        b"<< /PrintScaling /None /PickTrayByPDFSize true >> >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(images)} >>".encode(),
        _stream("", drawing.encode()),
    ]
    for image in images:
        page = (
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {page_width} {page_height}] "
            f"/Contents 3 0 R /Resources << /XObject << /Dots {len(objects) + 2} 0 R >> >> >>"
        )
        objects += [page.encode(), image]

    body, table = bytearray(b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"), ["0000000000 65535 f \n"]
    for number, content in enumerate(objects, 1):
        table.append(f"{len(body):010d} 00000 n \n")
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    trailer = f"trailer\n<< /Size {len(table)} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return bytes(body) + f"xref\n0 {len(table)}\n{''.join(table)}{trailer}".encode()


def _stream(entries: str, content: bytes) -> bytes:
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries.encode(), len(content), content)
