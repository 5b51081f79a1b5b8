"""The `sheet` command, checked through poppler, Ghostscript and CUPS."""

import json
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from captures import seeded_sheet
from cdplab.cli.main import app
from cdplab.data.image_files import read_scan, write_scan
from cdplab.errors import CdplabError
from cdplab.images import enlarge
from cdplab.scans.registration.single import RegistrationError
from cdplab.scans.registration.whole_sheet import locate_page
from cdplab.scans.sheets import writing
from cdplab.scans.sheets.layout import PAPERS_MM, SheetSpec, read_sheet, read_sheets, read_templates
from cdplab.scans.sheets.writing import draw_page
from support import ROOT

V1_SHEET = ROOT / "tests/formats/v1/sheet"
SMALL = ["--paper", "60x60", "--count", "3"]
PDFTOPDF = Path("/usr/lib/cups/filter/pdftopdf")
PPD = Path("/usr/share/ppd/cupsfilters/pxlmono.ppd")
needs_cups = pytest.mark.skipif(
    not (PDFTOPDF.exists() and PPD.exists() and shutil.which("pdftoppm") and shutil.which("gs")),
    reason="cups-filters, poppler or Ghostscript is not installed",
)


def sheet_command(folder, *options, exit_code=0):
    arguments = ["sheet", "-o", str(folder), *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def assert_holds_its_codes(ink, sheet, page, templates):
    """Every dot of every code, within a quiet zone with no ink at all."""
    quiet, side = sheet.quiet_zone_dots, sheet.symbols * sheet.dots_per_symbol
    assert ink.shape == (sheet.page_height_dots, sheet.page_width_dots)
    for code in sheet.on_page(page):
        area = ink[code.top_dots - quiet :, code.left_dots - quiet :]
        np.testing.assert_array_equal(
            area[: side + 2 * quiet, : side + 2 * quiet],
            np.pad(enlarge(templates[code.id], sheet.dots_per_symbol), quiet),
        )


def assert_same_dots(raster, paper):
    """Every dot black or white as on the page, wherever on the paper it lies."""
    printed, wanted = (
        levels[top : top + height, left : left + width]
        for levels in (read_scan(raster), paper * np.uint8(255))
        for left, top, width, height in [cv2.boundingRect(~levels)]
    )
    assert np.array_equal(printed, wanted)


def scan_of(ink):
    """At 3 pixels a dot."""
    return cv2.GaussianBlur(enlarge(np.where(ink, 30, 220).astype(np.uint8), 3), (0, 0), 1.5)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="poppler is not installed")
@pytest.mark.parametrize(
    "options",
    [
        "--printer-dpi 600",
        "--printer-dpi 812.8 --paper a5 --symbols 228 --count 20",
        "--printer-dpi 300 --paper letter --dots-per-symbol 3 --count 70",
        "--printer-dpi 1200 --paper 63.5x70 --dots-per-symbol 2 --count 7",
        "--printer-dpi 2438.4 --paper 45x55 --count 1",
    ],
)
def test_poppler_and_the_tiff_give_back_every_dot(tmp_path, options):
    sheet_command(tmp_path, *options.split())
    _, [sheet] = read_sheets(tmp_path)
    templates, document = read_templates(tmp_path, [sheet]), tmp_path / f"{sheet.name}.pdf"
    command = ["pdftoppm", "-gray", "-r", str(sheet.printer_dpi), document, tmp_path / "page"]
    assert subprocess.run(command, check=True, capture_output=True).stderr == b""
    rasters = sorted(tmp_path.glob("page-*.pgm"))
    assert len(rasters) == sheet.pages
    for page, raster in enumerate(rasters, 1):
        with Image.open(writing.tiff_path(tmp_path, sheet, page)) as tiff:
            assert tiff.mode == "1"
            assert tiff.info["dpi"] == pytest.approx([sheet.printer_dpi] * 2)
            paper = np.asarray(tiff)
        assert_same_dots(raster, paper)
        assert_holds_its_codes(~paper, sheet, page, templates)


def through_cups(document, options, dpi, renderer="poppler", described=True):
    """The first page as a print queue rasterises it, with or without a printer's description."""
    environment = {"PPD": str(PPD)} if described else {}
    command = [PDFTOPDF, "1", "user", "title", "1", options, document]
    queued, raster = document.with_name("queued.pdf"), document.with_name("page.pgm")
    output = subprocess.run(command, env=environment, check=True, capture_output=True).stdout
    queued.write_bytes(output[output.index(b"%PDF") :])
    command = {
        "poppler": ["pdftoppm", "-gray", "-singlefile", "-r", str(dpi), queued],
        "ghostscript": ["gs", "-q", "-sDEVICE=pgmraw", f"-r{dpi}", "-o", "-", queued],
    }[renderer]
    with raster.open("wb") as file:
        subprocess.run(command, stdout=file, check=True)
    return raster


def written(folder, **settings):
    """A sheet's PDF, and its page's dots."""
    sheet = writing.write_sheet(SheetSpec(**settings), folder)
    return folder / f"{sheet.name}.pdf", read_scan(writing.tiff_path(folder, sheet, 1)) > 0


@needs_cups
@pytest.mark.parametrize("dpi", [600, 1200])
@pytest.mark.parametrize("paper", PAPERS_MM)
def test_every_dot_survives_cups(paper, dpi, tmp_path):
    width_mm, height_mm = PAPERS_MM[paper]
    symbols = 20 * dpi // 25  # large codes, so that few fill the page
    count = int((width_mm - 24) // 24.5 * ((height_mm - 37) // 28))
    document, dots = written(tmp_path, paper=paper, printer_dpi=dpi, symbols=symbols, count=count)
    assert_same_dots(through_cups(document, f"media={paper.capitalize()}", dpi), dots)


@needs_cups
@pytest.mark.parametrize("renderer", ["poppler", "ghostscript"])
def test_every_dot_survives_being_centred_on_the_paper(renderer, tmp_path):
    """Without a description A4 is a fraction of a point wider, and Letter is far shorter."""
    document, dots = written(tmp_path, count=325)
    assert_same_dots(through_cups(document, "PageSize=A4", 600, renderer, described=False), dots)
    assert_same_dots(through_cups(document, "media=Letter print-scaling=none", 600, renderer), dots)


@needs_cups
@pytest.mark.parametrize(
    ("paper", "media", "renderer"), [("A4", "Letter", "poppler"), ("Letter", "A4", "ghostscript")]
)
def test_a_sheet_shrunk_to_other_paper_is_refused_with_the_cause(paper, media, renderer, tmp_path):
    document, _ = written(tmp_path, paper=paper, count=20)
    dots = read_scan(through_cups(document, f"media={media}", 600, renderer))[500:1700, 400:1700]
    write_scan(tmp_path / "scan.png", scan_of(dots < 128))
    arguments = ["register", str(tmp_path), str(tmp_path / "scan.png"), "-o", str(tmp_path / "cut")]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 2
    assert re.search(f"was scaled when it was printed.*made for {paper} paper", result.output)
    assert not (tmp_path / "cut").exists()


@pytest.mark.parametrize("scale", [0.86, 0.94, 0.97, 1, 1.06])
def test_only_a_page_printed_at_its_own_size_registers(scale):
    sheet, templates = seeded_sheet(3, paper="70x70", count=6)
    page = draw_page(sheet, 1, templates)
    scaled = page.resize([round(n * scale) for n in page.size], Image.Resampling.NEAREST)
    scan = scan_of(~np.asarray(scaled)[450:1200, 250:-250])
    if scale == 1:
        assert len(locate_page([sheet], templates, scan).found) == 6
    else:
        with pytest.raises(RegistrationError, match=r"scaled.*70x70 mm paper"):
            locate_page([sheet], templates, scan)


@pytest.mark.parametrize("dpi", [150, 600, 2400])
def test_a_full_page_stays_within_its_margins(dpi):
    sheet, templates = seeded_sheet(0, printer_dpi=dpi, paper="70x80", count=40, symbols=24)
    ink = ~np.asarray(draw_page(sheet, 1, templates))
    assert sheet.pages > 1
    assert_holds_its_codes(ink, sheet, 1, templates)
    margin = int(11.5 * dpi / 25.4)
    assert ink[margin:-margin, margin:-margin].sum() == ink.sum()


def test_every_symbol_comes_from_the_operating_system(monkeypatch):
    stream = np.random.default_rng(0).bytes(4 * 200**2)
    monkeypatch.setattr(secrets, "token_bytes", lambda count: stream[:count])
    template = writing.secret_template(200, 0.3)
    assert template.mean() == pytest.approx(0.3, abs=0.01)
    stream = stream[:-4] + (b"\xff" if template[-1, -1] else b"\x00") * 4
    assert np.argwhere(writing.secret_template(200, 0.3) != template).tolist() == [[199, 199]]


def test_sheets_share_a_folder_and_no_code(tmp_path):
    sheet_command(tmp_path, *SMALL)
    first = contents(tmp_path)
    sheet_command(tmp_path, *SMALL)
    assert first.items() < contents(tmp_path).items()
    templates = read_templates(*read_sheets(tmp_path))
    assert len({template.tobytes() for template in templates.values()}) == 6


@pytest.mark.skipif(sys.platform == "win32", reason="file modes are POSIX")
def test_only_the_owner_can_read_a_sheet(tmp_path):
    sheet_command(tmp_path, *SMALL)
    assert {path.stat().st_mode & 0o777 for path in contents(tmp_path)} == {0o600}


def test_a_clash_of_ids_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(secrets, "choice", lambda letters: letters[0])
    sheet_command(tmp_path, *SMALL)
    (tmp_path / "templates/bbbbbbbb-0001.png").unlink()
    before = contents(tmp_path)
    assert "never overwritten" in sheet_command(tmp_path, *SMALL, exit_code=2)
    assert contents(tmp_path) == before


def test_an_interrupted_sheet_leaves_no_files(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(writing, "pdf_document", interrupt)
    with pytest.raises(KeyboardInterrupt):
        writing.write_sheet(SheetSpec(paper="60x60", count=3), tmp_path)
    assert contents(tmp_path) == {}


def test_nothing_can_be_printed_before_it_can_be_registered(tmp_path, monkeypatch):
    order = []
    monkeypatch.setattr(writing, "write_file", lambda path, *_, **__: order.append(path.suffix))
    writing.write_sheet(SheetSpec(paper="60x60", count=2), tmp_path)
    assert order == [".png", ".png", ".json", ".tif", ".pdf"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--paper a44", "Did you mean 'a4'"),
        ("--paper 20x20", "doesn't fit"),
        ("--printer-dpi 4800", "smaller paper"),
        ("--printer-dpi nan", "printer_dpi"),
        ("--symbols 600 --dots-per-symbol 2", "at most 1024"),
        ("--ink-density 50", "out of range"),
        ("--count 0", "out of range"),
        ("--count 9000 --paper 60x60", "several sheets"),
    ],
)
def test_bad_options_write_nothing(tmp_path, options, message):
    assert message in sheet_command(tmp_path / "new", *options.split(), exit_code=2)
    assert not (tmp_path / "new").exists()


def test_a_version_1_sheet_opens():
    folder, [sheet] = read_sheets(V1_SHEET)
    assert (sheet.printer_dpi, sheet.symbols, sheet.dots_per_symbol) == (203.2, 24, 2)
    assert len(sheet.codes) == 2
    ink = read_scan(folder / f"{sheet.name}.tif") == 0
    assert_holds_its_codes(ink, sheet, 1, read_templates(folder, [sheet]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "new": 1}, "version 2.*Upgrade"),
        ({"format": "model"}, "not in cdplab's sheet format"),
        ({"format_version": "1"}, "no format version"),
        ({"codes": [{"id": "../up", "page": 1, "left_dots": 0, "top_dots": 0}]}, "A name is"),
    ],
)
def test_a_foreign_manifest_is_refused_by_name(tmp_path, change, message):
    [source] = V1_SHEET.glob("*.json")
    path = Path(tmp_path, "changed.json")
    path.write_text(json.dumps(json.loads(source.read_text()) | change))
    with pytest.raises(CdplabError, match=f"changed.json.*{message}"):
        read_sheet(path)
