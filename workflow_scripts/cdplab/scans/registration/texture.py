"""What is compared: the pattern at one level of detail, free of light and contrast.

A level divides the code into cells of one or more symbols, and samples each cell twice a side.
"""

import cv2
import numpy as np

from cdplab.images import Floats, Patterns, enlarge

SAMPLES_PER_CELL = 2
OUTLIER_SDS = 3.0


def grid_for(shape: tuple[int, ...], cells: float) -> tuple[int, int]:
    """The samples that divide a code into about `cells` squared cells, of a symbol or more."""
    cell = max(1.0, float(np.sqrt(shape[0] * shape[1])) / cells)
    rows, columns = (SAMPLES_PER_CELL * max(min(n, 8), round(n / cell)) for n in shape)
    return rows, columns


def ideal_view(template: Patterns, grid: tuple[int, int]) -> Floats:
    """What a perfect print would look like on the grid."""
    paper = enlarge(~template, SAMPLES_PER_CELL).astype(np.float32)
    return np.asarray(cv2.resize(paper, grid[::-1], interpolation=cv2.INTER_AREA), np.float32)


def texture(view: Floats) -> Floats:
    """A view without its finest noise and its shading, scaled to unit contrast everywhere."""
    smooth = blur(view, 0.8)
    return even_contrast(smooth - local_mean(smooth, 9), 15)


def coarse_texture(view: Floats) -> Floats:
    """The same for cells of many symbols, whose contrast is slight beside the paper around them.

    Paper that a rough placement lets in is clipped to the range of the code's middle.
    """
    down, across = (n // 8 for n in view.shape)
    middle = view[down:-down, across:-across]
    shading = local_mean(middle, 9)
    limit = OUTLIER_SDS * float((middle - shading).std())
    around = cv2.copyMakeBorder(shading, down, down, across, across, cv2.BORDER_REPLICATE)
    return texture(np.clip(view - around, -limit, limit))


def even_contrast(detail: Floats, side: int, floor_share: float = 0.05) -> Floats:
    power = detail * detail
    # The floor keeps the faint noise of blank areas faint.
    floor = floor_share * float(power.mean()) + 1e-6
    return detail / np.sqrt(local_mean(power, side) + floor)


def local_mean(values: Floats, side: int) -> Floats:
    """Two passes of a box: nearly Gaussian, and as quick at any size."""
    return np.asarray(cv2.blur(cv2.blur(values, (side, side)), (side, side)), np.float32)


def blur(values: Floats, sd: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sd), np.float32)
