"""Reading scans and templates from image files, and writing scans to them."""

import io
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cdplab.data.bit_depth import fill_range, white_level
from cdplab.data.decoding import decode
from cdplab.errors import CdplabError
from cdplab.images import Patterns, Pixels
from cdplab.storage.atomic import atomic_path

LOSSLESS_SUFFIXES = (".png", ".tif", ".tiff")
MAX_TEMPLATE_PX = 8192
OWNER_ONLY = 0o600


def read_scan(path: Path) -> Pixels:
    """An image as upright grey, black at 0: uint16 if the file has over 8 bits, else uint8."""
    return read_scan_and_peak(path)[0]


def read_scan_and_peak(path: Path) -> tuple[Pixels, int]:
    """Also the largest value stored, on a scale of 16 bits, from which white was judged."""
    decoded = decode(Path(path))
    levels, peak = decoded.levels, int(decoded.levels.max())
    if levels.dtype == np.uint16:
        fill_range(levels, white_level(peak))
    if decoded.min_is_white:  # the peak was ink, and says nothing about how bright the scan is
        peak = int(np.invert(levels, out=levels).max())
    return levels, peak * (257 if levels.dtype == np.uint8 else 1)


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
    decoded = decode(Path(path), MAX_TEMPLATE_PX)
    levels = decoded.levels
    low, high = int(levels.min()), int(levels.max())
    if low == high:
        return np.full(levels.shape, (low == 0) != decoded.min_is_white)
    # JPEG leaves ripples about the two levels, which do no harm while none nears the middle.
    slack = (high - low) // 3 if decoded.lossy and high - low > 127 else 0
    ink = levels <= low + slack
    if not (ink | (levels >= high - slack)).all():
        raise CdplabError(
            f"{path} has {len(np.unique(levels))} grey levels, and a template has only black and "
            "white. If it is a template and not a scan, save it without smoothing, as PNG."
        )
    return ~ink if decoded.min_is_white else ink


def _largest_cell(ink: Patterns) -> int:
    """The side of the largest squares that tile the image and are each of one level."""
    new_rows = np.flatnonzero((ink[1:] != ink[:-1]).any(axis=1)) + 1
    new_columns = np.flatnonzero((ink[:, 1:] != ink[:, :-1]).any(axis=0)) + 1
    return int(np.gcd.reduce(np.concatenate([new_rows, new_columns, ink.shape])))


def _is_code(symbols: Patterns) -> bool:
    """Bars, chequers and solid patches are test targets, whose size is meant as it is."""
    return all(len({line.tobytes() for line in lines}) >= 4 for lines in (symbols, symbols.T))


def check_scan_path(path: Path) -> None:
    if path.suffix.lower() not in LOSSLESS_SUFFIXES:
        raise CdplabError(f"{path}: a scan is saved losslessly, as {', '.join(LOSSLESS_SUFFIXES)}.")


def write_scan(path: Path, pixels: Pixels, *, secret: bool = False) -> None:
    check_scan_path(path)
    kind = "PNG" if path.suffix.lower() == ".png" else "TIFF"
    write_file(path, encoded(Image.fromarray(pixels), kind), secret=secret)


def encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    """Given a file, Pillow can take the short write of a full disk for a whole one."""
    buffer = io.BytesIO()
    # Noise has no repeats worth searching for. Runs alone make a PNG as small, 3 times as fast.
    image.save(buffer, kind, compress_type=zlib.Z_RLE, **options)
    return buffer.getvalue()


def write_file(path: Path, content: bytes, *, secret: bool = False) -> None:
    """Whole or not at all. Only its owner can ever have read a `secret` one."""
    with atomic_path(path) as partial:
        if secret:
            partial.touch(OWNER_ONLY, exist_ok=False)
        partial.write_bytes(content)
