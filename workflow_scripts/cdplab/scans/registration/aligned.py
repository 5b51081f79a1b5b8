"""Recognising, in a few milliseconds, a scan that is already cropped and aligned."""

import cv2
import numpy as np

from cdplab.images import Floats
from cdplab.scans.registration.texture import blur

# Under half a symbol, every cell is still mostly its own symbol. Scanners' offsets of a quarter
# of a symbol, which vary from scan to scan, belong to the channel and are left in.
ALIGNED_SYMBOLS = 0.45
EVEN_SYMBOLS = 0.12
BLOCK_SYMBOLS = 24


def whole_px_per_symbol(shape: tuple[int, ...], image_shape: tuple[int, ...]) -> int | None:
    """k, if the image is exactly k times the template's size."""
    k = image_shape[0] // shape[0]
    return k if image_shape == (shape[0] * k, shape[1] * k) else None


def is_clearly_aligned(wanted: Floats, seen: Floats) -> bool:
    """Whether every block of two `detail`s shows the same small shift. A no may be wrong."""
    blocks = [int(np.clip(n // BLOCK_SYMBOLS, 2, 4)) for n in wanted.shape]
    # Smoothing makes the correlation's peak Gaussian, so that three lags locate it.
    inner, smooth = wanted[1:-1, 1:-1], blur(seen, 0.8)
    rows, columns = inner.shape
    peak, left, right, up, down = (
        cv2.resize(
            inner * smooth[y : y + rows, x : x + columns],
            blocks[::-1],
            interpolation=cv2.INTER_AREA,
        )
        for y, x in ((1, 1), (1, 0), (1, 2), (0, 1), (2, 1))
    )
    lags = np.array([[left, peak, right], [up, peak, down]])
    if lags.min() <= 0 or (lags.argmax(axis=1) != 1).any():
        return False
    before, at, after = np.log(lags).swapaxes(0, 1)
    shifts = (after - before) / (2 * (2 * at - before - after))
    common = shifts.mean(axis=(1, 2), keepdims=True)
    return bool(
        np.abs(common).max() < ALIGNED_SYMBOLS and np.abs(shifts - common).max() < EVEN_SYMBOLS
    )
