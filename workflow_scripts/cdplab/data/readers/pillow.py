"""PNG, JPEG, WebP and the other formats that Pillow reads.

OpenCV decodes 16-bit colour, which Pillow cuts to 8 bits, and large colour images, which Pillow
would hold at 4 bytes a pixel.
"""

import os
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from cdplab.data.file_kinds import UNKNOWN
from cdplab.data.readers.picture import (
    SEVERAL_PAGES,
    Picture,
    UnreadableError,
    from_numbers,
    grey_of,
    in_bands,
    upright,
)
from cdplab.images import Pixels

LARGE_PIXELS = 50_000_000

_LOSSLESS = ("PNG", "BMP", "GIF", "PPM")
_FORMATS = (*_LOSSLESS, "JPEG", "WEBP", "AVIF", "JPEG2000")
_PILLOW_LIMIT = threading.Lock()


@contextmanager
def opened(path: Path) -> Iterator[Picture]:
    try:
        with _pillow_for_scans(), Image.open(path, "r", _FORMATS) as image:
            # The further frames of a phone's JPEG are depth and gain maps.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise UnreadableError(SEVERAL_PAGES)
            levels = partial(_levels, path, image)
            yield Picture(image.width, image.height, levels, image.format not in _LOSSLESS)
    except UnidentifiedImageError:
        raise UnreadableError(f"it is damaged, or {UNKNOWN}") from None


@contextmanager
def _pillow_for_scans() -> Iterator[None]:
    """Pillow's own limit is a sixth of a sheet. It is global, so it is lifted only for a while."""
    with _PILLOW_LIMIT, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # about metadata that we don't use
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _levels(path: Path, image: ImageFile) -> Pixels:
    large = image.width * image.height > LARGE_PIXELS and image.mode == "RGB"
    if _is_deep_colour(image) or (large and image.format in ("PNG", "BMP")):
        levels = _through_opencv(path, straight_to_grey=large)
    elif image.mode in ("I", "F"):
        levels = from_numbers(np.asarray(image))
    else:
        image.draft("L", None)  # a JPEG's brightness, without decoding its colours
        image.load()
        levels = in_bands((image.height, image.width), partial(_grey_of_band, image))
    return upright(levels, _orientation(image))


def _is_deep_colour(image: ImageFile) -> bool:
    if image.mode not in ("RGB", "RGBA", "LA") or image.format not in ("PNG", "PPM"):
        return False
    stored = image.tile[0].args  # a raw mode, and for a PPM not of 8 bits its largest value too
    return stored[-1] > 255 if isinstance(stored, tuple) else ";16B" in str(stored)


def _grey_of_band(image: Image.Image, rows: slice) -> Pixels:
    band = image.crop((0, rows.start, image.width, rows.stop))
    if band.mode.startswith("I;16"):  # `convert` would clip it to 8 bits
        levels = np.array(band, np.uint16)
        if "transparency" in band.info:
            levels[levels == band.info["transparency"]] = 65535
        return levels
    if band.has_transparency_data:
        return grey_of(np.asarray(band.convert("RGBA")))
    return np.asarray(band.convert("L"))


def _through_opencv(path: Path, straight_to_grey: bool) -> Pixels:
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    flags = flags if straight_to_grey else cv2.IMREAD_UNCHANGED
    # `imread` streams the file, but fails on a name that isn't UTF-8.
    if str(path).isascii() or (os.name == "posix" and str(path).isprintable()):
        samples = cv2.imread(str(path), flags)
    else:
        samples = cv2.imdecode(np.memmap(path, mode="r"), flags)
    if samples is None:
        raise ValueError("its pixels don't decode")
    if samples.ndim == 2:
        return np.asarray(samples)
    from_bgra = [2, 1, 0, 3][: samples.shape[-1]]
    return in_bands(samples.shape, lambda rows: grey_of(samples[rows][..., from_bgra]))


def _orientation(image: ImageFile) -> int:
    try:
        # Not a PNG's own method, which would decode the pixels again to look behind them.
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except (OSError, ValueError, SyntaxError, TypeError, LookupError, struct.error):
        return 1  # viewers show such a file as it is stored
