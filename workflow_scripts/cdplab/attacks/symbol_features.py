"""Features of each symbol, after the families of Diong et al. (2012)."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cdplab.images import Pixels, grey

Features = NDArray[np.float32]

CHUNK_VALUES = 2**23


def symbol_features(family: str, pixels: Pixels, px_per_symbol: int) -> Iterator[Features]:
    """(symbols, features) of one scan, in reading order, a band of rows at a time.

    F4 and F5 are projections of F2, so they start from the same features.
    """
    k = px_per_symbol
    rows, columns = (n // k for n in pixels.shape)
    cells = grey(pixels).reshape(rows, k, columns, k).swapaxes(1, 2).reshape(rows, columns, -1)
    # Centred, so that sums of squares keep their precision in float32.
    cells = cells - np.float32(0.5)
    if family == "f3":
        cells = _moments(cells)
    if family != "f1":
        padded = np.pad(cells, [(1, 1), (1, 1), (0, 0)], mode="edge")
        cells = np.moveaxis(sliding_window_view(padded, (3, 3), axis=(0, 1)), 2, -1)
    band = max(1, CHUNK_VALUES // cells[0].size)
    for top in range(0, rows, band):
        yield cells[top : top + band].reshape(-1, cells[0, 0].size)


def _moments(cells: Features) -> Features:
    """Mean, standard deviation, skewness and kurtosis."""
    mean = cells.mean(axis=-1, keepdims=True)
    deviations = cells - mean
    squares = deviations * deviations
    # One grey level of variance keeps the ratios finite in a flat cell.
    variance = squares.mean(axis=-1) + 255.0**-2
    skewness = (squares * deviations).mean(axis=-1) / variance**1.5
    kurtosis = (squares * squares).mean(axis=-1) / variance**2
    return np.stack([mean[..., 0], np.sqrt(variance), skewness, kurtosis], axis=-1)
