"""A scanner's PDF. PDFium draws the page's images so that the largest keeps its own pixels.

Drawing, unlike extracting, joins the strips and layers into which scanners split a page.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from pypdfium2 import PdfBitmap, PdfDocument, PdfImage, PdfiumError, PdfMatrix, PdfPage, raw

from cdplab.data.pictures import SEVERAL_PAGES, Picture, UnreadableError, upright
from cdplab.images import Pixels

# PDFium rounds an image's edges outwards, and would resample it to fill a pixel more.
INSET_PX = 0.25

_PDFIUM = threading.Lock()  # it isn't safe in two threads, even with a document each
_ORIENTATIONS = {0: 1, 90: 6, 180: 3, 270: 8}
_LOSSY_FILTERS = {"DCTDecode", "JPXDecode"}


@contextmanager
def open_pdf(path: Path) -> Iterator[Picture]:
    with _PDFIUM, path.open("rb") as file:
        try:
            with closing(PdfDocument(file)) as document:
                if not raw.FPDF_DocumentHasValidCrossReferenceTable(document) and _is_cut(path):
                    raise EOFError("its end is missing")
                if len(document) > 1:
                    raise UnreadableError(SEVERAL_PAGES)
                yield _picture(document[0])
        except PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_PASSWORD:
                raise UnreadableError("it has a password. Save it without one") from None
            raise


def _is_cut(path: Path) -> bool:
    """PDFium mends such a file, and leaves blank what is lost."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1024))
        return b"%%EOF" not in file.read()


def _picture(page: PdfPage) -> Picture:
    images = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    if not images:
        raise UnreadableError("it is a PDF with no scan or photo in it. Export it as PNG or TIFF")
    to_pixels = _pixel_grid(max(images, key=lambda image: math.prod(image.get_px_size())))
    placements = [_placement(image).multiply(to_pixels) for image in images]
    boxes = np.array([placed.on_rect(0, 0, 1, 1) for placed in placements])
    left, top = map(round, boxes[:, :2].min(axis=0))
    right, bottom = map(round, boxes[:, 2:].max(axis=0))
    width, height = right - left, bottom - top

    def levels() -> Pixels:
        orientation = _ORIENTATIONS[page.get_rotation()]
        page.set_rotation(0)
        for image, placed in zip(images, placements, strict=True):
            x, y = (INSET_PX / max(side, 1) for side in _sides(placed))
            inset = PdfMatrix(1 - 2 * x, 0, 0, 1 - 2 * y, x, y)
            image.set_matrix(inset.multiply(image.get_matrix()))
        return upright(_draw(page, to_pixels.translate(-left, -top), width, height), orientation)

    lossy = any(_LOSSY_FILTERS.intersection(image.get_filters()) for image in images)
    return Picture(width, height, levels, lossy)


def _placement(image: PdfImage) -> PdfMatrix:
    """From the unit square to the page, through any forms that the image lies in."""
    matrix, form = image.get_matrix(), image.container
    while form:
        matrix, form = matrix.multiply(form.get_matrix()), form.container
    return matrix


def _sides(placed: PdfMatrix) -> tuple[float, float]:
    return math.hypot(placed.a, placed.b), math.hypot(placed.c, placed.d)


def _pixel_grid(image: PdfImage) -> PdfMatrix:
    """From the page to upright pixels that coincide with the image's own."""
    placed = _placement(image)
    across, down = (px / side for px, side in zip(image.get_px_size(), _sides(placed), strict=True))
    if abs(placed.b) > abs(placed.a):  # it lies on its side
        across, down = down, across
    return PdfMatrix().translate(-placed.e, -placed.f).scale(across, -down)


def _draw(page: PdfPage, to_pixels: PdfMatrix, width: int, height: int) -> Pixels:
    left, _, _, top = page.get_bbox()
    matrix = PdfMatrix(1, 0, 0, -1, left, top).multiply(to_pixels)  # PDFium starts at the top left
    with closing(PdfBitmap.new_native(width, height, raw.FPDFBitmap_Gray)) as bitmap:
        levels = bitmap.to_numpy().reshape(height, width)
        levels.fill(255)
        area = raw.FS_RECTF(0, 0, width, height)
        raw.FPDF_RenderPageBitmapWithMatrix(bitmap, page, matrix.to_raw(), area, 0)
    return levels
