"""What every reader gives, and the steps from a file's samples to upright grey levels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cdplab.images import Pixels

BAND_PIXELS = 2**20
SEVERAL_PAGES = "it has several pages, so it is unclear which to use. Save each as its own file"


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
