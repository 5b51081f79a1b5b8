"""Reading scans and templates from image files of any format, and writing scans to them."""

import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
from PIL import Image

from cdplab.data.folders import RAW, RAW_SUFFIXES
from cdplab.data.pictures import Picture, UnreadableError, bands, open_heic, open_with_pillow
from cdplab.errors import CdplabError
from cdplab.images import Patterns, Pixels
from cdplab.storage.atomic import atomic_path

LOSSLESS_SUFFIXES = (".png", ".tif", ".tiff")
MAX_PIXELS = 700_000_000  # at 2400 ppi, A4 has 557 million and US Legal 685 million
MAX_TEMPLATE_PX = 8192
OWNER_ONLY = 0o600
WHITE = 65535
WHITES = (255, 4095, WHITE)  # of 8, 12 and 16 bits


def read_scan(path: Path) -> Pixels:
    """An image as upright grey, black at 0: uint16 if the file has over 8 bits, else uint8."""
    return read_scan_and_peak(path)[0]


def read_scan_and_peak(path: Path) -> tuple[Pixels, int]:
    """Also the largest value stored, on a scale of 16 bits, from which white was judged."""
    levels, picture = _decode(Path(path))
    peak = int(levels.max())
    if levels.dtype == np.uint16:
        _fill_range(levels, white_level(peak))
    if picture.min_is_white:  # the peak was ink, and says nothing about how bright the scan is
        peak = int(np.invert(levels, out=levels).max())
    return levels, peak * (257 if levels.dtype == np.uint8 else 1)


def white_level(peak: int) -> int:
    """White in a file whose largest value is `peak`, judged by that file alone.

    No tag says reliably how many of 16 bits are in use. A scan of a code shows bare paper, so its
    brightest pixel does.
    """
    return next(white for white in WHITES if peak <= white)


def shared_white_levels(peaks: Sequence[int]) -> list[int]:
    """White in each of several 16-bit scans from one source.

    All take the deepest file's white, so that a dark scan stays darker than its neighbours. The
    exception is a file that, read with fewer bits, is about as bright as the deepest ones.
    """
    shared = white_level(max(peaks))
    usual = median(peak for peak in peaks if white_level(peak) == shared) / shared
    return [
        white if usual / 1.5 <= peak / white <= usual * 1.5 else shared
        for peak, white in zip(peaks, map(white_level, peaks), strict=True)
    ]


def _fill_range(levels: Pixels, white: int) -> None:
    """Rescales 16-bit levels in place, so that `white` becomes 65535."""
    if white == WHITE:  # the bits may be the high ones, with zeros below
        used = int(np.bitwise_or.reduce(levels, axis=None))
        white = next(top for top in (0xFF00, 0xFFF0, WHITE) if used & top == used)
    if white != WHITE:
        table = np.rint(np.arange(white + 1) * (WHITE / white)).astype(np.uint16)
        for rows in bands(levels.shape):
            levels[rows] = table[levels[rows]]


# Templates


def read_template(path: Path, longest_side: int, px_per_symbol: int | None = None) -> Patterns:
    """A two-level image as one value per symbol, True for ink: the darker level.

    `longest_side` counts symbols. An enlargement is detected, unless `px_per_symbol` gives it.
    """
    ink = _read_ink(path)
    largest = _largest_cell(ink)
    if px_per_symbol is None:
        px_per_symbol = largest if _is_code(ink[::largest, ::largest]) else 1
    elif largest % px_per_symbol:
        raise CdplabError(f"{path} is not made of squares of {px_per_symbol} pixels.")
    symbols = ink[::px_per_symbol, ::px_per_symbol].copy()
    if max(symbols.shape) > longest_side:
        raise CdplabError(
            f"{path} has {symbols.shape[1]} by {symbols.shape[0]} symbols, at {px_per_symbol} px "
            f"per symbol. A template has here at most {longest_side} a side."
        )
    return symbols


def _read_ink(path: Path) -> Patterns:
    levels, picture = _decode(Path(path), MAX_TEMPLATE_PX)
    low, high = int(levels.min()), int(levels.max())
    if low == high:
        return np.full(levels.shape, (low == 0) != picture.min_is_white)
    # JPEG leaves ripples about the two levels, which do no harm while none nears the middle.
    slack = (high - low) // 3 if picture.lossy and high - low > 127 else 0
    ink = levels <= low + slack
    if not (ink | (levels >= high - slack)).all():
        raise CdplabError(
            f"{path} has {len(np.unique(levels))} grey levels, and a template has only black and "
            "white. If it is a template and not a scan, save it without smoothing, as PNG."
        )
    return ~ink if picture.min_is_white else ink


def _largest_cell(ink: Patterns) -> int:
    """The side of the largest squares that tile the image and are each of one level."""
    new_rows = np.flatnonzero((ink[1:] != ink[:-1]).any(axis=1)) + 1
    new_columns = np.flatnonzero((ink[:, 1:] != ink[:, :-1]).any(axis=0)) + 1
    return int(np.gcd.reduce(np.concatenate([new_rows, new_columns, ink.shape])))


def _is_code(symbols: Patterns) -> bool:
    """Bars, chequers and solid patches are test targets, whose size is meant as it is."""
    return all(len({line.tobytes() for line in lines}) >= 4 for lines in (symbols, symbols.T))


# Decoding

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# What the libraries raise on a damaged file.
_DAMAGE = (
    *(OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, RuntimeError),
    *(ArithmeticError, struct.error, cv2.error),
)


def _decode(path: Path, longest_side: int | None = None) -> tuple[Pixels, Picture]:
    """Upright grey levels. With `min_is_white` they are inverted only once their range is known."""
    with _naming_the_file(path), _opened(path) as picture:
        size = f"{path} is {picture.width} by {picture.height} pixels"
        if min(picture.width, picture.height) < 1:
            raise ValueError("it has no pixels")
        if longest_side and max(picture.width, picture.height) > longest_side:
            raise CdplabError(f"{size}, and here at most {longest_side} a side are allowed.")
        if picture.width * picture.height > MAX_PIXELS:
            raise CdplabError(
                f"{size}, and the limit is {MAX_PIXELS // 10**6} million. Scan a smaller area."
            )
        return picture.levels(), picture


def pixel_count(path: Path) -> int:
    """From the header alone. A file that can't be read has none, and `read_scan` says why."""
    with suppress(CdplabError), _naming_the_file(path), _opened(path) as picture:
        return picture.width * picture.height
    return 0


def _opened(path: Path) -> AbstractContextManager[Picture]:
    """By the reader that its first bytes call for. The rarer ones are slow to import."""
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        raise UnreadableError("the file is empty")
    if path.suffix.lower() in RAW_SUFFIXES:  # many begin as a TIFF or a JPEG of their preview
        raise UnreadableError(RAW)
    if start.startswith(_TIFF_STARTS):
        from cdplab.data.tiff import open_tiff

        return open_tiff(path)
    if start.lstrip().startswith(b"%PDF"):
        from cdplab.data.pdf import open_pdf

        return open_pdf(path)
    if start[4:8] == b"ftyp" and start[8:12] in _HEIC_BRANDS and b"avif" not in start:
        return open_heic(path)
    return open_with_pillow(path)


@contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        cause = str(error)
    except MemoryError:
        cause = "there is not enough memory for it"
    except _DAMAGE as error:
        detail = str(error).strip().rstrip(".")
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({detail})"
    else:
        return
    raise CdplabError(f"{path} can't be read as an image: {cause}.")


# Writing


def write_scan(path: Path, pixels: Pixels, *, secret: bool = False) -> None:
    check_scan_path(path)
    kind = "PNG" if path.suffix.lower() == ".png" else "TIFF"
    write_file(path, encoded(Image.fromarray(pixels), kind), secret=secret)


def check_scan_path(path: Path) -> None:
    if path.suffix.lower() not in LOSSLESS_SUFFIXES:
        raise CdplabError(f"{path}: a scan is saved losslessly, as {', '.join(LOSSLESS_SUFFIXES)}.")


def encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    """Given a file, Pillow can take the short write of a full disk for a whole one."""
    buffer = io.BytesIO()
    # Noise has no repeats to search for. Runs alone make a PNG as small, 3 times as fast.
    image.save(buffer, kind, compress_type=zlib.Z_RLE, **options)
    return buffer.getvalue()


def write_file(path: Path, content: bytes, *, secret: bool = False) -> None:
    """Whole or not at all. Only its owner can ever have read a `secret` one."""
    with atomic_path(path) as partial:
        if secret:
            partial.touch(OWNER_ONLY, exist_ok=False)
        partial.write_bytes(content)
