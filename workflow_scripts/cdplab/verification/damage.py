"""The hidden part of a capture: where it is, what hid it, and the capture without it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cdplab.images import Floats, Patterns, cell_means, enlarge, grey
from cdplab.scans.registration.views import blur
from cdplab.verification.captures import RIM_SYMBOLS, Capture, as_pixels, without_rim

# Chances of being hidden: a part needs one sure symbol, and then takes in the likely ones around.
SURE, LIKELY = 0.7, 0.3
# A dark line shows only where it crosses paper, so its chances are averaged along it.
LINE_SYMBOLS, LINE_ANGLES, SURE_ON_A_LINE = 25, 24, 0.3
REACH_SYMBOLS = 4
MOST_REACH = 0.45
FILTER_SIDE = 5


@dataclass(frozen=True)
class Damage:
    hidden: Patterns
    """Of the inner symbols."""
    words: str = ""
    """What it looks like and where it is, as a clause."""

    @classmethod
    def none(cls, capture: Capture) -> Self:
        return cls(np.zeros_like(capture.inner_template))

    @classmethod
    def outline(cls, chances: Floats, capture: Capture) -> Self:
        """From each symbol's chance of being hidden."""
        along = np.max([cv2.filter2D(chances, -1, line, borderType=0) for line in _lines()], axis=0)
        lined = along > SURE_ON_A_LINE
        _, parts = cv2.connectedComponents((lined | (chances > LIKELY)).astype(np.uint8))
        hidden = np.isin(parts, parts[lined | (chances > SURE)])
        if not hidden.any() or hidden.all():
            return cls(hidden, "the whole code is covered" * bool(hidden.any()))
        return cls(_grown(hidden, 1), describe(hidden, capture))

    @cached_property
    def reach(self) -> float:
        """The share of the code in or near the damage. Many specks reach further than one blot.

        That is what stops a forger who covers his doubtful symbols one by one.
        """
        return float(_grown(self.hidden, REACH_SYMBOLS - 1).mean())

    @property
    def is_extensive(self) -> bool:
        """Whether too little is left to judge by."""
        return self.reach > MOST_REACH

    def mend(self, capture: Capture) -> Capture:
        """Paints in what the intact part predicts, so that the damage sways nothing around it."""
        if not self.hidden.any() or self.is_extensive:
            return capture
        k, (rows, columns) = capture.px_per_symbol, capture.template.shape
        hidden = np.pad(self.hidden, RIM_SYMBOLS, "edge")
        padded = np.pad(capture.template, FILTER_SIDE // 2)
        around = sliding_window_view(padded, (FILTER_SIDE, FILTER_SIDE)).reshape(rows * columns, -1)
        terms = np.column_stack([around, np.ones(len(around))]).astype(np.float32)
        image = grey(capture.pixels)
        cells = image.reshape(rows, k, columns, k).swapaxes(1, 2).reshape(rows * columns, k * k)
        known, seen = terms[~hidden.ravel()], cells[~hidden.ravel()]
        weights = np.linalg.lstsq(known.T @ known, known.T @ seen)[0]
        painted = (terms @ weights).reshape(rows, columns, k, k).swapaxes(1, 2).reshape(image.shape)
        painted = blur(painted.clip(seen.min(), seen.max()), k / 6)
        return replace(capture, pixels=as_pixels(np.where(enlarge(hidden, k), painted, image)))


def describe(hidden: Patterns, capture: Capture) -> str:
    """Names the likely cause and the place of the largest part."""
    means = without_rim(cell_means(grey(capture.pixels), capture.px_per_symbol))
    _, parts, sizes, centres = cv2.connectedComponentsWithStats(_grown(hidden, 2).astype(np.uint8))
    largest = 1 + int(sizes[1:, cv2.CC_STAT_AREA].argmax())
    lighter = means[hidden & (parts == largest)].mean() > means.mean()
    cause = "glare, a scratch or a light mark" if lighter else "a pen line, dirt or a dark mark"
    column, row = np.rint(centres[largest] + RIM_SYMBOLS).astype(int)
    elsewhere = ", and elsewhere" * (len(sizes) > 2)
    return f"it is damaged by {cause} around row {row}, column {column}{elsewhere}"


def _grown(mask: Patterns, symbols: int) -> Patterns:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * symbols + 1,) * 2)
    return cv2.dilate(mask.astype(np.uint8), disc) > 0


@cache
def _lines() -> list[Floats]:
    y, x = np.indices((LINE_SYMBOLS, LINE_SYMBOLS)) - LINE_SYMBOLS // 2
    turns = [(x + 1j * y) * np.exp(1j * np.pi * n / LINE_ANGLES) for n in range(LINE_ANGLES)]
    lines = [(1 - np.abs(z.imag)).clip(0) * (np.abs(z.real) < LINE_SYMBOLS / 2) for z in turns]
    return [(line / line.sum()).astype(np.float32) for line in lines]
