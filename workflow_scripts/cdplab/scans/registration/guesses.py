"""Rough placements: how well an outline holds the code, in each of its eight orientations."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from cdplab.images import Floats, Patterns
from cdplab.scans.registration.placement import Placement
from cdplab.scans.registration.sampling import Pyramid
from cdplab.scans.registration.texture import coarse_texture, grid_for, ideal_view

GUESS_CELLS = 20


@dataclass(frozen=True)
class Guess:
    """A placement that should be right to within a cell, if a side has `cells` of them."""

    placement: Placement
    cells: float
    correlation: float = 0.0
    outline: Floats = field(default_factory=lambda: np.zeros((4, 2)))


def thumbnail(template: Patterns, cells: int = GUESS_CELLS) -> Floats:
    return coarse_texture(ideal_view(template, grid_for(template.shape, cells)))


def middle(view: Floats) -> Floats:
    """Without the rim, which a rough placement may have filled with something else."""
    down, across = (max(1, n // 10) for n in view.shape)
    return view[down:-down, across:-across]


def oriented_views(
    pyramid: Pyramid, shape: tuple[int, int], corners: Floats, cells: int = GUESS_CELLS
) -> list[tuple[Floats, Floats]]:
    """Each order of an outline's corners, with the coarse texture that it gives."""
    grid = grid_for(shape, cells)
    views: list[tuple[Floats, Floats]] = []
    for transposed, order in enumerate((corners, corners[[0, 3, 2, 1]])):
        placement = Placement.from_corners(shape, order)
        if not placement.is_plausible():
            continue
        if transposed and views and shape[0] == shape[1]:
            view = views[0][1].T
        else:
            view = coarse_texture(pyramid.view(placement, grid))
        views += [
            (order, view),
            (order[[1, 0, 3, 2]], view[:, ::-1]),
            (order[[3, 2, 1, 0]], view[::-1]),
            (order[[2, 3, 0, 1]], view[::-1, ::-1]),
        ]
    return views


def best_guess(
    pyramid: Pyramid,
    shape: tuple[int, int],
    wanted: Floats,
    corners: Floats,
    cells: int = GUESS_CELLS,
) -> Guess | None:
    """The orientation and small shift at which an outline is most like the thumbnail `wanted`."""
    views = oriented_views(pyramid, shape, corners, cells)
    if not views:
        return None
    slides = [slide(view, wanted) for _, view in views]
    best = int(np.argmax([correlation for correlation, _ in slides]))
    correlation, shift = slides[best]
    placement = Placement.from_corners(shape, views[best][0])
    return Guess(placement.shifted(shift * shape[::-1]), 0.7 * cells, correlation, corners)


def slide(view: Floats, wanted: Floats) -> tuple[float, Floats]:
    """The highest correlation over small shifts, and that shift as a share of the code's sides."""
    scores = cv2.matchTemplate(np.ascontiguousarray(view), middle(wanted), cv2.TM_CCORR_NORMED)
    _, correlation, _, peak = cv2.minMaxLoc(scores)
    return correlation, (peak - np.array(scores.shape[::-1]) // 2) / view.shape[::-1]
