"""Where a template lies in an image, and what the image shows there.

A `Placement` maps symbols to pixels. A view is the image read through one, on a grid that divides
the code into cells of one or more symbols and samples each cell twice a side. Views are quick, for
searching and fitting. `resample` is faithful, for the result.
"""

import itertools
import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from cdplab.images import Floats, Patterns, Pixels, enlarge

SAMPLES_PER_CELL = 2
BUMP_WIDTH = 0.8  # in spacings: wide enough that neighbouring bumps blend without ripple
KERNEL_REACH_PX = 6
# `remap` takes no side of 32,767 pixels or more, and a large code's maps would fill the memory.
TILE_PX = 1024
HARMLESS_SHRINK = 1.1  # optics pass next to nothing in the top tenth of a capture's band
OUTLIER_SDS = 3.0

Shape = tuple[int, ...]
"""Rows and columns."""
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

    shape: Shape
    homography: Floats
    warp: Floats = field(default_factory=lambda: np.zeros((2, 0, 0)))
    warp_nats: float = 0.0
    doubt_symbols: float = 0.0

    @classmethod
    def from_corners(cls, shape: Shape, corners: Floats) -> "Placement":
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

    def shifted(self, symbols: Floats) -> "Placement":
        shift = np.array([[1, 0, symbols[0]], [0, 1, symbols[1]], [0, 0, 1.0]])
        return replace(self, homography=self.homography @ shift)

    def flattened(self, trusted: Patterns) -> "Placement":
        """The homography alone that agrees with this placement at most of the `trusted` symbols."""
        centres_xy = np.argwhere(trusted)[:, ::-1] + 0.5
        in_image = self.positions(self.shape)[:, trusted].T
        homography, _ = cv2.findHomography(centres_xy, in_image, cv2.LMEDS)
        return Placement(self.shape, np.asarray(homography, np.float64))

    def displacement(self, grid: Shape, part: Part = WHOLE) -> Floats:
        """The warp at the centres of a grid of cells that covers the code: (2, *grid)."""
        down, across = (
            bumps(n, self.warp.shape[1])[span].astype(np.float32)
            for n, span in zip(grid, part, strict=True)
        )
        return down @ self.warp.astype(np.float32) @ across.T

    def positions(self, grid: Shape, origin: Floats | None = None, part: Part = WHOLE) -> Floats:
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


@dataclass(frozen=True)
class Guess:
    """A placement that should be right to within a cell, if a side has `cells` of them."""

    placement: Placement
    cells: float
    correlation: float = 0.0
    outline: Floats = field(default_factory=lambda: np.zeros((4, 2)))


def rectangle(shape: Shape) -> Floats:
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


# Reading an image through a placement


class Pyramid:
    """An image and its successive halvings, each made when first needed."""

    def __init__(self, image: Pixels) -> None:
        self.image = image
        self._levels = [image]
        self.depth = max(1, int(math.log2(min(image.shape))) - 2)

    def level(self, halvings: int) -> Pixels:
        while len(self._levels) <= halvings:
            rows, columns = (n // 2 for n in self._levels[-1].shape)
            even = self._levels[-1][: 2 * rows, : 2 * columns]
            half = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
            self._levels.append(np.asarray(half, even.dtype))
        return self._levels[halvings]

    def view(self, placement: Placement, grid: Shape) -> Floats:
        """The code on a grid of any fineness, smoothed as far as that grid needs."""
        steps_px = placement.px_per_symbol * placement.shape[::-1] / grid[::-1]
        halvings = min(int(math.log2(max(1, steps_px.min()))), self.depth - 1)
        scale = 2**halvings
        box, (x, y) = _box(self.level(halvings), placement, grid, scale)
        patch = floats(box)
        if (step_px := steps_px.mean() / scale) > HARMLESS_SHRINK:
            patch = blur(patch, 0.5 * math.sqrt(step_px**2 - 0.5))
        kernel = cv2.INTER_LINEAR if step_px > 0.9 else cv2.INTER_CUBIC
        return floats(cv2.remap(patch, x, y, kernel, borderMode=cv2.BORDER_REPLICATE))


def grid_for(shape: Shape, cells: float) -> Shape:
    """The samples that divide a code into about `cells` squared cells, of a symbol or more."""
    cell = max(1.0, float(np.sqrt(shape[0] * shape[1])) / cells)
    rows, columns = (SAMPLES_PER_CELL * max(min(n, 8), round(n / cell)) for n in shape)
    return rows, columns


def ideal_view(template: Patterns, grid: Shape) -> Floats:
    """What a perfect print would look like on the grid."""
    return shrunk(floats(enlarge(~template, SAMPLES_PER_CELL)), grid)


def resample(image: Pixels, placement: Placement, px_per_symbol: int) -> Pixels:
    """The code at `px_per_symbol`, by Lanczos kernels, with the image's grey levels."""
    rows, columns = (n * px_per_symbol for n in placement.shape)
    # To shrink, sample at least as finely as the source and then low-pass along the code's axes.
    across, down = np.ceil(placement.px_per_symbol / px_per_symbol / HARMLESS_SHRINK).astype(int)
    grid = rows * down, columns * across
    fine = np.empty(grid, np.float32)
    for top, left in itertools.product(*(range(0, n, TILE_PX) for n in grid)):
        part = slice(top, top + TILE_PX), slice(left, left + TILE_PX)
        fine[part] = _interpolated(*_box(image, placement, grid, 1, part))
    levels = np.asarray(Image.fromarray(fine).resize((columns, rows), Image.Resampling.LANCZOS))
    return levels.round().clip(0, np.iinfo(image.dtype).max).astype(image.dtype)


def _interpolated(image: Pixels, indices: Floats) -> cv2.typing.MatLike:
    low, high = indices.min(axis=(1, 2)), indices.max(axis=(1, 2))
    patch, start = _crop(image, low - KERNEL_REACH_PX, high + KERNEL_REACH_PX)
    x, y = indices - start.astype(np.float32)[:, None, None]
    return cv2.remap(floats(patch), x, y, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE)


def _box(
    image: Pixels, placement: Placement, grid: Shape, scale: int, part: Part = WHOLE
) -> tuple[Pixels, Floats]:
    """The part of an image, shrunk `scale` times, that holds the code, and the grid's indices."""
    warp_px = np.abs(placement.warp).max(initial=0) * 4 * placement.px_per_symbol.max()
    reach, corners = KERNEL_REACH_PX + warp_px / scale, placement.corners / scale
    box, start = _crop(image, corners.min(axis=0) - reach, corners.max(axis=0) + reach)
    return box, placement.positions(grid, (start + 0.5) * scale, part) / np.float32(scale)


def _crop(image: Pixels, low: Floats, high: Floats) -> tuple[Pixels, Floats]:
    """What lies between two points, which is a pixel at least, and where it starts."""
    size = np.array(image.shape[::-1])
    start = np.clip(low, 0, size - 1).astype(int)
    stop = np.clip(high, start + 1, size).astype(int)
    return image[start[1] : stop[1], start[0] : stop[0]], start


# What is compared: the pattern at one level of detail, free of light and contrast


def texture(view: Floats) -> Floats:
    """A view without its finest noise and its shading, scaled to unit contrast everywhere."""
    smooth = blur(view, 0.8)
    return even_contrast(smooth - local_mean(smooth, 9), 15)


def coarse_texture(view: Floats) -> Floats:
    """The same for cells of many symbols, whose contrast is slight beside the paper around them.

    Paper that a rough placement lets in is clipped to the range of the code's middle.
    """
    inner = middle(view, 8)
    shading = local_mean(inner, 9)
    limit = OUTLIER_SDS * float((inner - shading).std())
    down, across = (n // 8 for n in view.shape)
    around = cv2.copyMakeBorder(shading, down, down, across, across, cv2.BORDER_REPLICATE)
    return texture(np.clip(view - around, -limit, limit))


def even_contrast(detail: Floats, side: int, floor_share: float = 0.05) -> Floats:
    power = detail * detail
    # The floor keeps the faint noise of blank areas faint.
    floor = floor_share * float(power.mean()) + 1e-6
    return detail / np.sqrt(local_mean(power, side) + floor)


def middle(view: Floats, parts: int) -> Floats:
    """Without a rim of one in `parts` of each side, which a rough placement fills with paper."""
    down, across = (max(1, n // parts) for n in view.shape)
    return view[down:-down, across:-across]


def local_mean(values: Floats, side: int) -> Floats:
    """Two passes of a box: nearly Gaussian, and as quick at any size."""
    return floats(cv2.blur(cv2.blur(values, (side, side)), (side, side)))


def blur(values: Floats, sd: float) -> Floats:
    return floats(cv2.GaussianBlur(values, (0, 0), sd))


def shrunk(image: Pixels | Floats, grid: Shape) -> Floats:
    """The mean of each cell of the grid."""
    return floats(cv2.resize(floats(image), grid[::-1], interpolation=cv2.INTER_AREA))


def unit_rows(rows: Floats) -> Floats:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-6)


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float32)
