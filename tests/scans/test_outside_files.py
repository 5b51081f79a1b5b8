"""Image files from other projects' test suites."""

import cv2
import numpy as np
import pytest

from cdplab.data.image_files import read_scan
from cdplab.errors import CdplabError
from cdplab.images import grey
from support import ROOT

FORMATS = ROOT.parent / "shared/data/formats"
HARD = FORMATS.with_name("hard-captures")
needs_formats = pytest.mark.skipif(not FORMATS.is_dir(), reason=f"{FORMATS} is absent")


@needs_formats
@pytest.mark.parametrize(
    ("pattern", "count"),
    [("image-tiff/seq-1c-16b-*", 5), ("pillow/16bit.*", 3)],
)
def test_outside_files_of_one_picture_read_alike(pattern, count):
    first, *others = (read_scan(path) for path in FORMATS.glob(pattern))
    assert len(others) == count - 1
    for other in others:
        np.testing.assert_array_equal(other, first, strict=True)


@needs_formats
@pytest.mark.parametrize(
    ("first", "second", "error"),
    [
        ("exif/Landscape_1.jpg", "exif/Landscape_6.jpg", 0.02),
        ("exif/Landscape_1.jpg", "exif/Landscape_8.jpg", 0.02),
        ("pillow/g4_orientation_1.tif", "pillow/g4_orientation_6.tif", 0.005),
        ("image-tiff/minisblack-1c-8b.tiff", "image-tiff/minisblack-1c-16b.tiff", 0.005),
        ("image-tiff/minisblack-1c-16b.tiff", "image-tiff/rgb-3c-16b.tiff", 0.005),
        ("image-tiff/minisblack-1c-8b.tiff", "image-tiff/palette-1c-8b.tiff", 0.02),
    ],
)
def test_outside_files_of_one_scene_read_nearly_alike(first, second, error):
    assert (
        np.abs(grey(read_scan(FORMATS / first)) - grey(read_scan(FORMATS / second))).mean() < error
    )


@needs_formats
def test_every_outside_file_agrees_with_opencv():
    paths = [
        path for path in FORMATS.glob("*/*") if path.suffix in (".png", ".tif", ".tiff", ".jpg")
    ]
    assert len(paths) == 37
    for path in paths:
        if "multipage" in path.name:
            with pytest.raises(CdplabError, match="several pages"):
                read_scan(path)
            continue
        flags = cv2.IMREAD_COLOR if path.suffix == ".jpg" else cv2.IMREAD_UNCHANGED
        theirs = np.atleast_3d(cv2.imdecode(np.fromfile(path, np.uint8), flags))
        levels = theirs / next(white for white in (255, 4095, 65535) if theirs.max() <= white)
        expected = (
            levels[..., :3] @ [0.114, 0.587, 0.299] if levels.shape[2] > 1 else levels[..., 0]
        )
        if levels.shape[2] == 4:
            expected = expected * levels[..., 3] + 1 - levels[..., 3]
        assert np.abs(grey(read_scan(path)) - expected).mean() < 0.002, path


@pytest.mark.skipif(not HARD.is_dir(), reason=f"{HARD} is absent")
def test_outside_files_with_more_than_the_image():
    clean, infrared = (read_scan(HARD / name) for name in ("clean.png", "rgb-and-infrared.tif"))
    np.testing.assert_array_equal(grey(infrared), grey(clean))
    with pytest.raises(CdplabError, match="raw file"):
        read_scan(HARD / "preview-first.dng")
