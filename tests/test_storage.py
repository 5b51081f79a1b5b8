import json

import h5py
import numpy as np
import pytest

from cdplab.errors import CdplabError
from cdplab.storage.atomic import atomic_folder, atomic_path
from cdplab.storage.image_sets import (
    ImageSet,
    pattern_pixels,
    read_image_set,
    read_shards,
    write_image_set,
)
from cdplab.storage.models import Model, read_model, write_model
from support import files_limited_to

PATTERNS = np.random.default_rng(0).random((2, 8, 8)) < 0.5


@pytest.fixture
def image_file(tmp_path):
    images = ImageSet(pattern_pixels(PATTERNS), np.array(["a", "é"]), np.array(["r", "r"]), 1, 2)
    write_image_set(tmp_path / "set.h5", images, {"identity": "abc"})
    return tmp_path / "set.h5"


def test_an_image_set_holds_ink_as_0_and_records_its_origin(image_file):
    with h5py.File(image_file) as file:
        np.testing.assert_array_equal(file["images"], np.where(PATTERNS, 0, 255))
        provenance = json.loads(file.attrs["cdplab"])["provenance"]
    assert (provenance["identity"], provenance["libraries"]["numpy"]) == ("abc", np.__version__)
    images = read_image_set(image_file)
    np.testing.assert_array_equal(images.patterns, PATTERNS)
    assert (images.codes.tolist(), images.dots_per_symbol) == (["a", "é"], 2)


@pytest.mark.parametrize("rows", [slice(None), slice(3), slice(-1, None), slice(1, 5), slice(0)])
def test_rows_are_read_across_shards(image_file, rows):
    joined = read_shards([image_file] * 3, rows)
    np.testing.assert_array_equal(joined.patterns, np.concatenate([PATTERNS] * 3)[rows])
    assert joined.codes.tolist() == (["a", "é"] * 3)[rows]


def test_a_model_keeps_arrays_of_any_layout(tmp_path):
    arrays = {"turned": np.arange(6.0).reshape(2, 3).T, "scalar": np.array(2.0)}
    write_model(tmp_path / "model", Model(arrays), {})
    np.testing.assert_equal(read_model(tmp_path / "model").arrays, arrays)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write_half():
        with atomic_path(path) as partial:
            partial.write_text("half")
            raise OSError("disk full")

    (path := tmp_path / "table.csv").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("share", [0.02, 0.3, 0.9, 0.999])
def test_a_disk_that_fills_at_any_point_is_an_error_and_leaves_no_file(tmp_path, share):
    codes = np.array([f"test-{number:06}" for number in range(2000)])
    images = ImageSet(np.ones((2000, 4, 4), np.uint8), codes, codes, 1, 1)
    write_image_set(path := tmp_path / "set.h5", images, {})
    room = int(share * path.stat().st_size)
    path.unlink()
    with files_limited_to(room), pytest.raises(OSError, match="File too large"):
        write_image_set(path, images, {})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("absent", ["A", "b", "\N{SNOWMAN}"])  # before, between and after
def test_a_code_that_a_set_lacks_never_gets_anothers_image(image_file, absent):
    images = read_image_set(image_file)
    np.testing.assert_array_equal(images.of(np.array(["é", "a"])).patterns, PATTERNS[::-1])
    with pytest.raises(CdplabError, match=f"such as {absent}"):
        images.of(np.array(["a", absent]))


def test_scans_are_averaged_by_code_and_not_by_place(image_file, tmp_path):
    write_image_set(tmp_path / "b.h5", read_image_set(image_file).of(np.array(["é", "a"])), {})
    np.testing.assert_array_equal(read_shards([[image_file, tmp_path / "b.h5"]]).patterns, PATTERNS)


def test_a_folder_keeps_nothing_of_an_earlier_or_a_killed_run(tmp_path):
    for name in ("figures", ".figures.partial", ".figures.outdated"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "old.png").touch()

    def write(name, fails=False):
        with atomic_folder(tmp_path / "figures") as folder:
            (folder / name).touch()
            if fails:
                raise OSError("No space left on device")

    write("new.png")
    with pytest.raises(OSError, match="No space"):
        write("half.png", fails=True)
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "figures", tmp_path / "figures/new.png"]
