"""Reading symbols off a scan by a threshold and a majority vote."""

import cv2
import numpy as np

from cdplab.images import Patterns, Pixels, Scans, cell_means


def binarise(scans: Scans, level: int | None) -> Patterns:
    """Ink where most of a symbol's pixels are at `level` (of 255) or darker.

    With no level, Otsu's method picks one for each scan. A tied vote goes by the symbol's mean.
    """
    estimates = np.empty((len(scans), *scans.symbols), dtype=bool)
    for estimate, pixels in zip(estimates, scans.pixels, strict=True):
        # 127 lies half a level below mid grey at either bit depth.
        scale = np.iinfo(pixels.dtype).max // 255
        cut = otsu_level(pixels) if level is None else level * scale + scale // 2
        votes = cell_means(pixels <= cut, scans.px_per_symbol)
        estimate[:] = votes > 0.5
        if (tied := votes == 0.5).any():
            estimate[tied] = cell_means(pixels, scans.px_per_symbol)[tied] <= cut
    return estimates


def otsu_level(pixels: Pixels) -> int:
    """The lightest level that Otsu's method counts as ink."""
    return int(cv2.threshold(pixels, 0, 1, cv2.THRESH_OTSU)[0])


def bit_error_rates(estimates: Patterns, templates: Patterns) -> np.ndarray:
    """The share of each code that is wrong. Estimates may have several cells per symbol."""
    cells = estimates.shape[-1] // templates.shape[-1]
    inked = cell_means(estimates, cells)
    return np.abs(inked - templates).mean(axis=(1, 2), dtype=np.float64)
