"""Choosing a threshold from the scores of held-out originals. `rates` measures with one.

A probe is accepted if its score is at least the threshold. Whatever the scores' distribution, the
share of new originals below the k-th lowest of n is Beta(k, n + 1 - k), with mean k / (n + 1).
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc, betaincinv

from cdplab.errors import CdplabError
from cdplab.evaluation.rates import check_scores
from cdplab.images import Floats

SD_PER_MAD = 1.4826


def threshold_for_miss_rate(
    originals: Floats,
    miss_rate: float,
    *,
    confidence: float | None = None,
    extrapolate: Callable[[float], float] | None = None,
) -> float:
    """The highest of these scores that is expected to reject at most `miss_rate` of new ones.

    A user has one threshold, not an average over many. With a `confidence`, its own miss rate is
    that likely to be low enough, unless not even the lowest score is so sure.

    A rate that is too small for so few scores is an error, unless `extrapolate` gives a threshold
    for it from a model of their tail.
    """
    check_scores(originals, "originals")
    count = len(originals)
    if extrapolate and miss_rate * count < 1:
        return float(min(extrapolate(miss_rate), originals.min()))
    rank = min(math.floor(round(miss_rate * (count + 1), 6)), count)
    if rank < 1:
        raise CdplabError(f"{count} originals are too few for a miss rate of {miss_rate}.")
    if confidence is not None:
        ranks = np.arange(1, count + 1)
        rank = max(int((betainc(ranks, count + 1 - ranks, miss_rate) >= confidence).sum()), 1)
    return float(np.sort(originals)[rank - 1])


def miss_rate_quantile(rank: int, count: int, quantile: float, effective_size: float) -> float:
    """Of the miss rate of a threshold at the `rank`-th lowest of `count` scores, or 0 below all.

    Scores that come in runs are as telling as `effective_size` independent ones.
    """
    share = effective_size / count
    return float(betaincinv(rank * share, (count + 1 - rank) * share, quantile)) if rank else 0.0


class Spread(NamedTuple):
    """A median and a standard deviation that a few outliers don't move."""

    median: float
    sd: float

    @classmethod
    def of(cls, scores: Floats) -> Self:
        """Refusals, which score -inf, have no say."""
        found = scores[np.isfinite(scores)]
        if not len(found):
            return cls(-np.inf, 0.0)
        median = float(np.median(found))
        return cls(median, SD_PER_MAD * float(np.median(np.abs(found - median))))

    def below(self, sds: float) -> float:
        return self.median - sds * self.sd
