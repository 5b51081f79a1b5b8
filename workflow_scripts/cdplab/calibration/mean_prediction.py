"""How well the calibrated channel predicts a scan from its template, beside a linear filter."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cdplab.calibration.simulator import BORDER_SYMBOLS, Simulator, affordable, trimmed
from cdplab.images import Floats, Pairs, Patterns, grey
from cdplab.seeds import Seed

FILTER_SYMBOLS = 2 * BORDER_SYMBOLS + 1
MOST_COPIES, FEWEST_COPIES = 32, 4
# In dots: for all simulated prints together, the least for one, and for one pair of the filter's.
WORK, LEAST_WORK, FILTER_WORK = 2_000_000, 1_500, 80_000


@dataclass(frozen=True)
class Errors:
    """Root mean square errors in grey levels from 0 to 1, one for each pair."""

    calibrated: Floats
    linear: Floats
    flat: Floats
    """Of the scan's own mean grey, for scale."""


def fit_filter(pairs: Pairs) -> Floats:
    """Weights from 7x7 symbols and a constant to each pixel of the middle symbol."""
    pairs = affordable(pairs, FILTER_WORK)
    cells = _cells(trimmed(pairs))
    gram, moments = np.zeros((FILTER_SYMBOLS**2 + 1,) * 2), 0.0
    for template, greys in zip(pairs.templates, cells, strict=True):
        inputs = _windows(template)
        gram, moments = gram + inputs.T @ inputs, moments + inputs.T @ greys
    return np.linalg.lstsq(gram, moments)[0]


def prediction_errors(
    pairs: Pairs, simulator: Simulator, weights: Floats, seed: Seed, pairs_in_all: int
) -> Errors:
    """`pairs_in_all` share the work: with many, each is judged by a smaller central part."""
    copies = int(np.clip(WORK / pairs_in_all / LEAST_WORK, FEWEST_COPIES, MOST_COPIES))
    errors = []
    for index in range(len(pairs)):
        pair = affordable(pairs[index : index + 1], WORK / pairs_in_all / copies)
        [real] = _cells(trimmed(pair))
        prints = _cells(trimmed(simulator.twins(pair, seed.child(index), copies)))
        # The mean of a few prints keeps some of their noise, which the channel's mean has not.
        leftover = prints.var(axis=0, ddof=1).mean() / copies
        calibrated = max(np.square(prints.mean(axis=0) - real).mean() - leftover, 0)
        linear = np.square(_windows(pair.templates[0]) @ weights - real).mean()
        errors.append([calibrated, linear, real.var()])
    return Errors(*np.sqrt(errors).T)


def _windows(template: Patterns) -> Floats:
    windows = sliding_window_view(template, (FILTER_SYMBOLS,) * 2).reshape(-1, FILTER_SYMBOLS**2)
    return np.column_stack([windows, np.ones(len(windows))])


def _cells(pairs: Pairs) -> Floats:
    """(codes, symbols, pixels of a symbol)."""
    k, (rows, columns) = pairs.scans.px_per_symbol, pairs.scans.symbols
    cells = grey(pairs.scans.pixels).reshape(-1, rows, k, columns, k).swapaxes(2, 3)
    return cells.reshape(-1, rows * columns, k * k)
