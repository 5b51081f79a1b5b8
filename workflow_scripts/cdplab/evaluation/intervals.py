"""95% intervals for rates measured on codes that were printed in runs.

Each is a Clopper-Pearson interval on the effective sample size (Korn and Graubard 1998). With one
code in each run, that is the exact binomial interval.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

from cdplab.errors import CdplabError
from cdplab.evaluation.rates import check_scores, error_curve
from cdplab.images import Floats

TAIL = 0.025


@dataclass(frozen=True)
class ScoreSample:
    """The scores of one class, and the print run of each."""

    scores: Floats
    runs: NDArray[Any]

    def __post_init__(self) -> None:
        check_scores(self.scores, "a class of probes")

    @cached_property
    def run_index(self) -> NDArray[np.intp]:
        return np.unique(self.runs, return_inverse=True)[1]

    @property
    def run_count(self) -> int:
        return int(self.run_index.max()) + 1

    @cached_property
    def effective_size(self) -> float:
        """The effective sample size of the scores, judged by their ranks."""
        ordered = np.sort(self.scores)
        ranks = ordered.searchsorted(self.scores) + ordered.searchsorted(self.scores, "right")
        return self.effective_size_for(ranks)

    def effective_size_for(self, values: NDArray[Any]) -> float:
        """How many independent codes would give as steady a mean of `values`."""
        count, runs = len(values), self.run_count
        if runs in (1, count):
            return runs
        deviations = values - values.mean()
        by_run = np.square(np.bincount(self.run_index, deviations)).sum() * runs / (runs - 1)
        by_code = np.square(deviations).sum() * count / (count - 1)
        design_effect = max(by_run / by_code, 1) if by_code else 1
        # Few runs give an unsure variance, as in Student's t.
        unsure = (stdtrit(count - 1, TAIL) / stdtrit(runs - 1, TAIL)) ** 2
        return max(count / design_effect * unsure, runs)


def clopper_pearson(rate: float, trials: float) -> tuple[float, float]:
    if not (0 <= rate <= 1 and trials > 0):
        raise CdplabError(f"A rate of {rate} in {trials} trials has no interval.")
    hits, misses = rate * trials, (1 - rate) * trials
    low = betaincinv(hits, misses + 1, TAIL) if rate > 0 else 0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if rate < 1 else 1
    return float(low), float(high)


def rate_interval(sample: ScoreSample, errors: NDArray[np.bool_]) -> tuple[float, float]:
    """Rare errors say little about how alike a run's codes are, so their scores count too."""
    return clopper_pearson(
        errors.mean(), min(sample.effective_size, sample.effective_size_for(errors))
    )


def measure(originals: ScoreSample, fakes: ScoreSample, threshold: float) -> dict[str, float]:
    """Counts, and each of AUC, EER, P_miss and P_fa with its interval."""
    if np.isnan(threshold):
        raise CdplabError("The threshold is not a number (NaN), so no rate can be measured.")
    missed, accepted = originals.scores < threshold, fakes.scores >= threshold
    rates = separation(originals, fakes) | {
        "p_miss": (missed.mean(), *rate_interval(originals, missed)),
        "p_fa": (accepted.mean(), *rate_interval(fakes, accepted)),
    }
    return {"originals": len(missed), "fakes": len(accepted), "threshold": threshold} | {
        name + suffix: float(value)
        for name, values in rates.items()
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    }


def separation(originals: ScoreSample, fakes: ScoreSample) -> dict[str, tuple[float, float, float]]:
    """The AUC and the EER, each with the ends of its interval.

    They vary no more than a binomial rate on the smaller class does (for the AUC, Birnbaum and
    Klose 1957), so they get that rate's interval. Unlike a bootstrap's, it doesn't shrink to
    nothing when the classes separate.
    """
    curve = error_curve(originals.scores, fakes.scores)
    size = min(originals.effective_size, fakes.effective_size)
    # Rounding removes the drift of long sums, which could leave a perfect AUC just off 1.
    auc, eer = (np.round([curve.auc, curve.eer], 12) + 0.0).tolist()
    return {"auc": (auc, *clopper_pearson(auc, size)), "eer": (eer, *clopper_pearson(eer, size))}
