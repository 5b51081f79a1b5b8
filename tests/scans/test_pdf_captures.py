"""PDFs as scanners write them."""

import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from pypdfium2 import PdfDocument, PdfMatrix

from cdplab.data.image_files import read_scan, read_template
from cdplab.errors import CdplabError

SCAN = np.random.default_rng(0).integers(20, 230, (301, 403), np.uint8)
UPRIGHT = "12.09 0 0 9.03 100.31 200.77"  # at 2400 ppi


def write_pdf(path, *placed, page=""):
    """Images, each with its matrix. Like some scanners' files, it has no table of its objects."""

    def stream(entries, content):
        return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries, len(content), content)

    drawing = " ".join(f"q {matrix} cm /I{n} Do Q" for n, (_, matrix) in enumerate(placed))
    names = " ".join(f"/I{n} {n + 5} 0 R" for n in range(len(placed)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [10 20 605 862] /Contents 4 0 R {page} "
        f"/Resources << /XObject << {names} >> >> >>".encode(),
        stream(b"", drawing.encode()),
    ]
    for pixels, _ in placed:
        kind = "/ColorSpace /DeviceGray /BitsPerComponent 8"
        kind = "/ImageMask true" if pixels.dtype == bool else kind
        size = f"/Width {pixels.shape[1]} /Height {pixels.shape[0]}"
        entries = f"/Subtype /Image {size} {kind} /Filter /FlateDecode".encode()
        objects.append(stream(entries, zlib.compress(Image.fromarray(pixels).tobytes())))
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, 1))
    path.write_bytes(b"%PDF-1.4\n" + body + b"trailer\n<< /Root 1 0 R >>\n%%EOF\n")
    return path


@pytest.mark.parametrize(
    ("matrix", "page", "expected"),
    [
        (UPRIGHT, "", SCAN),
        ("595 0 0 842 10 20", "", SCAN),
        (UPRIGHT, "/Rotate 90", np.rot90(SCAN, -1)),
        (UPRIGHT, "/Rotate 180", np.rot90(SCAN, 2)),
        (UPRIGHT, "/Rotate 270 /CropBox [50 60 300 400]", np.rot90(SCAN)),
        ("12.09 0 0 -9.03 100 200", "", SCAN[::-1]),
        ("0 24.18 -9.03 0 100 200", "", np.rot90(SCAN)),
    ],
)
def test_a_scan_keeps_its_pixels_and_lies_as_a_viewer_shows_it(matrix, page, expected, tmp_path):
    path = write_pdf(tmp_path / "é.pdf", (SCAN, matrix), page=page)
    np.testing.assert_array_equal(read_scan(path), expected, strict=True)


def test_strips_are_joined(tmp_path):
    strips = [(SCAN[:200], "12.09 0 0 6 100 203.03"), (SCAN[200:], "12.09 0 0 3.03 100 200")]
    np.testing.assert_array_equal(read_scan(write_pdf(tmp_path / "a.pdf", *strips)), SCAN)


def test_layers_are_joined_at_the_finer_resolution(tmp_path):
    layers = [(np.full((30, 40), 200, np.uint8), UPRIGHT), (SCAN > 127, UPRIGHT)]
    expected = np.where(SCAN > 127, 200, 0)
    np.testing.assert_array_equal(read_scan(write_pdf(tmp_path / "a.pdf", *layers)), expected)


def test_a_page_that_was_placed_on_another(tmp_path):
    with (
        PdfDocument(write_pdf(tmp_path / "a.pdf", (SCAN, UPRIGHT))) as old,
        PdfDocument.new() as new,
    ):
        form, page = old.page_as_xobject(0, new).as_pageobject(), new.new_page(612, 792)
        form.transform(PdfMatrix().scale(0.9, 0.9).translate(7, 3))
        page.insert_obj(form)
        page.gen_content()
        new.save(tmp_path / "b.pdf")
    np.testing.assert_array_equal(read_scan(tmp_path / "b.pdf"), SCAN)


def test_a_jpeg_in_a_pdf_is_read_in_several_threads(tmp_path):
    Image.fromarray(SCAN).convert("RGB").save(tmp_path / "a.pdf", resolution=2400, quality=100)
    with ThreadPoolExecutor(4) as pool:
        for scan in pool.map(read_scan, [tmp_path / "a.pdf"] * 8):
            np.testing.assert_allclose(scan, SCAN, atol=2)


def test_a_template(tmp_path):
    Image.fromarray(SCAN > 127).save(tmp_path / "a.pdf", resolution=600)
    np.testing.assert_array_equal(read_template(tmp_path / "a.pdf", 500), SCAN <= 127)


def cut_short(path):
    path.write_bytes(write_pdf(path, (SCAN, UPRIGHT)).read_bytes()[:50_000])


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (write_pdf, "no scan or photo"),
        (cut_short, "cut short"),
        (lambda path: path.write_text("%PDF-1.4"), "cut short"),
        (lambda path: write_pdf(path, (SCAN[:0], UPRIGHT)), "damaged"),
        (lambda path: write_pdf(path, (SCAN, "0 0 0 0 0 0")), "damaged"),
        (lambda path: write_pdf(path, (SCAN, "1 0 0 1 0 0"), (SCAN, "9 0 0 9 500 800")), "limit"),
        (
            lambda path: Image.fromarray(SCAN).save(
                path, save_all=True, append_images=[Image.fromarray(SCAN)]
            ),
            "several pages",
        ),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(write, expected, tmp_path):
    write(tmp_path / "scan.pdf")
    with pytest.raises(CdplabError, match=rf"scan\.pdf.*{expected}"):
        read_scan(tmp_path / "scan.pdf")
