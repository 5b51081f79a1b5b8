"""The inverse of a linear channel: one of the "smart" attacks in Yadav et al. (2019)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cdplab.config.attacks import InverseSpec
from cdplab.images import Floats, Pairs, Patterns, Scans, cell_means, grey
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

REACH_SYMBOLS = 2


def fit(spec: InverseSpec, training: Pairs, validation: Pairs, runtime: Runtime) -> Model:
    """Least squares for the point spread from ink to a symbol's mean grey, and the noise left."""
    side, inner = 2 * REACH_SYMBOLS + 1, slice(REACH_SYMBOLS, -REACH_SYMBOLS)
    density = training.templates.mean()
    ink = sliding_window_view(training.templates - density, (side, side), axis=(1, 2))
    ink, levels = ink.reshape(-1, side**2), _symbol_levels(training.scans)[:, inner, inner].ravel()
    spread = np.linalg.lstsq(ink, levels)[0]
    noise_to_signal = np.var(levels - ink @ spread) / (density * (1 - density))
    return Model(
        {
            "spread": spread.reshape(side, side),
            "noise_to_signal": np.array(noise_to_signal),
            "density": np.array(density),
        }
    )


def estimate(spec: InverseSpec, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
    pad = 4 * REACH_SYMBOLS
    levels = np.pad(_symbol_levels(scans), [(0, 0), (pad, pad), (pad, pad)])
    shape = levels.shape[1:]
    response = np.fft.rfft2(model.arrays["spread"][::-1, ::-1], shape)
    wiener = response.conj() / (abs(response) ** 2 + model.arrays["noise_to_signal"] + 1e-12)
    # The response sits at the corner rather than the origin, which moves the result back by it.
    ink = np.roll(np.fft.irfft2(np.fft.rfft2(levels) * wiener, shape), REACH_SYMBOLS, axis=(1, 2))
    return ink[:, pad:-pad, pad:-pad] + model.arrays["density"] > 0.5


def _symbol_levels(scans: Scans) -> Floats:
    levels = np.stack([cell_means(grey(pixels), scans.px_per_symbol) for pixels in scans.pixels])
    return levels - levels.mean(axis=(1, 2), keepdims=True)
