"""Finding how many of a 16-bit file's bits are in use, and spreading them over the whole range.

No tag says so reliably. A scan of a code shows bare paper, so its brightest pixel does.
"""

from collections.abc import Sequence
from statistics import median

import numpy as np

from cdplab.data.readers.picture import bands
from cdplab.images import Pixels

WHITE = 65535
WHITES = (255, 4095, WHITE)  # of 8, 12 and 16 bits


def white_level(peak: int) -> int:
    """White in a file whose largest value is `peak`, judged by that file alone."""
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


def fill_range(levels: Pixels, white: int) -> None:
    """Rescales 16-bit levels in place, so that `white` becomes 65535."""
    if white == WHITE:  # the bits may be the high ones, with zeros below
        used = int(np.bitwise_or.reduce(levels, axis=None))
        white = next(top for top in (0xFF00, 0xFFF0, WHITE) if used & top == used)
    if white != WHITE:
        table = np.rint(np.arange(white + 1) * (WHITE / white)).astype(np.uint16)
        for rows in bands(levels.shape):
            levels[rows] = table[levels[rows]]
