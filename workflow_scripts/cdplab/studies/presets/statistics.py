"""Statistics of scans, defined as they are for the real prints that the presets are fitted to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from cdplab.authenticators.correlation import pearson
from cdplab.data.binarise import binarise
from cdplab.images import Floats, Pairs, Patterns, Scans, grey
from cdplab.studies.presets.problem import Figures

AUTOCORRELATION_LAGS_PX = (1, 2, 3, 4, 6)


def correlations(first: NDArray[Any], second: NDArray[Any]) -> Floats:
    """Pearson's correlation between each pair of images. The second may be finer."""
    return pearson(first.astype(np.float32), second.astype(np.float32)).astype(np.float64)


def template_correlations(pairs: Pairs) -> Floats:
    return correlations(~pairs.templates, pairs.scans.pixels)


def otsu_flips(pairs: Pairs) -> Patterns:
    """The symbols that Otsu's threshold and a majority vote get wrong."""
    return binarise(pairs.scans, None) != pairs.templates


def grey_statistics(scans: Scans) -> Figures:
    """The histogram and the texture of a scan, averaged over `scans`."""
    levels = grey(scans.pixels)
    figures = {
        "mean grey": levels.mean(),
        "sd of grey": levels.std(axis=(1, 2)).mean(),
        "share under 0.02": (levels < 0.02).mean(),
        "share over 0.98": (levels > 0.98).mean(),
    }
    for lag in AUTOCORRELATION_LAGS_PX:
        down = correlations(levels[:, lag:], levels[:, :-lag])
        across = correlations(levels[:, :, lag:], levels[:, :, :-lag])
        figures[f"autocorrelation at {lag} px"] = np.mean([down, across])
    return {name: float(value) for name, value in figures.items()}


def spread_at_size(errors: Patterns, symbols: int) -> float:
    """The standard deviation of BER between codes, were they `symbols` a side.

    Only the binomial part of the variance changes with size. The rest belongs to whole prints.
    """
    rates = errors.mean(axis=(1, 2))
    per_symbol = rates.mean() * (1 - rates.mean())
    whole_prints = max(rates.var(ddof=1) - per_symbol / errors[0].size, 0)
    return float(np.sqrt(whole_prints + per_symbol / symbols**2))


def smooth_eer(genuine: Floats, fake: Floats) -> float:
    """The equal error rate of normal scores with the same AUC: smooth, unlike a count.

    Going by ranks, it isn't swayed by the long tail of badly focused scans.
    """
    auc = ndtr(np.subtract.outer(genuine, fake) / (0.1 * genuine.std())).mean()
    return float(ndtr(-ndtri(auc) / np.sqrt(2)))
