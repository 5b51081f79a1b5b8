"""Telling from a page's codes that it wasn't printed at 100%.

A page at 94% loses one row of dots in 17, and one column. Between the losses the symbols creep off
their places and then jump back, in a sawtooth that has one period both ways and in every code.
The banding of a printer or a scanner runs one way only, and wrinkles keep no period.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cdplab.images import Floats, Patterns
from cdplab.scans.registration.single import RegistrationError
from cdplab.scans.sheets.layout import paper_name
from cdplab.scans.sheets.manifest import Sheet

MOST_SWAY_SYMBOLS = 0.25  # a sawtooth of one symbol has a wave of 0.32 in it
NOISE_SDS = 3.0
FEWEST_CYCLES = 1.5  # across a code: a slower wave is a bend in the paper
FEWEST_SYMBOLS = 2000


def check_scale(sheet: Sheet, codes: Sequence[tuple[Patterns, Floats]]) -> None:
    """Each code is its template, and the mean grey of each symbol on an even grid."""
    if len(codes) * sheet.symbols**2 >= FEWEST_SYMBOLS and sway(codes) > MOST_SWAY_SYMBOLS:
        paper = paper_name(sheet)
        raise RegistrationError(
            f"Sheet {sheet.id} was scaled when it was printed, so its codes have lost or gained "
            f"dots. It is made for {paper} paper, and is shrunk to fit other paper, as A4 is on "
            f"Letter. Print it on {paper} at 100%, without 'fit to page', or make a sheet for your "
            "paper with `cdplab sheet --paper`."
        )


def sway(codes: Sequence[tuple[Patterns, Floats]]) -> float:
    """The height, in symbols, of the largest wave that most codes' rows and columns follow."""
    heights = []
    for template, seen in codes:
        around = sliding_window_view(template - template.mean(), (3, 3)).reshape(-1, 9)
        levels = seen[1:-1, 1:-1] - seen[1:-1, 1:-1].mean()
        expected = (around @ np.linalg.lstsq(around, levels.ravel())[0]).reshape(levels.shape)
        rest = levels - expected
        heights.append(np.minimum(_waves(expected, rest), _waves(expected.T, rest.T)))
    return float(np.quantile(heights, 0.5, axis=0, method="lower").max())


def _waves(expected: Floats, rest: Floats) -> Floats:
    """How far the rows sway up and down at each frequency, or 0 where that may be noise."""
    slope = np.gradient(expected, axis=0)
    energy = np.square(slope).sum() + 1e-9
    finer = 4  # frequencies for each cycle across the code
    spectrum = np.fft.rfft((rest * slope).sum(axis=1), finer * len(rest))
    heights = 2 * np.abs(spectrum[round(finer * FEWEST_CYCLES) :]) / energy
    return np.where(heights > NOISE_SDS * 2 * rest.std() / np.sqrt(energy), heights, 0)
