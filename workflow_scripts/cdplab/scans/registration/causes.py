"""Faults of a whole capture, which would otherwise be taken for damage or for another code."""

import cv2
import numpy as np

from cdplab.images import Floats, Patterns, Pixels
from cdplab.scans.registration.texture import local_mean

REACH_SYMBOLS = 3
BLURRED_SHARE = 0.45  # of a symbol's mark, left two symbols away
SMOOTH_RATIO = 3.3  # 1 for sharp symbols, and 4 for none
COMB_PATCH_PX = 192
COMB_REACH_PX = 24
COMB_LIKENESS = 0.7
COMB_GAIN = 0.05  # what a shift of about a third of a symbol costs in likeness


def point_spread(template: Patterns, levels: Floats) -> Floats:
    """The mean mark that a symbol leaves on the levels around its place, which is the centre."""
    wanted = np.where(template, template.mean() - 1, template.mean()).astype(np.float32)
    inner = slice(REACH_SYMBOLS, -REACH_SYMBOLS)
    seen = (levels[inner, inner] - local_mean(levels[inner, inner], 15)).astype(np.float32)
    return np.asarray(cv2.matchTemplate(wanted, seen, cv2.TM_CCORR), np.float32)[::-1, ::-1]


def is_echo(spread: Floats) -> bool:
    """Whether the symbols lie beside the placement: sharpening gives a negative a light halo."""
    return bool(-spread.min() > spread[REACH_SYMBOLS, REACH_SYMBOLS])


def is_blurred(spread: Floats) -> bool:
    """Whether symbols run into their second neighbours, on both sides along some direction."""
    near = spread[REACH_SYMBOLS - 2 : REACH_SYMBOLS + 3, REACH_SYMBOLS - 2 : REACH_SYMBOLS + 3]
    both_sides = np.minimum(near, near[::-1, ::-1])
    both_sides[1:-1, 1:-1] = 0
    return bool(both_sides.max() > BLURRED_SHARE * near[2, 2])


def is_smooth(levels: Floats) -> bool:
    """A blur told without an exact placement: greys change steadily from symbol to symbol."""
    down, across = (n // 8 for n in levels.shape)
    middle = levels[down:-down, across:-across]
    return any(
        np.var(each[2:] - each[:-2]) > SMOOTH_RATIO * np.var(each[1:] - each[:-1])
        for each in (middle, middle.T)
    )


def shifted_lines(image: Pixels, centre: Floats) -> str | None:
    """Whether every other "column" or "row" is displaced along itself, around (x, y) `centre`."""
    left, top = (centre - COMB_PATCH_PX / 2).clip(0).astype(int)
    patch = image[top : top + COMB_PATCH_PX, left : left + COMB_PATCH_PX].astype(np.float32)
    return "column" if _is_combed(patch) else "row" if _is_combed(patch.T) else None


def _is_combed(patch: Floats) -> bool:
    """Whether odd columns are far more like their two neighbours once moved up or down."""
    reach = min(COMB_REACH_PX, len(patch) // 4)
    if min(patch.shape) < COMB_REACH_PX:
        return False
    odd, between = patch[reach:-reach, 1:-1:2], (patch[:, :-2:2] + patch[:, 2::2]) / 2
    likeness = cv2.matchTemplate(between, odd, cv2.TM_CCOEFF_NORMED).ravel()
    return bool(likeness.max() > max(COMB_LIKENESS, likeness[reach] + COMB_GAIN))
