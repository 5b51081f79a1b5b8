"""The inverse of a linear channel: one of the "smart" attacks in Yadav et al. (2019)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from cdplab.attacks.base import Attack
from cdplab.config.training import Count
from cdplab.deferred import images, models, np

if TYPE_CHECKING:
    from cdplab.images import Floats, Patterns, Pixels

REACH_SYMBOLS = 2


class Inverse(Attack):
    """Fits a linear model of the channel, and undoes it with a Wiener filter."""

    training_codes: Count | None = 5

    def fit(self, templates: Patterns, scans: Pixels) -> Self:
        """Least squares for the point spread from ink to a symbol's grey, and the noise left."""
        side, inner = 2 * REACH_SYMBOLS + 1, slice(REACH_SYMBOLS, -REACH_SYMBOLS)
        density = templates.mean()
        ink = np.lib.stride_tricks.sliding_window_view(templates - density, (side, side), (1, 2))
        ink, levels = ink.reshape(-1, side**2), self._levels(scans)[:, inner, inner].ravel()
        spread = np.linalg.lstsq(ink, levels)[0]
        noise_to_signal = np.var(levels - ink @ spread) / (density * (1 - density))
        self.learnt = models.Model(
            {
                "spread": spread.reshape(side, side),
                "noise_to_signal": np.array(noise_to_signal),
                "density": np.array(density),
            }
        )
        return self

    def estimate(self, scans: Pixels) -> Patterns:
        pad, learnt = 4 * REACH_SYMBOLS, self.learnt.arrays
        levels = np.pad(self._levels(scans), [(0, 0), (pad, pad), (pad, pad)])
        shape = levels.shape[1:]
        response = np.fft.rfft2(learnt["spread"][::-1, ::-1], shape)
        wiener = response.conj() / (abs(response) ** 2 + learnt["noise_to_signal"] + 1e-12)
        ink = np.fft.irfft2(np.fft.rfft2(levels) * wiener, shape)
        # The response sits at the corner rather than the origin, which moves the result back by it.
        ink = np.roll(ink, REACH_SYMBOLS, axis=(1, 2))
        return ink[:, pad:-pad, pad:-pad] + learnt["density"] > 0.5

    def _levels(self, scans: Pixels) -> Floats:
        levels = images.symbol_means(scans, self.px_per_symbol)
        return levels - levels.mean(axis=(1, 2), keepdims=True)
