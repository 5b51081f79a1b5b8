"""A PDF whose pages are 1-bit images, placed so that a renderer maps each pixel to one dot."""

import zlib
from collections.abc import Sequence

from PIL import Image

POINTS_PER_INCH = 72
# Renderers round outwards. An edge exactly between two dots can gain one, and the image is then
# stretched to fit. So the page, and the image within it, each fall a little short.
PAGE_INSET_DOTS = 0.002
IMAGE_INSET_DOTS = 0.02


def image_object(page: Image.Image) -> bytes:
    """A page's dots, losslessly compressed."""
    return _stream(
        f"/Type /XObject /Subtype /Image /Width {page.width} /Height {page.height} "
        "/ColorSpace /DeviceGray /BitsPerComponent 1 /Interpolate false /Filter /FlateDecode",
        zlib.compress(page.tobytes()),
    )


def document(images: Sequence[bytes], size_dots: tuple[int, int], dpi: float) -> bytes:
    """One page for each `image_object`. It asks viewers to print without scaling."""
    dot = POINTS_PER_INCH / dpi
    width, height = ((n - PAGE_INSET_DOTS) * dot for n in size_dots)
    inset = IMAGE_INSET_DOTS * dot
    matrix = (width - 2 * inset, 0, 0, height - 2 * inset, inset, inset)
    drawing = f"q {' '.join(f'{value:.6f}' for value in matrix)} cm /Dots Do Q"
    kids = " ".join(f"{4 + 2 * page} 0 R" for page in range(len(images)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R /ViewerPreferences << /PrintScaling /None >> >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(images)} >>".encode(),
        _stream("", drawing.encode()),
    ]
    for image in images:
        page = (
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {width:.6f} {height:.6f}] "
            f"/Contents 3 0 R /Resources << /XObject << /Dots {len(objects) + 2} 0 R >> >> >>"
        )
        objects += [page.encode(), image]

    body, table = bytearray(b"%PDF-1.6\n%\xe2\xe3\xcf\xd3\n"), ["0000000000 65535 f \n"]
    for number, content in enumerate(objects, 1):
        table.append(f"{len(body):010d} 00000 n \n")
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    trailer = f"trailer\n<< /Size {len(table)} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return bytes(body) + f"xref\n0 {len(table)}\n{''.join(table)}{trailer}".encode()


def _stream(entries: str, content: bytes) -> bytes:
    return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries.encode(), len(content), content)
