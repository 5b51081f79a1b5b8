"""Opening an image file as a `Picture`, and the steps from its samples to upright grey levels.

The usual formats and HEIC are opened here, and TIFF and PDF in modules of their own.
"""

import os
import struct
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from cdplab.images import Pixels

LARGE_PIXELS = 50_000_000
BAND_PIXELS = 2**20
SEVERAL_PAGES = "it has several pages, so it is unclear which to use. Save each as its own file"

_LOSSLESS = ("PNG", "BMP", "GIF", "PPM")
_FORMATS = (*_LOSSLESS, "JPEG", "WEBP", "AVIF", "JPEG2000")
_PILLOW_LIMIT = threading.Lock()


class UnreadableError(Exception):
    """Its message is the cause, as a clause that follows the file's name."""


@dataclass(frozen=True)
class Picture:
    """The image in an open file, of which only the header has been read."""

    width: int
    height: int
    levels: Callable[[], Pixels]
    """Decodes it."""
    lossy: bool
    min_is_white: bool = False


@contextmanager
def open_heic(path: Path) -> Iterator[Picture]:
    """A phone's photo, without its thumbnails and its depth and gain maps. libheif turns it."""
    from pillow_heif import open_heif

    file = open_heif(path, convert_hdr_to_8bit=False)
    width, height = file.size

    def levels() -> Pixels:
        samples = np.atleast_3d(np.asarray(file))
        premultiplied = file.premultiplied_alpha
        return in_bands(
            samples.shape, lambda rows: grey_of(samples[rows], premultiplied=premultiplied)
        )

    yield Picture(width, height, levels, lossy=True)


@contextmanager
def open_with_pillow(path: Path) -> Iterator[Picture]:
    """PNG, JPEG, WebP and the other usual formats."""
    try:
        with _pillow_for_scans(), Image.open(path, "r", _FORMATS) as image:
            # The further frames of a phone's JPEG are depth and gain maps.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise UnreadableError(SEVERAL_PAGES)
            levels = partial(_levels, path, image)
            yield Picture(image.width, image.height, levels, image.format not in _LOSSLESS)
    except UnidentifiedImageError:
        raise UnreadableError(
            "it is damaged, or it is not PNG, TIFF, JPEG, BMP, WebP, HEIC, AVIF or PDF. Export it "
            "as PNG or TIFF"
        ) from None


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
    """Pillow would cut 16-bit colour to 8 bits, and hold large colour images at 4 bytes a pixel."""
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


# From samples to grey levels, for every format


def bands(shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of rows, so that the temporary arrays of a whole sheet stay small."""
    rows = max(1, BAND_PIXELS // shape[1])
    return (slice(top, min(top + rows, shape[0])) for top in range(0, shape[0], rows))


def in_bands(shape: tuple[int, ...], band: Callable[[slice], Pixels]) -> Pixels:
    levels = np.empty(shape[:2], band(slice(0, 1)).dtype)
    for rows in bands(shape):
        levels[rows] = band(rows)
    return levels


def grey_of(samples: NDArray[Any], *, premultiplied: bool = False) -> Pixels:
    """Grey or RGB samples, each with or without alpha. What is transparent shows the paper."""
    channels, white = samples.shape[-1], np.iinfo(samples.dtype).max
    levels = cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY) if channels > 2 else samples[..., 0]
    if channels in (2, 4):
        alpha = samples[..., -1] / white
        levels = (levels if premultiplied else levels * alpha) + white * (1 - alpha)
        levels = np.rint(levels).clip(max=white)
    return np.asarray(levels, samples.dtype)


def from_numbers(numbers: NDArray[Any]) -> Pixels:
    """Floating-point, signed or 32-bit samples, which have no white of their own."""
    low, high = numbers.min(), numbers.max()
    if low >= 0 and high <= 1:
        return np.rint(numbers * np.float32(65535)).astype(np.uint16)
    if low >= 0 and high <= 65535 and not (numbers % 1).any():
        return numbers.astype(np.uint16)
    raise UnreadableError(
        f"it has values from {low:g} to {high:g}, so it is unclear which is white. Save it with 8 "
        "or 16 bits, or with values from 0 to 1"
    )


def upright(levels: Pixels, orientation: int) -> Pixels:
    """`orientation` is numbered as in TIFF and EXIF."""
    if orientation in (5, 6, 7, 8):
        levels = levels.T
    if orientation in (2, 3, 6, 7):
        levels = levels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        levels = levels[::-1]
    return np.ascontiguousarray(levels)
