"""A page as the printer's dots."""

from collections.abc import Mapping
from functools import partial

from PIL import Image, ImageDraw, ImageFont

from cdplab.images import Patterns, enlarge
from cdplab.scans.sheets import layout
from cdplab.scans.sheets.manifest import Sheet

INK = 0
HEADER_TYPE_MM = 2.6
RULE_MM = 0.12


def draw_page(sheet: Sheet, page: int, templates: Mapping[str, Patterns]) -> Image.Image:
    """A 1-bit image with a header, corner markers, and each code within its cutting marks."""
    image = Image.new("1", (sheet.page_width_dots, sheet.page_height_dots), 1)
    pen, dots = ImageDraw.Draw(image), partial(layout.dots, printer_dpi=sheet.printer_dpi)
    side, quiet = sheet.symbols * sheet.dots_per_symbol, sheet.quiet_zone_dots
    type_face = ImageFont.load_default(dots(layout.LABEL_MM))
    for code in sheet.on_page(page):
        left, top = code.left_dots, code.top_dots
        paper = ~enlarge(templates[code.id], sheet.dots_per_symbol)
        image.paste(Image.fromarray(paper), (left, top))
        frame = (left - quiet, top - quiet, left + side + quiet, top + side + quiet)
        _cutting_marks(pen, frame, dots(layout.TICK_MM), dots(RULE_MM))
        below = (left + side // 2, frame[3] + dots(0.6 * layout.GAP_MM))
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
    dots = partial(layout.dots, printer_dpi=sheet.printer_dpi)
    left = top = dots(layout.MARGIN_MM)
    marker = dots(layout.MARKER_MM)
    right = sheet.page_width_dots - left - marker
    lowest = max(code.top_dots for code in sheet.on_page(page))
    bottom = lowest + sheet.symbols * sheet.dots_per_symbol + sheet.quiet_zone_dots
    bottom += dots(layout.GAP_MM + 2 * layout.LABEL_MM)
    for x in (left, right):
        for y in (top, bottom):
            pen.rectangle((x, y, x + marker - 1, y + marker - 1), INK)

    span_mm = (right + marker - left) / sheet.printer_dpi * layout.MM_PER_INCH
    header = (
        f"cdplab sheet {sheet.id}, page {page} of {sheet.pages}. Secret: don't copy or share.\n"
        f"Print on {layout.paper_name(sheet)} at {sheet.printer_dpi:g} dpi and 100%: "
        f"the squares then span {span_mm:.1f} mm."
    )
    start = left + 2 * marker
    size = dots(HEADER_TYPE_MM)
    while size > 1 and pen.textbbox((start, top), header, ImageFont.load_default(size))[2] > right:
        size = size * 9 // 10
    pen.text((start, top), header, INK, ImageFont.load_default(size), spacing=size // 3)
