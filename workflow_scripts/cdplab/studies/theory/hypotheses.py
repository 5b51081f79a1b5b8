"""Original or fake: the two distributions that the Neyman-Pearson test tells apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cdplab.channel.memoryless import binarised, read_as_ink
from cdplab.images import Floats
from cdplab.studies.theory.settings import Levels


@dataclass(frozen=True)
class Hypotheses:
    """Each array's first axis is the template's colour, (paper, ink).

    A code's score is the sum of `log_ratios` over its symbols.
    """

    counts: NDArray[np.int64]
    """Symbols of each colour."""
    original: Floats
    """(colour, outcome) probabilities for a symbol of an original."""
    fake: Floats
    """The same for a fake."""

    @cached_property
    def log_ratios(self) -> Floats:
        return np.log(self.original) - np.log(self.fake)

    @property
    def is_binary(self) -> bool:
        return self.original.shape[1] == 2

    @property
    def score_range(self) -> tuple[float, float]:
        ratios = self.log_ratios
        return float(self.counts @ ratios.min(axis=1)), float(self.counts @ ratios.max(axis=1))

    @property
    def outcome_gaps(self) -> Floats:
        """For each colour, how much more its best outcome scores than its worst."""
        return np.ptp(self.log_ratios, axis=1)

    @cached_property
    def lattice_step(self) -> float:
        """The gap between possible scores if they are evenly spaced, or else 0."""
        paper, ink = self.outcome_gaps
        is_lattice = self.is_binary and np.isclose(paper, ink, rtol=1e-9, atol=0)
        return float(ink) if is_lattice else 0.0


def colour_counts(symbols: int, ink_share: float) -> NDArray[np.int64]:
    """(blank, inked) symbols, with at least one of each."""
    inked = min(max(round(symbols * ink_share), 1), symbols - 1)
    return np.array([symbols - inked, inked])


def opponent_ber(counts: NDArray[np.int64], defender: Floats) -> float:
    """The share of symbols that a maximum-likelihood decoder gets wrong."""
    read = binarised(defender, read_as_ink(defender))
    return float(np.average([read[0, 1], read[1, 0]], weights=counts))


def reprint_hypotheses(
    counts: NDArray[np.int64], defender: Floats, opponent: Floats, levels: Levels
) -> Hypotheses:
    """The opponent decodes an original, and reprints it through the table `opponent`.

    A fake's level is thus a mixture over the colour read. The binarised test sees only what the
    same decoder makes of a probe.
    """
    reading = read_as_ink(defender)
    read = binarised(defender, reading)
    fake = read @ opponent
    if levels == "binary":
        return Hypotheses(counts, read, binarised(fake, reading))
    return Hypotheses(counts, defender, fake)
