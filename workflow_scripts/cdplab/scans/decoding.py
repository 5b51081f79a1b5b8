"""Decoding an image file to upright grey levels, whatever its format.

Pillow reads every header and most pixels. OpenCV reads 16-bit colour, which Pillow cuts to 8 bits,
and large colour images, which Pillow would hold at 4 bytes a pixel.
"""

import os
import struct
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import II, MM, TiffImageFile

from cdplab.errors import CdplabError
from cdplab.images import Pixels

MAX_PIXELS = 700_000_000  # at 2400 ppi, A4 has 557 million and US Legal 685 million
LARGE_PIXELS = 50_000_000
BAND_PIXELS = 2**20

_FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "GIF", "PPM", "WEBP")
_LUMA = np.array([0.299, 0.587, 0.114])
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, KeyError, IndexError)
_PILLOW_LIMIT = threading.Lock()
Tag = ExifTags.Base

# TIFFs that Pillow doesn't list: big-endian 16-bit min-is-white, and 16-bit grey with alpha,
# whose four bytes a pixel pass through as RGBA. The key is byte order, photometric
# interpretation, sample format, fill order, bits and extra samples.
_MORE_TIFFS = {
    (MM, 0, (1,), 1, (16,), ()): ("I;16B", "I;16B"),
    (II, 1, (1,), 1, (16, 16), (2,)): ("RGBA", "RGBA"),
    (MM, 1, (1,), 1, (16, 16), (2,)): ("RGBA", "RGBA"),
}


@dataclass(frozen=True)
class Decoded:
    levels: Pixels
    min_is_white: bool
    """The levels are still to be inverted, which has to wait until their range is known."""
    lossy: bool


def decode(path: Path, longest_side: int | None = None) -> Decoded:
    try:
        # Given a name and not a handle, Pillow maps the file, and scrambles a turned TIFF.
        with _pillow_for_scans(), path.open("rb") as file, Image.open(file, "r", _FORMATS) as image:
            _check_header(path, image, longest_side)
            tags = image.tag_v2 if isinstance(image, TiffImageFile) else {}
            # Pillow inverts up to 8 bits by itself.
            inverted = tags.get(Tag.PhotometricInterpretation) == 0 and image.mode[0] in "IF"
            return Decoded(_levels(path, image), inverted, image.format in ("JPEG", "MPO", "WEBP"))
    except UnidentifiedImageError:
        cause = _why_unknown(path)
    except MemoryError:
        cause = "there is not enough memory for it"
    except (*_DAMAGE, struct.error, cv2.error) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
    raise CdplabError(f"{path} can't be read as an image: {cause}.")


def pixel_count(path: Path) -> int:
    """From the header alone. A file that can't be read has none, and `decode` says why."""
    with (
        suppress(*_DAMAGE, struct.error),
        _pillow_for_scans(),
        Image.open(path, "r", _FORMATS) as image,
    ):
        return image.width * image.height
    return 0


def _why_unknown(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(12)
    for sign, kind in ((b"%PDF", "PDF"), (b"ftyphei", "HEIC"), (b"ftypmif1", "HEIC")):
        if sign in start:
            return f"it is a {kind} file. Export it as PNG or TIFF"
    if not start:
        return "the file is empty"
    return "it is damaged, or is not a common kind of PNG, TIFF, JPEG or BMP"


def bands(shape: tuple[int, ...]) -> Iterator[slice]:
    """Runs of rows, so that the temporary arrays of a whole sheet stay small."""
    rows = max(1, BAND_PIXELS // shape[1])
    return (slice(top, min(top + rows, shape[0])) for top in range(0, shape[0], rows))


@contextmanager
def _pillow_for_scans() -> Iterator[None]:
    """Pillow's own limit is a sixth of a sheet. It is global, so it is lifted only for a while."""
    with _PILLOW_LIMIT, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # about metadata that we don't use
        limit, kinds = Image.MAX_IMAGE_PIXELS, TiffImagePlugin.OPEN_INFO
        Image.MAX_IMAGE_PIXELS, TiffImagePlugin.OPEN_INFO = None, {**kinds, **_MORE_TIFFS}
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS, TiffImagePlugin.OPEN_INFO = limit, kinds


def _check_header(path: Path, image: ImageFile, longest_side: int | None) -> None:
    size = f"{path} is {image.width} by {image.height} pixels"
    if longest_side and max(image.size) > longest_side:
        raise CdplabError(f"{size}, and here at most {longest_side} a side are allowed.")
    if image.width * image.height > MAX_PIXELS:
        raise CdplabError(
            f"{size}, and the limit is {MAX_PIXELS // 10**6} million. Scan a smaller area."
        )
    if _has_other_pages(path, image):
        raise CdplabError(
            f"{path} has several pages, so it is unclear which to use. Save each as its own file."
        )
    if isinstance(image, TiffImageFile):
        tags = image.tag_v2
        starts = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets, ())
        lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts, ())
        if max(map(sum, zip(starts, lengths, strict=False)), default=0) > path.stat().st_size:
            raise EOFError("its pixels run past the end of the file")


def _has_other_pages(path: Path, image: ImageFile) -> bool:
    """A TIFF's previews don't count, nor the depth and gain maps that phones add to a JPEG."""
    if not isinstance(image, TiffImageFile):
        return image.format != "MPO" and getattr(image, "is_animated", False)
    if not image.is_animated:
        return False
    # Seeking leaves one page's mode and palette on the next, so it is done on another handle.
    with TiffImageFile(path) as pages:
        for page in range(1, pages.n_frames):
            pages.seek(page)
            if not pages.tag_v2.get(Tag.NewSubfileType, 0) & 1:
                return True
    return False


def _levels(path: Path, image: ImageFile) -> Pixels:
    tiff = isinstance(image, TiffImageFile)
    tags = image.tag_v2 if isinstance(image, TiffImageFile) else {}
    deep = 16 in tags.get(Tag.BitsPerSample, ()) if tiff else ";16B" in str(image.tile[:1])
    # In a compressed 8-bit TIFF, OpenCV passes over strips that don't decode.
    checked = tags.get(Tag.Compression, 1) == 1 if tiff else image.format in ("PNG", "BMP")
    large = image.width * image.height > LARGE_PIXELS and checked

    if deep and tags.get(Tag.PlanarConfiguration) == 2 and tags.get(Tag.SamplesPerPixel, 1) > 1:
        raise CdplabError(  # both libraries return noise for it, and no error
            f"{path} keeps its 16-bit channels in separate planes. Save it as grey, or with "
            "interleaved channels."
        )
    if deep and tags.get(Tag.SamplesPerPixel) == 2:
        swapped = image.tile[0][0] == "raw" and getattr(tags, "prefix", II) == MM
        return _in_bands(image, lambda band: _grey(np.array(band).view(">u2" if swapped else "u2")))
    if (deep and image.mode in ("RGB", "RGBA", "LA")) or (large and image.mode == "RGB"):
        levels = _through_opencv(path, image)
    elif image.mode in ("I", "F"):
        levels = _from_numbers(path, np.asarray(image))
    else:
        image.draft("L", None)  # a JPEG's brightness, without decoding its colours
        levels = _in_bands(image, _grey_of_band)
    # Both libraries turn a TIFF as they decode it.
    return levels if tiff else _upright(levels, _orientation(image))


def _in_bands(image: Image.Image, to_grey: Callable[[Image.Image], Pixels]) -> Pixels:
    image.load()
    shape = image.height, image.width
    levels = np.empty(shape, to_grey(image.crop((0, 0, 1, 1))).dtype)
    for rows in bands(shape):
        levels[rows] = to_grey(image.crop((0, rows.start, image.width, rows.stop)))
    return levels


def _grey_of_band(band: Image.Image) -> Pixels:
    if band.mode.startswith("I;16"):  # `convert` would clip it to 8 bits
        levels = np.array(band, np.uint16)
        if "transparency" in band.info:
            levels[levels == band.info["transparency"]] = 65535
        return levels
    if band.has_transparency_data:
        return _grey(np.asarray(band.convert("RGBA")))
    return np.asarray(band.getchannel("L") if band.mode == "LAB" else band.convert("L"))


def _grey(samples: NDArray[Any]) -> Pixels:
    """Grey or RGB samples, each with or without alpha. What is transparent shows the paper."""
    channels, white = samples.shape[-1], np.iinfo(samples.dtype).max
    levels = samples[..., :3] @ _LUMA if channels > 2 else samples[..., 0].astype(float)
    if channels in (2, 4):
        levels = white - (white - levels) * (samples[..., -1] / white)
    return np.rint(levels).astype(f"u{samples.itemsize}")


def _through_opencv(path: Path, image: ImageFile) -> Pixels:
    straight_to_grey = image.width * image.height > LARGE_PIXELS and image.mode == "RGB"
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    flags = flags if straight_to_grey else cv2.IMREAD_UNCHANGED
    # `imread` streams the file, but fails on a name that isn't UTF-8 and on a turned TIFF.
    turned = isinstance(image, TiffImageFile) and image.tag_v2.get(Tag.Orientation, 1) > 4
    if turned or not (str(path).isascii() or (os.name == "posix" and str(path).isprintable())):
        samples = cv2.imdecode(np.memmap(path, mode="r"), flags)
    else:
        samples = cv2.imread(str(path), flags)
    if samples is None:
        raise ValueError("its pixels don't decode")
    if samples.ndim == 2:
        return np.asarray(samples)
    levels = np.empty(samples.shape[:2], samples.dtype)
    for rows in bands(levels.shape):
        levels[rows] = _grey(samples[rows][..., [2, 1, 0, 3][: samples.shape[-1]]])  # from BGRA
    return levels


def _from_numbers(path: Path, numbers: NDArray[Any]) -> Pixels:
    """Floating-point or 32-bit samples, which have no white of their own."""
    low, high = numbers.min(), numbers.max()
    if low >= 0 and high <= 1:
        return np.rint(numbers * 65535).astype(np.uint16)
    if low >= 0 and high <= 65535 and not (numbers % 1).any():
        return numbers.astype(np.uint16)
    raise CdplabError(
        f"{path} has values from {low:g} to {high:g}, so it is unclear which is white. Save it "
        "with 8 or 16 bits, or with values from 0 to 1."
    )


def _orientation(image: ImageFile) -> int:
    try:
        # Not a PNG's own method, which would decode the pixels again to look behind them.
        return Image.Image.getexif(image).get(Tag.Orientation, 1)
    except (*_DAMAGE, struct.error):  # viewers show such a file as it is stored
        return 1


def _upright(levels: Pixels, orientation: int) -> Pixels:
    if orientation in (5, 6, 7, 8):
        levels = levels.T
    if orientation in (2, 3, 6, 7):
        levels = levels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        levels = levels[::-1]
    return np.ascontiguousarray(levels)
