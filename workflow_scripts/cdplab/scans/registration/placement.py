"""Where each point of a template lies in an image."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from cdplab.images import Floats, Patterns

BUMP_WIDTH = 0.8  # in spacings: wide enough that neighbouring bumps blend without ripple

Part = tuple[slice, slice]
"""Some rows and columns of a grid."""
WHOLE: Part = (slice(None), slice(None))


@dataclass(frozen=True)
class Placement:
    """A smooth warp within the template's plane, and then a homography from symbols to pixels.

    `warp` is (2, n, n): the x and y heights, in symbols, of a grid of Gaussian bumps. `warp_nats`
    is the information that was taken from the image to choose them. `doubt_symbols` is the
    standard error of the least certain corner, along one axis.
    """

    shape: tuple[int, int]
    homography: Floats
    warp: Floats = field(default_factory=lambda: np.zeros((2, 0, 0)))
    warp_nats: float = 0.0
    doubt_symbols: float = 0.0

    @classmethod
    def from_corners(cls, shape: tuple[int, int], corners: Floats) -> "Placement":
        """From the images of the top left, top right, bottom right and bottom left corners."""
        source = rectangle(shape).astype(np.float32)
        homography = cv2.getPerspectiveTransform(source, corners.astype(np.float32))
        return cls(shape, np.asarray(homography, np.float64))

    @cached_property
    def corners(self) -> Floats:
        return self.project(rectangle(self.shape))

    @cached_property
    def px_per_symbol(self) -> Floats:
        """The mean scale along the template's x axis and along its y axis."""
        sides = np.linalg.norm(self.corners - np.roll(self.corners, -1, axis=0), axis=1)
        return (sides[:2] + sides[2:]) / 2 / self.shape[::-1]

    def project(self, points: Floats) -> Floats:
        """(n, 2) points of the template's plane in the image, by the homography alone."""
        projected = np.column_stack([points, np.ones(len(points))]) @ self.homography.T
        return projected[:, :2] / projected[:, 2:]

    def after(self, change: Floats) -> "Placement":
        """With a 3x3 transform of the template's plane applied before the homography."""
        return replace(self, homography=self.homography @ change)

    def shifted(self, symbols: Floats) -> "Placement":
        return self.after(np.array([[1, 0, symbols[0]], [0, 1, symbols[1]], [0, 0, 1.0]]))

    def flattened(self, trusted: Patterns) -> "Placement":
        """The homography alone that agrees with this placement at most of the `trusted` symbols."""
        centres_xy = np.argwhere(trusted)[:, ::-1] + 0.5
        in_image = self.positions(self.shape)[:, trusted].T
        homography, _ = cv2.findHomography(centres_xy, in_image, cv2.LMEDS)
        return Placement(self.shape, np.asarray(homography, np.float64))

    def displacement(self, grid: tuple[int, int], part: Part = WHOLE) -> Floats:
        """The warp at the centres of a grid of cells that covers the code: (2, *grid)."""
        down, across = (
            bumps(n, self.warp.shape[1])[span].astype(np.float32)
            for n, span in zip(grid, part, strict=True)
        )
        return down @ self.warp.astype(np.float32) @ across.T

    def positions(
        self, grid: tuple[int, int], origin: Floats | None = None, part: Part = WHOLE
    ) -> Floats:
        """The x and y of those centres in the image, from `origin`: (2, *grid)."""
        y, x = (
            (centres(n)[span] * side).astype(np.float32)
            for n, side, span in zip(grid, self.shape, part, strict=True)
        )
        x, y = x[None, :], y[:, None]
        if self.warp.size:
            along_x, along_y = self.displacement(grid, part)
            x, y = x + along_x, y + along_y
        homography = self.homography.copy()
        if origin is not None:  # before the rounding to single precision
            homography[:2] -= np.outer(origin, homography[2])
        u, v, w = (a * x + (b * y + c) for a, b, c in homography.astype(np.float32))
        return np.stack([u / w, v / w])

    def is_plausible(self) -> bool:
        """Whether a camera could see a flat code so: not folded, edge-on or at the horizon."""
        depths = rectangle(self.shape) @ self.homography[2, :2] + self.homography[2, 2]
        if not np.isfinite(self.homography).all() or (depths * depths[0]).min() <= 0:
            return False
        scales = self.px_per_symbol
        steepness = np.abs(depths).max() / np.abs(depths).min()
        return bool(steepness < 4 and 0.2 < scales.min() > scales.max() / 6)


def rectangle(shape: tuple[int, ...]) -> Floats:
    rows, columns = shape
    return np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]], np.float64)


def centres(cells: int) -> Floats:
    """The centres of equal cells that span 0 to 1."""
    return (np.arange(cells) + 0.5) / cells


def bumps(cells: int, count: int) -> Floats:
    """(cells, count): evenly spaced Gaussians, of which the outer two lie just off the code."""
    distances = centres(cells)[:, None] * (count - 2) + 0.5 - np.arange(count)
    heights = np.exp(-0.5 * (distances / BUMP_WIDTH) ** 2)
    return np.where(heights > 1e-6, heights, 0)  # denormal numbers are slow
