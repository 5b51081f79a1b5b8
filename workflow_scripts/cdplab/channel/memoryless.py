"""The memoryless channel: a table of how likely each grey level is, given a symbol's colour.

A table has shape (2, 256), with paper in row 0 and ink in row 1, so a template indexes it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from cdplab.config.devices import MemorylessSpec
from cdplab.errors import CdplabError
from cdplab.images import Arrays, Floats, Patterns, Pixels, Scans, as_patterns, symbol_means
from cdplab.seeds import Seed

LEVELS = 256
# No outcome is impossible, so that every log-likelihood ratio is finite.
LEAST_PROBABILITY = 1e-300
NARROWEST_KERNEL_LEVELS = 0.2


def level_probabilities(spec: MemorylessSpec) -> Floats:
    """The exact table. Levels 0 and 255 take the tails."""
    edges = np.array([-np.inf, *np.arange(0.5, LEVELS - 1), np.inf])
    distribution = _distribution(spec, np.array([[spec.paper_level], [spec.ink_level]]))
    with np.errstate(over="ignore"):
        below, above = distribution.cdf(edges), distribution.sf(edges)
    # Differences of numbers near 1 would lose the far tail, which decides small error rates.
    table = np.where(below[:, 1:] < 0.5, np.diff(below), -np.diff(above))
    return np.maximum(table, LEAST_PROBABILITY)


def transmit(patterns: Patterns, spec: MemorylessSpec, prints: Sequence[Seed]) -> Scans:
    """One scan of each pattern (codes, rows, columns), at one pixel per symbol."""
    paper, ink = level_probabilities(spec).cumsum(axis=1)[:, :-1]
    pixels = np.empty(patterns.shape, np.uint8)
    for scan, inked, seed in zip(pixels, as_patterns(patterns), prints, strict=True):
        chance = seed.generator().random(inked.shape)
        scan[inked] = ink.searchsorted(chance[inked], side="right")
        scan[~inked] = paper.searchsorted(chance[~inked], side="right")
    return Scans(pixels, px_per_symbol=1)


def symbol_levels(scans: Pixels, px_per_symbol: int) -> NDArray[np.uint8]:
    """Each symbol's mean grey, of 255: what is left of any scan in a memoryless model."""
    return np.rint((LEVELS - 1) * symbol_means(scans, px_per_symbol)).astype(np.uint8)


def learn_probabilities(sources: Sequence[Arrays]) -> Floats:
    """The table as smoothed histograms, pooled over several sources of scans."""
    counts = np.zeros((2, LEVELS))
    for templates, scans in sources:
        k = scans.shape[-1] // templates.shape[-1]
        for inked, levels in zip(templates, symbol_levels(scans, k), strict=True):
            counts += [np.bincount(levels[part], minlength=LEVELS) for part in (~inked, inked)]
    if not counts.any(axis=1).all():
        raise CdplabError("The training codes need both inked and blank symbols.")
    return np.stack([_smoothed(histogram) for histogram in counts])


def read_as_ink(table: Floats) -> Floats:
    """The chance that a maximum-likelihood decoder reads each level as ink: 0, 1 or, tied, 0.5."""
    paper, ink = table
    return np.where(np.isclose(paper, ink, rtol=1e-9, atol=0), 0.5, ink > paper)


def binarised(table: Floats, reading: Floats) -> Floats:
    """(colour printed, colour read): the channel followed by a decoder from `read_as_ink`."""
    return np.maximum(table @ np.column_stack([1 - reading, reading]), LEAST_PROBABILITY)


def _distribution(spec: MemorylessSpec, mean: Floats) -> Any:
    if spec.family == "lognormal":
        log_variance = np.log1p((spec.sigma / mean) ** 2)
        return stats.lognorm(np.sqrt(log_variance), scale=mean * np.exp(-log_variance / 2))
    scale = spec.sigma * np.sqrt(special.gamma(1 / spec.shape) / special.gamma(3 / spec.shape))
    return stats.gennorm(spec.shape, loc=mean, scale=scale)


def _smoothed(histogram: Floats) -> Floats:
    levels, total = np.arange(LEVELS), histogram.sum()
    spread = np.sqrt(np.cov(levels, aweights=histogram, ddof=0))
    # About Silverman's rule, for this kernel.
    widths = np.full((LEVELS, 1), max(0.5 * spread * total**-0.2, NARROWEST_KERNEL_LEVELS))
    widths[[0, -1]] = NARROWEST_KERNEL_LEVELS  # clipping makes true spikes there
    # With heavy tails, a level never seen goes to the nearer colour but proves little.
    kernels = stats.t.pdf((levels - levels[:, None]) / widths, df=3)
    return histogram / total @ (kernels / kernels.sum(axis=1, keepdims=True))
