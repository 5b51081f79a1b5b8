"""Mirroring and transposing patches, which makes eight training pairs of each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from cdplab.images import Floats, Pairs, Pixels
from cdplab.learning.tensors import to_device

SAMPLED_CODES = 64
SAMPLED_SYMBOLS = 48
# Symbols by which a turned patch may lie off the place that real ones have.
MOST_MISPLACED = 0.08


@dataclass(frozen=True)
class Symmetries:
    """Scans often lie a fixed part of a symbol off their templates, and a mirror reverses that.

    So a turned scan is moved back, and a turn is left out if no whole number of pixels does so.
    """

    offsets_px: tuple[float, float]
    """How far down and across the scans would have to move to lie on their templates."""
    px_per_symbol: int

    @classmethod
    def of(cls, pairs: Pairs) -> "Symmetries":
        sample = pairs[:SAMPLED_CODES].centre(min(SAMPLED_SYMBOLS, *pairs.scans.symbols))
        k, pixels = sample.scans.px_per_symbol, sample.scans.pixels
        white = np.float32(sample.templates.mean()) - sample.templates
        return cls((_offset_down(pixels, white, k), _offset_down(pixels.mT, white.mT, k)), k)

    def apply(self, pixels: Tensor, ink: Tensor, generator: np.random.Generator) -> None:
        """Turns patches (patches, rows, columns) in place, each in its own random way."""
        down, across = self.offsets_px
        turns: list[tuple[Callable[[Tensor], Tensor], tuple[float, float]]] = [
            (lambda x: x.flip(1), (-2 * down, 0.0)),
            (lambda x: x.flip(2), (0.0, -2 * across)),
            (lambda x: x.mT, (across - down, down - across)),
        ]
        for turn, back in turns:
            whole = [round(length) for length in back]
            if np.abs(np.subtract(back, whole)).max() <= MOST_MISPLACED * self.px_per_symbol:
                chosen = to_device(np.flatnonzero(generator.random(len(ink)) < 0.5), ink.device)
                turned = turn(pixels[chosen])
                pixels[chosen] = turned.roll(whole, (1, 2)) if any(whole) else turned
                ink[chosen] = turn(ink[chosen])


def _offset_down(pixels: Pixels, white: Floats, k: int) -> float:
    # A symbol's colour is the same all across it, so its columns can be summed first.
    strips = pixels.reshape(*pixels.shape[:2], -1, k).sum(axis=3, dtype=np.float32)
    white, lags = white.repeat(k, axis=1), np.arange(-k, k + 1)
    match = np.array([(np.roll(strips, lag, 1) * white).mean() for lag in lags])
    near_peak = np.maximum(match - match.max() / 2, 0)
    return float(lags @ near_peak / near_peak.sum()) if near_peak.any() else 0.0
