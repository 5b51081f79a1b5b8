"""Setting the threshold in the gap between originals and fakes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from cdplab.evaluation.intervals import TAIL, ScoreSample, clopper_pearson
from cdplab.evaluation.thresholds import miss_rate_quantile, threshold_for_miss_rate
from cdplab.images import Floats
from cdplab.verification.quality import SD_PER_MAD
from cdplab.verification.record import Rate

CONFIDENCE = 0.8
CLEAR_SDS = 3.0
# A quantile, so that one original among the fakes has no say.
BEST_FAKES = 0.95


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


class Threshold(NamedTuple):
    value: float
    miss_rate: float
    """As asked, unless the gate's refusals alone put it higher."""
    interval: tuple[float, float]


def set_threshold(
    originals: Floats,
    runs: Sequence[str] | None,
    miss_rate: float,
    nearly_perfect: Floats,
    forged: Iterable[Floats],
) -> Threshold:
    """Halfway to the nearest fakes, which leaves originals room to drift and forgers to improve.

    `nearly_perfect` fakes are stopped as far as that leaves the originals clear. The `forged`
    ones are stopped at any cost within the miss rate.
    """
    usual = Spread.of(originals)
    wanted = [min((usual.median + Spread.of(nearly_perfect).median) / 2, usual.below(CLEAR_SDS))]
    highest = highest_threshold(originals, miss_rate)
    for fakes in forged:
        # With no gap, refusing more originals wouldn't stop them either.
        if (best := best_of(fakes)) < highest:
            wanted.append((max(usual.below(CLEAR_SDS), highest) + best) / 2)
    value = min(max(wanted), highest)
    count, refused = len(originals), int(np.isinf(originals).sum())
    # The threshold lies between two of the scores, and so does its miss rate between theirs.
    missed = int((originals < value).sum())
    size = count if runs is None else ScoreSample(originals, np.array(runs)).effective_size
    low = miss_rate_quantile(missed + (value == highest), count, TAIL, size)
    high = miss_rate_quantile(missed + 1, count, 1 - TAIL, size)
    return Threshold(value, max(miss_rate, (refused + 1) / (count + 1)), (low, high))


def best_of(fakes: Floats) -> float:
    return float(np.quantile(fakes, BEST_FAKES, method="lower"))


def highest_threshold(originals: Floats, miss_rate: float) -> float:
    """The highest that keeps the miss rate. Held-out originals that were refused score -inf."""
    highest = threshold_for_miss_rate(originals, miss_rate, confidence=CONFIDENCE)
    return max(highest, float(originals[np.isfinite(originals)].min()))


def rate_of(passed: Iterable[bool]) -> Rate:
    outcomes = list(passed)
    count, total = int(sum(outcomes)), len(outcomes)
    low, high = clopper_pearson(count / total, total)
    return Rate(count=count, total=total, low=low, high=high)
