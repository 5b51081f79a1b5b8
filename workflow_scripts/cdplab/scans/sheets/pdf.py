"""A PDF whose pages are 1-bit images, placed so that a renderer maps each pixel to one dot.

A print system centres the page on its own idea of the paper, which moves it by a fraction of a dot.
Poppler then smooths an image over one dot more than it has, but only repeats the last, blank row
and column of an image mask. Ghostscript samples at the dots' centres, and needs the exact scale.
"""

import zlib
from collections.abc import Sequence

from PIL import Image

POINTS_PER_INCH = 72
# Off the border between two dots, which renderers round either way, and far from their centres.
OFFSET_DOTS = 0.125


def image_object(page: Image.Image) -> bytes:
    """A page's dots as a mask that lets black through, losslessly compressed."""
    return _stream(
        f"/Type /XObject /Subtype /Image /Width {page.width} /Height {page.height} "
        "/ImageMask true /BitsPerComponent 1 /Interpolate false /Filter /FlateDecode",
        zlib.compress(page.tobytes()),
    )


def document(images: Sequence[bytes], size_dots: tuple[int, int], dpi: float) -> bytes:
    """One page for each `image_object`. It asks viewers to print without scaling."""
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
