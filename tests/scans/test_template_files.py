"""Reading a two-level image as symbols."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from cdplab.data.image_files import read_template
from cdplab.errors import CdplabError
from cdplab.images import enlarge

EIGHT = np.random.default_rng(0).integers(20, 230, (37, 50), np.uint8)
INK = np.random.default_rng(2).random((24, 30)) < 0.5
PAPER = ~INK * np.uint8(255)


@pytest.mark.parametrize("factor", [1, 2, 3, 7])
@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("a.png", ~INK),
        ("a.tif", ~INK),
        ("a.bmp", PAPER),
        ("a.jpg", PAPER),
        ("a.png", PAPER // 255),
        ("a.tif", np.uint16(~INK)),
        ("a.png", ~INK * np.uint16(65535)),
        ("a.tif", np.float32(PAPER)),
    ],
)
def test_templates(name, levels, factor, tmp_path):
    Image.fromarray(enlarge(levels, factor)).save(tmp_path / name)
    np.testing.assert_array_equal(read_template(tmp_path / name, 30), INK, strict=True)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint16])
def test_a_min_is_white_template(dtype, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", INK.astype(dtype), photometric="miniswhite")
    np.testing.assert_array_equal(read_template(tmp_path / "a.tif", 30), INK)


@pytest.mark.parametrize(
    "ink",
    [np.ones((4, 4)), np.zeros((4, 4)), np.indices((9, 9)).sum(0) % 2, np.tile(INK[0], (9, 1))],
)
def test_a_test_target_keeps_its_size(ink, tmp_path):
    target = enlarge(ink.astype(bool), 4)
    Image.fromarray(~target).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_template(tmp_path / "a.png", 200), target)
    np.testing.assert_array_equal(read_template(tmp_path / "a.png", 200, px_per_symbol=4), ink)


@pytest.mark.parametrize(
    ("name", "levels", "expected"),
    [
        ("a.png", EIGHT, "grey levels"),
        ("a.jpg", EIGHT, "grey levels"),
        ("a.png", np.tile(PAPER, 2), "60 by 24 symbols.*at most 59"),
        ("a.png", np.zeros((2, 9000), bool), "at most 8192"),
        ("a.png", cv2.resize(PAPER[:8, :12], (54, 36), interpolation=cv2.INTER_NEAREST), None),
    ],
)
def test_what_is_no_template_is_refused(name, levels, expected, tmp_path):
    Image.fromarray(levels).save(tmp_path / name)
    with pytest.raises(CdplabError, match=expected or "not made of squares of 4"):
        read_template(tmp_path / name, 59, None if expected else 4)
