import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from cdplab.config.spec import NAME_PATTERN
from cdplab.data.folders import code_id, find_images
from cdplab.data.image_files import read_scan, read_template
from cdplab.data.layouts import LAYOUTS, list_dataset
from cdplab.errors import CdplabError
from stand_ins import write_stand_in

INDIGO = "print_original/HPI55_des3_812.8dpi_{}dpi/dens{}/000001.tiff"


def touch(folder, *names):
    paths = [folder / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("0001.png", "000001.TIFF"),
        ("Scan00012.tif", "Scan12.jpg"),
        ("000.png", "0.png"),
        ("sheet01-007.png", "sheet1-7.png"),
        ("été 1.png", unicodedata.normalize("NFD", "été 01.bmp")),
    ],
)
def test_names_with_one_id(first, second):
    assert code_id(Path(first)) == code_id(Path(second))


def test_names_with_different_ids():
    names = ["1", "10", "100", "101", "11", "1.5", "a1", "1a"] + [
        f"{n:04x}" for n in range(4096, 9999)
    ]
    assert len({code_id(Path(f"{name}.png")) for name in names}) == len(names)


def test_only_images_are_found_and_in_order(tmp_path):
    ten, nine = touch(tmp_path, "10.PNG", "09.JPeG")
    touch(
        tmp_path, "Thumbs.db", ".DS_Store", "._10.PNG", "notes.txt", "10.png.xmp", "old.png/1.png"
    )
    assert list(find_images(tmp_path).items()) == [("9", nine), ("10", ten)]


def test_two_files_with_one_id_are_both_named(tmp_path):
    touch(tmp_path, "07.png", "7.tif")
    with pytest.raises(CdplabError, match=r"07\.png and .*7\.tif"):
        find_images(tmp_path)


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "elsewhere/1.png", "scans/__MACOSX/2.png")
    (tmp_path / "scans/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "scans/loop").symlink_to(tmp_path / "scans")
    assert find_images(tmp_path / "scans", nested=True) == {"1": tmp_path / "scans/linked/1.png"}


@pytest.mark.parametrize("layout", ["indigo", "pulfer", "csgc", "scantrust"])
def test_a_public_layout_gives_back_what_was_written(layout, tmp_path):
    written = write_stand_in(layout, tmp_path, codes=2, symbols=16)
    found = list_dataset(tmp_path)
    assert (found.layout, found.registered, found.unpaired) == (layout, True, [])
    assert len(set(found.runs.values())) == 1
    templates = [read_template(path, 16) for path in found.templates.values()]
    np.testing.assert_array_equal(templates, written.templates)
    expected = written.originals | written.fakes
    assert (found.originals | found.fakes).keys() == expected.keys()
    for key, files in (found.originals | found.fakes).items():
        np.testing.assert_array_equal([read_scan(path) for path in files.values()], expected[key])


@pytest.mark.parametrize(
    "names",
    [
        ["templates/1.tiff", "originals_76/1.tiff", "fakes_55_76/1.tiff"],
        [
            "template_original/1.tiff",
            INDIGO.format(2400, 50),
            "print_fake/HPI55_EHPI76_des3_812.8dpi_2400dpi/dens50/1.tiff",
        ],
    ],
)
def test_a_fake_folder_names_its_press_first_and_then_the_press_copied(names, tmp_path):
    touch(tmp_path, *names)
    assert list(list_dataset(tmp_path).fakes) == [("real", "indigo7600", "indigo5500")]


def test_the_indigo_set_has_several_densities(tmp_path):
    for density in (30, 50):
        touch(tmp_path, f"template_original/dens{density}/0001.tiff", INDIGO.format(2400, density))
    [finer] = touch(tmp_path, INDIGO.format(6400, 50))
    assert list_dataset(tmp_path).high_resolution == {"indigo5500": {"1": finer}}
    for density, found in (50, list_dataset(tmp_path)), (30, list_dataset(tmp_path, density=30)):
        assert found.templates["1"].parent.name == f"dens{density}"
        assert found.originals["indigo5500"]["1"].parent.name == f"dens{density}"
    with pytest.raises(CdplabError, match="dens30, dens50"):
        list_dataset(tmp_path, density=40)


@pytest.mark.parametrize(
    "folders", [("dens50/228", "dens50/684"), ("812dpi/dens50", "2400dpi/dens50"), (".", "x3")]
)
def test_indigo_templates_at_two_resolutions(folders, tmp_path):
    touch(tmp_path, *(INDIGO.format(2400, 50).replace("01.", f"0{n}.") for n in (1, 2)))
    coarse, fine = (tmp_path / "template_original" / name for name in folders)
    [small], large = touch(coarse, "0001.tiff"), touch(fine, "0001.tiff", "0002.tiff")
    touch(tmp_path, "template_original/des1/dens50/0001.tiff")
    for path in large:
        path.write_bytes(bytes(9))
    found = list_dataset(tmp_path)
    assert (found.templates, found.left_out) == ({"1": small, "2": large[1]}, {})


@pytest.mark.parametrize(
    ("templates", "scans"),
    [
        ("bin_exact_crop_4", "resize_exact_crop"),
        ("bin_exact_crop_16", "exact_crop"),
        ("Binary", "scans"),
        ("templates", "."),
    ],
)
def test_csgc_scans_at_9600_spi(templates, scans, tmp_path):
    fine = touch(tmp_path / "9600dpi_NEW", f"{templates}/Scan01.tif", f"{scans}/Scan01.tif")
    alone = list_dataset(tmp_path)
    assert (alone.layout, alone.templates, alone.high_resolution) == (
        "csgc",
        {"Scan1": fine[0]},
        {},
    )
    assert alone.originals == {"phaser6500": {"Scan1": fine[1]}}

    names = "bin_exact_crop_4/Scan01.tif", "resize_exact_crop/Scan01.tif", "whole/Scan01.tif"
    coarse = touch(tmp_path / "2400dpi_NEW", *names)
    both = list_dataset(tmp_path)
    assert (both.templates, list(both.left_out)) == ({"Scan1": coarse[0]}, [coarse[2].parent])
    assert both.originals == {"phaser6500": {"Scan1": coarse[1]}}
    assert both.high_resolution == {"phaser6500": {"Scan1": fine[1]}}


def test_whatever_may_be_a_capture_is_used_or_named(tmp_path):
    touch(tmp_path, *(f"templates/{code}.png" for code in range(1, 6)))
    used = touch(tmp_path / "originals", "1.webp", "2.HEIC", "3.pdf", "4.png")
    named = touch(tmp_path, "originals/4.heic", "originals/5.CR2", "fakes/a/1.svg", "repeats/1.mov")
    for name in ("originals/6", "templates/6.unheard-of"):
        named += touch(tmp_path, name)
        named[-1].write_bytes(b"\x89\0\1")
    for name in ("README", "notes.md", "scan.sh", "SHA256SUMS", "1.webp:Zone.Identifier"):
        (tmp_path / "originals" / name).write_text("Scanné lundi.\r\n")
    for name in ("Thumbs.db", "desktop.ini", "notes.docx", "2.AAE", "$RECYCLE.BIN/7.png"):
        touch(tmp_path / "originals", name)[0].write_bytes(b"\xff\xfe\0")

    found = list_dataset(tmp_path)
    assert list(found.originals["real"].values()) == used
    assert found.left_out.keys() == {*named, tmp_path / "templates/5.png"}
    assert "4.png" in found.left_out[named[0]]
    assert "raw file" in found.left_out[named[1]]


@pytest.mark.parametrize(
    ("used", "strays"),
    [
        (["templates/1.png", "originals/1.png"], ["fake/1.png", "Repeats/a/01.dng", "1.tif"]),
        (["templates/1.png", "originals_55/1.png"], ["originals_55/later/1.png", "fakes_55/1.png"]),
        (
            ["template_original/1.png", INDIGO.format(2400, 50), INDIGO.format(2400, 30)],
            [INDIGO.format(1200, 50)],
        ),
    ],
)
def test_a_folder_of_captures_outside_the_layout_is_named(used, strays, tmp_path):
    touch(tmp_path, *used, "sheet-a.pdf", "results/figures/roc.png", "notes/1.txt")
    folders = {path.parent for path in touch(tmp_path, *strays)}
    assert list_dataset(tmp_path).left_out.keys() == folders


def test_the_own_layout_with_everything(tmp_path):
    written = write_stand_in("own", tmp_path, codes=2, symbols=16)
    found = list_dataset(tmp_path)
    assert (found.layout, found.registered, found.unpaired) == ("own", False, [])
    assert found.runs == {"1": "monday", "2": "tuesday"}
    assert found.fakes.keys() == written.fakes.keys()
    for group in (found.originals, found.enrolled, found.repeats, found.high_resolution):
        assert list(group["real"]) == written.ids


def test_files_without_a_partner_are_listed_and_left_out(tmp_path):
    touch(tmp_path, "templates/1.png", "originals/1.png", "templates/2.png", "fakes/2.png")
    alone = touch(tmp_path, "templates/3.png", "originals/4.png", "fakes/x/4.png", "repeats/2.png")
    found = list_dataset(tmp_path)
    assert found.unpaired == sorted(alone)
    assert list(found.templates) == list(found.runs) == ["1", "2"]
    assert (list(found.fakes), found.repeats) == ([("real", "real", "real")], {})


def test_any_folder_of_fakes_gets_a_name_of_its_own(tmp_path):
    kinds = ["copie été", "copie_ete", "复印", "偽物", "real", "-$(x)", "long" * 20, "long" * 21]
    touch(tmp_path, "templates/1.png", "originals/1.png", "fakes/1.png")
    touch(tmp_path, *(f"fakes/{kind}/1.png" for kind in kinds))
    names = [attack for attack, _, _ in list_dataset(tmp_path).fakes]
    assert len(set(names)) == len(kinds) + 1
    assert "copie_ete" in names
    assert all(re.fullmatch(NAME_PATTERN, name) for name in names)


@pytest.mark.parametrize(
    ("names", "layout", "expected"),
    [
        (["scans/1.png"], "auto", r"(?s)It has scans/.*templates/ and originals/.*unique_cdp"),
        (["originals/1.png"], "auto", "templates can't be read as a folder"),
        (["templates/1.png", "originals/1.dng"], "auto", r"originals has no images.*1\.dng.*raw"),
        (["templates/1.png", "originals/1.heic", "originals/1.pdf"], "own", "both have the id"),
        (["9600dpi_NEW/resize_exact_crop/1.tif"], "auto", "no templates"),
        (["9600dpi_NEW/bin/1.tif"], "auto", "no scans"),
        ([f"9600dpi_NEW/{name}/1.tif" for name in ("bin", "a", "b")], "auto", "scans in a and b"),
        (["templates/1.png", "originals/sheet.png"], "auto", r"sheet\.png has none.*1\.png"),
        (["templates/1.png", "originals/a/1.png", "originals/b/1.png"], "own", "both have the id"),
        (["templates/1.png", "originals/1.png"], "csgc", "2400dpi_NEW"),
        (["originals/1.png", "originals_55/1.png"], "auto", "own and pulfer"),
        ([], "indgo", ", ".join(LAYOUTS)),
    ],
)
def test_a_wrong_folder_is_told_what_was_expected(names, layout, expected, tmp_path):
    touch(tmp_path, *names)
    with pytest.raises(CdplabError, match=expected):
        list_dataset(tmp_path, layout)


def test_finding_files_loads_no_numerical_library():
    script = "import sys, cdplab.data.layouts; print({'numpy', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
