import re
import shutil

import numpy as np
import pytest
from PIL import Image

from cdplab import Dataset, load_dataset
from cdplab.errors import CdplabError
from cdplab.images import cell_means, enlarge, grey
from cdplab.scans.loading import COPY_OF_ORIGINAL, load_files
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
        return load_files(files, save(tmp_path, "scan", scans), **options)

    return load


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_aligned_scans_come_back_untouched(load):
    real = load(SCANS, registered=True)
    np.testing.assert_array_equal(real.scans, SCANS, strict=True)
    np.testing.assert_array_equal(real.templates, PAIRS.templates)
    assert (list(real.ids), real.left_out, real.px_per_symbol) == (list("0123"), {}, 3)


def test_the_users_own_scans_are_registered(tmp_path):
    written = write_stand_in("own", tmp_path, codes=2, extras=False)
    real = load_dataset(str(tmp_path)).genuine
    assert list(real.ids) == written.ids
    assert real.native_px_per_symbol == pytest.approx(3, abs=0.05)
    # Registration also takes out the scanner's own offset, so it can only improve on this.
    paper = enlarge(~written.templates, 3)
    as_scanned = likeness(written.originals["real"], paper)
    assert likeness(real.scans, paper) > as_scanned - 0.02 > 0.5


def test_the_median_resolution_is_used_for_all(load):
    real = load([enlarge(SCANS[0], 2), *SCANS[1:]], registered=True)
    assert list(real.native_px_per_symbol) == [6, 3, 3, 3]
    np.testing.assert_array_equal(real.scans, SCANS)


def test_a_lower_resolution_averages_each_symbol(load):
    real = load(SCANS, px_per_symbol=1, registered=True)
    assert set(real.native_px_per_symbol) == {3}
    np.testing.assert_allclose(real.scans, cell_means(SCANS, 3), atol=0.51)


def test_a_misnamed_or_blank_image_is_left_out_even_if_said_to_be_aligned(load, tmp_path):
    real = load([SCANS[0], SCANS[0], np.full_like(SCANS[0], 200), SCANS[3]], registered=True)
    assert list(real.ids) == ["0", "3"]
    assert [path.name for path in real.left_out] == ["scan1.png", "scan2.png"]
    assert all(real.left_out.values())
    np.testing.assert_array_equal(real.templates, PAIRS.templates[[0, 3]])
    np.testing.assert_array_equal(real.scans, SCANS[[0, 3]])


def test_a_scan_with_a_covered_corner_is_left_out(load, tmp_path):
    covered = SCANS[1].copy()
    covered[: len(covered) // 2, : len(covered) // 2] = 230
    real = load([SCANS[0], covered])
    assert list(real.ids) == ["0"]
    assert "covered or damaged" in real.left_out[tmp_path / "scan1.png"]


def test_files_of_every_depth_come_to_one_scale(load):
    deep = [
        np.rint(grey(SCANS[n]) * top).astype(np.uint16) for n, top in enumerate((255, 4095, 65535))
    ]
    pixels = load([*deep, SCANS[3]], registered=True).scans
    assert pixels.dtype == np.uint16
    np.testing.assert_allclose(grey(pixels), grey(SCANS), atol=2e-4)


@pytest.mark.parametrize(
    "peaks", [(4300, 4000, 3900, 3800), (50000, 52000, 51000, 1500)], ids=["all dark", "one dark"]
)
def test_a_dark_scan_is_not_stretched_past_its_neighbours(load, peaks):
    dark = np.uint16([scan * (peak / scan.max()) for scan, peak in zip(SCANS, peaks, strict=True)])
    np.testing.assert_array_equal(load(dark, registered=True).scans, dark)


def test_a_repeated_template_is_reported_and_used_once(load, tmp_path):
    real = load(SCANS[[0, 1, 0]], PAIRS.templates[[0, 1, 0]], registered=True)
    assert list(real.ids) == ["0", "1"]
    assert re.search(r"template2\.png .*template0\.png", real.left_out[tmp_path / "scan2.png"])


def test_only_ids_with_both_files_are_read(load):
    real = load(SCANS[:2], [*PAIRS.templates[:3], PAIRS.templates[3, :9]], registered=True)
    assert list(real.ids) == ["0", "1"]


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


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return write_stand_in("own", tmp_path_factory.mktemp("own"), codes=4)


def test_a_folder_gives_its_runs_fakes_and_second_scans(own):
    data = load_dataset(own.folder)
    np.testing.assert_array_equal(data.templates, own.templates, strict=True)
    assert (data.originals.shape, data.originals.dtype) == ((4, 96, 96), np.uint8)
    assert list(data.runs) == ["monday", "monday", "tuesday", "tuesday"]
    assert [each.px_per_symbol for each in (data.enrolled, data.high_resolution)] == [3, 8]
    for kind, other in (("reprint", "other_press"), ("other_press", "reprint")):
        scans = data.fakes[kind].scans
        right, wrong = (likeness(scans, own.fakes[each, "real", "real"]) for each in (kind, other))
        assert right > wrong + 0.2
    assert re.search(r"4 codes of 32 by 32.* 2 runs.* reprint \(4\).* repeats: 4", repr(data))


@pytest.mark.parametrize(
    ("codes", "ids"), [(2, "12"), (slice(1, None, 2), "24"), (["0003", 1], "31"), ("4", "4")]
)
def test_only_some_codes_and_parts_are_read(own, codes, ids):
    data = load_dataset(own.folder, codes=codes, parts=["fakes"])
    assert list(data.ids) == list(ids)
    assert set(data.fakes["reprint"].ids) == set(ids)
    assert data.repeats is None
    np.testing.assert_array_equal(data.templates, own.templates[[int(n) - 1 for n in ids]])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"codes": ["9"]}, "No original has the id '9'"),
        ({"codes": 0.5}, "a whole number, a slice or"),
        ({"px_per_symbol": 2.5}, "whole number, not 2.5"),
        ({"codes": 0}, "none of the 4 codes"),
        ({"parts": ["fake"]}, "unknown part 'fake'.*fakes"),
        ({"printer": "indigo5500"}, "unknown printer"),
    ],
)
def test_a_wrong_choice_is_named(own, options, expected):
    with pytest.raises(CdplabError, match=expected):
        load_dataset(own.folder, **options)


def test_a_copied_second_scan_and_a_fake_of_no_code_are_left_out(own, tmp_path):
    folder = shutil.copytree(own.folder, tmp_path / "set")
    shutil.copy(folder / "originals/monday/0001.png", folder / "repeats/0001.png")
    Image.new("L", (99, 99), 200).save(folder / "fakes/reprint/1.tif")
    data = load_dataset(folder, codes=1, parts=["fakes", "repeats"])
    assert (len(data.repeats), data.fakes["reprint"].scans.shape) == (0, (0, 96, 96))
    assert data.left_out.pop(folder / "repeats/0001.png") == COPY_OF_ORIGINAL
    assert list(data.left_out) == [folder / "fakes/reprint/1.tif"]


def test_a_public_set_gives_one_printers_originals_and_the_fakes_of_them(tmp_path):
    written = write_stand_in("pulfer", tmp_path, codes=2)
    data = load_dataset(tmp_path, printer="indigo7600")
    assert (data.printer, data.printer_dpi, data.dots_per_symbol) == ("indigo7600", 812.8, 1)
    np.testing.assert_array_equal(data.originals, written.originals["indigo7600"], strict=True)
    for kind, press in (("real", "indigo7600"), ("real on indigo5500", "indigo5500")):
        fakes = written.fakes["real", "indigo7600", press]
        np.testing.assert_array_equal(data.fakes[kind].scans, fakes)


def test_fakes_of_some_codes_stay_with_their_codes(tmp_path):
    written = write_stand_in("scantrust", tmp_path, codes=4)
    fakes = written.fakes["otsu", "scantrust", "scantrust"]
    data = load_dataset(tmp_path)
    for index, places in ((slice(1, 3), [1]), ([3, 1, 0], [1, 0]), (data.ids > "2", []), (0, [0])):
        part = data[index].fakes["otsu"]
        np.testing.assert_array_equal(part.scans, fakes[places])
        np.testing.assert_array_equal(part.templates, written.templates[places])
    assert [item["id"] for item in data[::-1].to_torch()] == ["2", "1"]
    assert len(data.to_torch(fakes=[])) == 4


def test_a_data_loader_batches_a_set_made_of_arrays():
    from torch.utils.data import DataLoader

    data = Dataset(PAIRS.templates, SCANS, {"negative": ~SCANS})
    [batch] = DataLoader(data[1:].to_torch(), batch_size=3)
    assert list(batch["id"]) == ["1", "2", "3"]
    np.testing.assert_array_equal(batch["template"], PAIRS.templates[1:, None])
    np.testing.assert_allclose(batch["original"], SCANS[1:, None] / 255, atol=1e-6)
    np.testing.assert_allclose(batch["fakes"]["negative"], 1 - batch["original"], atol=1e-6)


def test_one_code_and_pillows_images_make_a_data_set():
    data = Dataset(Image.fromarray(~PAIRS.templates[0]), Image.fromarray(SCANS[0]))
    np.testing.assert_array_equal(data.templates, PAIRS.templates[:1], strict=True)
    np.testing.assert_array_equal(data.originals, SCANS[:1], strict=True)


def test_codes_keep_their_ids_and_scans_when_drawn_twice():
    first = Dataset(PAIRS.templates, SCANS)
    data = Dataset(first.templates, first.genuine, {"negative": ~SCANS}, ids=range(10, 14))
    drawn = data[[2, 2, 0]]
    assert list(drawn.ids) == ["12", "12", "10"]
    np.testing.assert_array_equal(drawn.fakes["negative"].scans, ~SCANS[[2, 2, 0]])
    assert [list(data.genuine.of(ids).ids) for ids in ("12", [13, 99])] == [["12"], ["13"]]


GENUINE = Dataset(PAIRS.templates, SCANS, ids=list("abcd")).genuine


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: Dataset("templates", "originals"), "not paths"),
        (lambda: Dataset(PAIRS.templates, SCANS / 255), "originals.*uint8 or uint16.*float64"),
        (lambda: Dataset(PAIRS.templates, SCANS[:, 1:]), "whole multiple"),
        (lambda: Dataset(PAIRS.templates, SCANS, {"few": SCANS[:2]}), "few fakes.* 2 scans"),
        (lambda: Dataset(PAIRS.templates, SCANS, SCANS), "by their kind"),
        (lambda: Dataset(PAIRS.templates, SCANS, runs=["a"]), "4 templates, and 1 runs"),
        (lambda: Dataset(PAIRS.templates, SCANS, ids=list("abca")), "an id of its own"),
        (lambda: Dataset(PAIRS.templates, SCANS, repeats=GENUINE), "give the codes' ids"),
        (lambda: Dataset(PAIRS.templates[::-1], GENUINE), "other templates"),
        (lambda: Dataset(PAIRS.templates, SCANS)["1"], "by a slice"),
        (lambda: Dataset(PAIRS.templates, SCANS).to_torch("lda"), "no 'lda' fakes"),
    ],
)
def test_arrays_that_make_no_data_set(make, expected):
    with pytest.raises(CdplabError, match=expected):
        make()
