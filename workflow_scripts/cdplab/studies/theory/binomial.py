"""Exact error rates of the binarised test, whose score is set by two binomial counts."""

import math

import numpy as np
from scipy.special import gammaln

from cdplab.images import Floats
from cdplab.studies.theory.hypotheses import Hypotheses
from cdplab.studies.theory.operating_point import OperatingPoint, randomised_log_p_fa

THRESHOLD_PRECISION = 1e-9


def exact_binomial(test: Hypotheses, miss_rate: float) -> OperatingPoint:
    """Takes time in proportion to the symbols, by summing over one colour's count only."""
    (paper_scores, paper), (ink_scores, ink) = (_colour_scores(test, colour) for colour in (0, 1))
    # Entry k: the log chance that the inked symbols make one of their k lowest scores, for an
    # original; that they don't, for a fake.
    below = np.logaddexp.accumulate(np.append(-np.inf, ink))
    above = np.logaddexp.accumulate(np.append(ink - ink_scores, -np.inf)[::-1])[::-1]

    def log_rejected(threshold: float) -> float:
        reached = ink_scores.searchsorted(threshold - paper_scores, side="right")
        return np.logaddexp.reduce(paper + below[reached])

    # Bisection that ends just above a step of the staircase; scipy's may end on either side.
    low, high = test.score_range[0] - 1, test.score_range[1] + 1
    while high - low > THRESHOLD_PRECISION * max(1, abs(high)):
        middle = (low + high) / 2
        low, high = (middle, high) if log_rejected(middle) < math.log(miss_rate) else (low, middle)
    reached = ink_scores.searchsorted(high - paper_scores, side="right")
    log_accepted = np.logaddexp.reduce(paper - paper_scores + above[reached])
    return OperatingPoint(
        high, randomised_log_p_fa(high, log_rejected(high), log_accepted, miss_rate)
    )


def _colour_scores(test: Hypotheses, colour: int) -> tuple[Floats, Floats]:
    """Every score of one colour's symbols, rising, and its log probability for an original."""
    symbols = test.counts[colour]
    order = np.argsort(test.log_ratios[colour])
    outcomes = np.column_stack([np.arange(symbols, -1, -1), np.arange(symbols + 1)])
    # scipy's binomial takes one probability, and would round the other if that is tiny.
    log_ways = gammaln(symbols + 1) - gammaln(outcomes + 1).sum(axis=1)
    worse, better = test.log_ratios[colour, order]
    scores = symbols * worse + outcomes[:, 1] * (better - worse)
    return scores, log_ways + outcomes @ np.log(test.original[colour, order])
