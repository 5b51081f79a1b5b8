"""Cutting the codes out of a simulated scan of a sheet, and the `register` command."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from captures import (
    odd_columns_shifted,
    photograph,
    printed,
    scan_sheet,
    seeded_sheet,
    sheet_errors,
)
from cdplab.cli.main import app
from cdplab.data.image_files import read_scan, write_scan
from cdplab.images import cell_means
from cdplab.scans.registration.single import NegativeError, RegistrationError
from cdplab.scans.registration.whole_sheet import locate_page

SHEET, TEMPLATES = seeded_sheet(1, count=15, paper="68x70")
OTHER_SHEET, OTHER_TEMPLATES = seeded_sheet(2, count=4, symbols=40)
FIRST_PAGE = [code.id for code in SHEET.on_page(1)]


@pytest.fixture(scope="module")
def scan():
    return scan_sheet(SHEET, TEMPLATES, "phaser6500", "v850-2400", 2)


@pytest.fixture
def folder(tmp_path, monkeypatch, scan):
    monkeypatch.chdir(tmp_path)
    Path("codes/templates").mkdir(parents=True)
    for sheet in (SHEET, OTHER_SHEET):
        Path(f"codes/{sheet.name}.json").write_text(sheet.model_dump_json())
    for code, ink in (TEMPLATES | OTHER_TEMPLATES).items():
        Image.fromarray(~ink).save(f"codes/templates/{code}.png")
    write_scan(Path("page.tif"), scan[0])
    return tmp_path / "codes"


def register(*arguments, exit_code=0):
    result = CliRunner().invoke(app, ["register", *arguments], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def likeness(path, template):
    pixels = read_scan(path)
    means = cell_means(pixels, len(pixels) // len(template))
    return np.corrcoef(means.ravel(), ~template.ravel())[0, 1]


def test_every_code_registers_within_a_tenth_of_a_symbol(scan):
    page = locate_page([SHEET], TEMPLATES, scan[0])
    assert (list(page.found), page.failed, len(FIRST_PAGE)) == (FIRST_PAGE, {}, 9)
    assert sheet_errors(page, scan[1])[0].max() < 0.1


def test_the_page_is_recognised_among_several_sheets_when_turned_and_mirrored():
    image, geometry = scan_sheet(
        SHEET, TEMPLATES, "phaser6500", "phone", 127, page=2, mirrored=True
    )
    page = locate_page([OTHER_SHEET, SHEET], OTHER_TEMPLATES | TEMPLATES, image)
    assert (page.sheet, page.page, len(page.found), page.failed) == (SHEET, 2, 6, {})
    assert sheet_errors(page, geometry)[0].max() < 0.1


def test_a_scan_of_another_sheet_is_refused(scan):
    with pytest.raises(RegistrationError, match="No code of the sheet"):
        locate_page([OTHER_SHEET], OTHER_TEMPLATES, scan[0])


def test_a_negative_or_faulty_scan_of_a_sheet_is_called_so(scan):
    with pytest.raises(NegativeError):
        locate_page([SHEET], TEMPLATES, 255 - scan[0])
    with pytest.raises(RegistrationError, match="every other column"):
        locate_page([SHEET], TEMPLATES, odd_columns_shifted(scan[0], 4))


def test_the_command_names_each_code_and_overwrites_only_on_request(folder):
    arguments = ["codes", "page.tif", "-o", "codes/originals"]
    assert "found 9 of 9" in register(*arguments)
    files = sorted((folder / "originals").iterdir())
    assert [file.stem for file in files] == FIRST_PAGE
    assert min(likeness(file, TEMPLATES[file.stem]) for file in files) > 0.5

    files[0].unlink()
    assert "nothing was written" in register(*arguments, exit_code=2)
    assert not files[0].exists()
    register(*arguments, "--existing", "keep", "--px-per-symbol", "2")
    assert [len(read_scan(file)) for file in files[:2]] == [128, 256]
    register(*arguments, "--existing", "replace", "--px-per-symbol", "3")
    assert {len(read_scan(file)) for file in files} == {192}


def test_the_command_lists_the_codes_that_failed(folder, scan):
    found = locate_page([SHEET], TEMPLATES, scan[0]).found
    image = scan[0].copy()
    x, y = found[FIRST_PAGE[1]].placement.corners[0].astype(int)
    image[y : y + 130, x : x + 256] = 0
    write_scan(Path("part.tif"), image[: int(found[FIRST_PAGE[6]].placement.corners[0, 1]) - 100])
    (folder / f"templates/{FIRST_PAGE[3]}.png").unlink()

    output = register(f"codes/{SHEET.name}.json", "part.tif", "-o", "cut", exit_code=1)
    assert f"{FIRST_PAGE[1]}: Too little of the code is left" in output
    assert f"{FIRST_PAGE[3]}: Its template is missing" in output
    assert output.count("outside the scan") == 3
    assert sorted(f.stem for f in Path("cut").iterdir()) == [FIRST_PAGE[n] for n in (0, 2, 4, 5)]


def test_one_template_is_found_among_its_neighbours(folder):
    register(f"codes/templates/{FIRST_PAGE[4]}.png", "page.tif", "-o", "one.png")
    assert likeness(Path("one.png"), TEMPLATES[FIRST_PAGE[4]]) > 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("codes page.tif -o codes/templates --existing replace", "holds the templates"),
        ("codes page.tif -o out.png", "into a folder"),
        ("codes/templates page.tif -o out", "holds no sheet"),
        ("codes absent.png -o out", "absent.png"),
        ("codes/templates/seed1-0001.png page.tif -o page.tif --existing replace", "is an input"),
        ("codes/templates/seed1-0001.png page.tif -o out.jpg", "losslessly"),
        ("codes/templates/seed1-0001.png page.tif -o o.png --px-per-symbol 999", "1 to 128"),
    ],
)
def test_mistakes_get_a_message_and_change_nothing(folder, arguments, message):
    before = {path: path.stat().st_mtime_ns for path in folder.parent.rglob("*")}
    assert message in register(*arguments.split(), exit_code=2)
    assert {path: path.stat().st_mtime_ns for path in folder.parent.rglob("*")} == before


def test_the_command_on_one_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    template, scans = printed(64, 1)
    Image.fromarray(photograph(template, scans, 0)[0]).save("photo.jpg", quality=90, dpi=(72, 72))
    Image.fromarray(~template).save("own.png")
    Image.fromarray(printed(64, 2)[0]).save("other.png")

    assert "photo.jpg: The code was not found" in register(
        "other.png", "photo.jpg", "-o", "out.png", exit_code=2
    )
    assert not Path("out.png").exists()
    register("own.png", "photo.jpg", "--px-per-symbol", "5", "-o", "out.png")
    assert read_scan(Path("out.png")).shape == (320, 320)
    assert likeness(Path("out.png"), template) > 0.6
