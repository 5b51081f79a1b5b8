import re

import numpy as np
import pytest
from PIL import Image

from cdplab.data.layouts import list_dataset
from cdplab.errors import CdplabError
from cdplab.images import cell_means, enlarge, grey
from cdplab.scans.real_pairs import load_pairs
from stand_ins import write_stand_in
from support import printed_pairs

PAIRS = printed_pairs("real pairs", 4, scanner="v850-2400")
SCANS = PAIRS.scans.pixels


def save(folder, name, images):
    files = {str(code): folder / f"{name}{code}.png" for code in range(len(images))}
    for path, image in zip(files.values(), images, strict=True):
        Image.fromarray(image).save(path)
    return files


@pytest.fixture
def load(tmp_path):
    def load(scans, templates=PAIRS.templates, **options):
        files = save(tmp_path, "template", [~template for template in templates])
        return load_pairs(files, save(tmp_path, "scan", scans), **options)

    return load


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_aligned_scans_come_back_untouched(load):
    real = load(SCANS, registered=True)
    np.testing.assert_array_equal(real.pairs.scans.pixels, SCANS, strict=True)
    np.testing.assert_array_equal(real.pairs.templates, PAIRS.templates)
    assert (real.ids, real.left_out, real.pairs.scans.px_per_symbol) == (list("0123"), {}, 3)


def test_the_users_own_scans_are_registered(tmp_path):
    written = write_stand_in("own", tmp_path, codes=2, extras=False)
    found = list_dataset(tmp_path)
    real = load_pairs(found.templates, found.originals["real"])
    assert real.ids == written.ids
    assert real.native_px_per_symbol == pytest.approx(3, abs=0.05)
    # Registration also takes out the scanner's own offset, so it can only improve on this.
    paper = enlarge(~written.templates, 3)
    as_scanned = likeness(written.originals["real"], paper)
    assert likeness(real.pairs.scans.pixels, paper) > as_scanned - 0.02 > 0.5


def test_the_median_resolution_is_used_for_all(load):
    real = load([enlarge(SCANS[0], 2), *SCANS[1:]], registered=True)
    assert real.native_px_per_symbol == 3
    np.testing.assert_array_equal(real.pairs.scans.pixels, SCANS)


def test_a_lower_resolution_averages_each_symbol(load):
    real = load(SCANS, px_per_symbol=1, registered=True)
    assert real.native_px_per_symbol == 3
    np.testing.assert_allclose(real.pairs.scans.pixels, cell_means(SCANS, 3), atol=0.51)


def test_a_misnamed_or_blank_image_is_left_out_even_if_said_to_be_aligned(load, tmp_path):
    real = load([SCANS[0], SCANS[0], np.full_like(SCANS[0], 200), SCANS[3]], registered=True)
    assert real.ids == ["0", "3"]
    assert [path.name for path in real.left_out] == ["scan1.png", "scan2.png"]
    assert all(real.left_out.values())
    np.testing.assert_array_equal(real.pairs.templates, PAIRS.templates[[0, 3]])
    np.testing.assert_array_equal(real.pairs.scans.pixels, SCANS[[0, 3]])


def test_a_scan_with_a_covered_corner_is_left_out(load, tmp_path):
    covered = SCANS[1].copy()
    covered[: len(covered) // 2, : len(covered) // 2] = 230
    real = load([SCANS[0], covered])
    assert real.ids == ["0"]
    assert "covered or damaged" in real.left_out[tmp_path / "scan1.png"]


def test_files_of_every_depth_come_to_one_scale(load):
    deep = [
        np.rint(grey(SCANS[n]) * top).astype(np.uint16) for n, top in enumerate((255, 4095, 65535))
    ]
    pixels = load([*deep, SCANS[3]], registered=True).pairs.scans.pixels
    assert pixels.dtype == np.uint16
    np.testing.assert_allclose(grey(pixels), grey(SCANS), atol=2e-4)


@pytest.mark.parametrize(
    "peaks", [(4300, 4000, 3900, 3800), (50000, 52000, 51000, 1500)], ids=["all dark", "one dark"]
)
def test_a_dark_scan_is_not_stretched_past_its_neighbours(load, peaks):
    dark = np.uint16([scan * (peak / scan.max()) for scan, peak in zip(SCANS, peaks, strict=True)])
    np.testing.assert_array_equal(load(dark, registered=True).pairs.scans.pixels, dark)


def test_a_repeated_template_is_reported_and_used_once(load, tmp_path):
    real = load(SCANS[[0, 1, 0]], PAIRS.templates[[0, 1, 0]], registered=True)
    assert real.ids == ["0", "1"]
    assert re.search(r"template2\.png .*template0\.png", real.left_out[tmp_path / "scan2.png"])


def test_only_ids_with_both_files_are_read(load):
    assert load(SCANS[:2], [*PAIRS.templates[:3], PAIRS.templates[3, :9]], registered=True).ids == [
        "0",
        "1",
    ]


@pytest.mark.parametrize(
    ("scans", "templates", "options", "expected"),
    [
        (SCANS, [PAIRS.templates[0], np.ones((32, 32), bool)], {}, r"template1\.png is blank"),
        (SCANS, [PAIRS.templates[0], PAIRS.templates[1, :20]], {}, "32 by 20 symbols.*32 by 32"),
        (SCANS[1:2], PAIRS.templates, {}, r"No image shows.*scan0\.png"),
        (SCANS[:0], PAIRS.templates, {}, "No image has a template"),
        (SCANS, PAIRS.templates, {"px_per_symbol": 0}, "1 to 256 px per symbol"),
        (SCANS, PAIRS.templates, {"px_per_symbol": 300}, "1 to 256 px per symbol"),
    ],
)
def test_a_set_that_cannot_be_used(load, scans, templates, options, expected):
    with pytest.raises(CdplabError, match=expected):
        load(scans, templates, **options)
