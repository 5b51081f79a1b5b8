"""Where an image shows no symbols at all, whichever code it is.

A code varies along every direction. Glare, a blot or solid ink varies along none, and a pen line,
a scratch or the paper's edge not along itself.
"""

import functools

import cv2
import numpy as np

from cdplab.images import Floats, Patterns, cell_means
from cdplab.scans.registration.texture import SAMPLES_PER_CELL

RUN_SYMBOLS = 21
PATCH_SYMBOLS = 6
DIRECTIONS = 32
STILL_SHARE = 0.03  # of the usual squared slope
RARE_SHARE = 0.03
BLACK_SHARE = 0.02  # of the range of greys: keeps the root from magnifying noise


def featureless(view: Floats) -> Patterns:
    """For each symbol, whether it touches a patch or a straight run of nearly one grey."""
    # The root brings out the faint symbols in the shadows of a dark print.
    tones = np.sqrt(view - view.min() + BLACK_SHARE * np.ptp(view))
    across, down = (cv2.Sobel(tones, cv2.CV_32F, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
    power = (across * across + down * down) / 2
    patch = np.ones((PATCH_SYMBOLS * SAMPLES_PER_CELL - 1,) * 2, np.uint8)
    # The upper quartile is the code's own, even if much of it is covered.
    least = STILL_SHARE * np.quantile(cv2.blur(power, (16, 16)), 0.75)

    def still(squared_slope: Floats, shape: cv2.typing.MatLike) -> cv2.typing.MatLike:
        mean = cv2.filter2D(squared_slope, cv2.CV_32F, shape / shape.sum())
        return cv2.dilate((mean < least).view(np.uint8), shape)

    found = still(power, patch)
    for angle in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
        slope = np.cos(angle) * across + np.sin(angle) * down
        found = cv2.bitwise_or(found, still(slope * slope, _run(angle)))
    return cell_means(cv2.dilate(found, np.ones((3, 3))), SAMPLES_PER_CELL) > 0


def out_of_range(levels: Floats, sound: Patterns) -> Patterns:
    """Symbols lighter or darker than nearly all `sound` ones, as under a scribble of any shape."""
    darkest, lightest = np.quantile(levels[sound], [RARE_SHARE, 1 - RARE_SHARE])
    return (levels < darkest) | (levels > lightest)


@functools.cache
def _run(angle: float) -> cv2.typing.MatLike:
    reach = RUN_SYMBOLS * SAMPLES_PER_CELL // 2
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    blank = np.zeros((2 * reach + 1,) * 2, np.uint8)
    return cv2.line(blank, (reach - x, reach - y), (reach + x, reach + y), 1)
