"""Mirroring and transposing patches, which makes eight training pairs of each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cdplab.images import Pairs, enlarge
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
        k, pixels = sample.scans.px_per_symbol, sample.scans.pixels.astype(np.float32)
        white = enlarge(np.float32(sample.templates.mean()) - sample.templates, k)
        lags = np.arange(-k, k + 1)

        def offset(axis: int) -> float:
            match = np.array([(np.roll(pixels, lag, axis) * white).mean() for lag in lags])
            near_peak = np.maximum(match - match.max() / 2, 0)
            return float(lags @ near_peak / near_peak.sum()) if near_peak.any() else 0.0

        return cls((offset(1), offset(2)), k)

    def apply(
        self, pixels: Tensor, ink: Tensor, generator: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        down, across = self.offsets_px
        turns: list[tuple[Callable[[Tensor], Tensor], tuple[float, float]]] = [
            (lambda x: x.flip(2), (-2 * down, 0.0)),
            (lambda x: x.flip(3), (0.0, -2 * across)),
            (lambda x: x.mT, (across - down, down - across)),
        ]
        for turn, back in turns:
            whole = [round(length) for length in back]
            if np.abs(np.subtract(back, whole)).max() <= MOST_MISPLACED * self.px_per_symbol:
                chosen = to_device(generator.random((len(ink), 1, 1, 1)) < 0.5, ink.device)
                pixels = torch.where(chosen, turn(pixels).roll(whole, (2, 3)), pixels)
                ink = torch.where(chosen, turn(ink), ink)
        return pixels, ink
