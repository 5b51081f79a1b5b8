"""Reading an image on the template's grid: quickly to search, and faithfully for the result."""

import itertools
import math

import cv2
import numpy as np
from PIL import Image

from cdplab.images import Floats, Pixels
from cdplab.scans.registration.placement import WHOLE, Part, Placement

KERNEL_REACH_PX = 6
# `remap` takes no side of 32,767 pixels or more, and a large code's maps would fill the memory.
TILE_PX = 1024
HARMLESS_SHRINK = 1.1  # optics pass next to nothing in the top tenth of a capture's band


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

    def view(self, placement: Placement, grid: tuple[int, int]) -> Floats:
        """The code on a grid of any fineness, smoothed as far as that grid needs."""
        steps_px = placement.px_per_symbol * placement.shape[::-1] / grid[::-1]
        halvings = min(int(math.log2(max(1, steps_px.min()))), self.depth - 1)
        scale = 2**halvings
        box, (x, y) = _box(self.level(halvings), placement, grid, scale)
        patch: Floats = box.astype(np.float32)
        if (step_px := steps_px.mean() / scale) > HARMLESS_SHRINK:
            patch = _floats(cv2.GaussianBlur(patch, (0, 0), 0.5 * math.sqrt(step_px**2 - 0.5)))
        kernel = cv2.INTER_LINEAR if step_px > 0.9 else cv2.INTER_CUBIC
        return _floats(cv2.remap(patch, x, y, kernel, borderMode=cv2.BORDER_REPLICATE))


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
    size = np.array(image.shape[::-1])
    start = np.clip(indices.min(axis=(1, 2)) - KERNEL_REACH_PX, 0, size - 1).astype(int)
    stop = np.clip(indices.max(axis=(1, 2)) + KERNEL_REACH_PX, start + 1, size).astype(int)
    patch = image[start[1] : stop[1], start[0] : stop[0]].astype(np.float32)
    x, y = indices - start.astype(np.float32)[:, None, None]
    return cv2.remap(patch, x, y, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE)


def _box(
    image: Pixels, placement: Placement, grid: tuple[int, int], scale: int, part: Part = WHOLE
) -> tuple[Pixels, Floats]:
    """The part of an image, shrunk `scale` times, that holds the code, and the grid's indices."""
    warp_px = np.abs(placement.warp).max(initial=0) * 4 * placement.px_per_symbol.max()
    reach, corners = KERNEL_REACH_PX + warp_px / scale, placement.corners / scale
    size = np.array(image.shape[::-1])
    start = np.clip(corners.min(axis=0) - reach, 0, size - 1).astype(int)
    stop = np.clip(corners.max(axis=0) + reach, start + 1, size).astype(int)
    indices = placement.positions(grid, (start + 0.5) * scale, part) / np.float32(scale)
    return image[start[1] : stop[1], start[0] : stop[0]], indices


def _floats(values: cv2.typing.MatLike) -> Floats:
    return np.asarray(values, np.float32)
