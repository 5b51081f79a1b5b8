"""Extrapolating the tails of scores, to rates that the codes at hand can't measure.

The fit is to the scores of whole codes, so it takes in how prints and runs differ. Nothing is
assumed of the symbols within a code: treating them as independent would promise far too much.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri

from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import TAIL, ScoreSample
from cdplab.images import Floats
from cdplab.seeds import Seed

RESAMPLES = 200
FEWEST_IN_TAIL = 3
# Arrays over fits are (shape, resample), and resample 0 is the sample itself.
NORMAL, EXPONENTIAL = 0, 1


class Extrapolation(NamedTuple):
    """A rate. Its range spans the 95% intervals of a normal and of an exponential tail."""

    rate: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, Any]:
        return {name: self.rate, f"{name}_low": self.low, f"{name}_high": self.high}


@dataclass(frozen=True)
class Tail:
    """Straight lines through the highest values, on normal and on exponential probability paper."""

    values: Floats
    """Those values, highest first."""
    intercept: Floats
    slope: Floats
    everything: Floats
    effective_size: float
    """The number of independent codes that would be as telling as `everything`."""
    quantiles: Floats
    """For each resample, the quantile at which a counted share is drawn."""

    @classmethod
    def of(cls, sample: ScoreSample, purpose: str) -> "Tail":
        values, runs, count = sample.scores, sample.run_index, len(sample.scores)
        if not np.isfinite(values).all():
            raise CdplabError(f"Some scores of {purpose} are infinite, so no tail can be fitted.")
        if count < FEWEST_IN_TAIL:
            raise CdplabError(f"{count} {purpose} are too few to fit a tail to. Use more codes.")
        # A fifth of a small sample. Of a large one, a share that shrinks towards the tail itself.
        size = max(min(count // 5, 4 * math.isqrt(count)), FEWEST_IN_TAIL)
        top = np.argsort(-values, kind="stable")[:size]
        # A Bayesian bootstrap over print runs. Runs with no code in the tail only add to the total.
        generator = Seed(0).child("tail", purpose).generator()
        tail_runs, run_of = np.unique(runs[top], return_inverse=True)
        sizes = np.bincount(runs)
        run_weights = generator.standard_exponential((RESAMPLES + 1, len(tail_runs)))
        others, rest = len(sizes) - len(tail_runs), count - sizes[tail_runs].sum()
        rest_weight = generator.gamma(max(others, 1), 1 / max(others, 1), RESAMPLES + 1)
        run_weights[0], rest_weight[0] = 1, 1
        weights, total = run_weights[:, run_of], run_weights @ sizes[tail_runs] + rest * rest_weight

        x, y = _paper((weights.cumsum(axis=1) - weights / 2) / total[:, None]), values[top]
        weights = weights / weights.sum(axis=1, keepdims=True)
        x_mean, y_mean = (weights * x).sum(axis=-1), weights @ y
        dx, dy = x - x_mean[..., None], y - y_mean[:, None]
        slope = np.maximum((weights * dx * dy).sum(axis=-1) / (weights * dx**2).sum(axis=-1), 1e-12)
        quantiles = np.append(0.5, generator.random(RESAMPLES))
        intercept = y_mean - slope * x_mean
        return cls(y, intercept, slope, np.sort(values), sample.effective_size, quantiles)

    def level(self, rate: float) -> Floats:
        """The value that this share reaches, by each fit."""
        if rate * len(self.everything) > len(self.values):
            levels = np.quantile(self.everything, 1 - self._resampled(np.array(rate)))
            return np.broadcast_to(levels, self.slope.shape)
        return self.intercept + self.slope * _paper(np.array([rate]))

    def share_reaching(self, level: Floats | float) -> Floats:
        """By each fit. Short of the tail, or if it is all one value, codes are counted instead."""
        level = np.broadcast_to(level, self.slope.shape)
        x = (level - self.intercept) / self.slope
        fitted = np.stack([ndtr(-x[NORMAL]), np.exp(-np.maximum(x[EXPONENTIAL], 0))])
        counted = 1 - self.everything.searchsorted(level) / len(self.everything)
        countable = (level <= self.values[-1]) | (self.values[0] == self.values[-1])
        return np.where(countable, self._resampled(counted), fitted)

    def _resampled(self, shares: Floats) -> Floats:
        size = self.effective_size
        drawn = betaincinv(shares * size + 0.5, (1 - shares) * size + 0.5, self.quantiles)
        return np.where(np.arange(RESAMPLES + 1) == 0, shares, drawn)


def _negated(originals: ScoreSample) -> ScoreSample:
    """It is the lowest scores that are rejected."""
    return ScoreSample(-originals.scores, originals.runs)


def threshold_for(originals: ScoreSample, miss_rate: float) -> Floats:
    """By each resample, on an exponential tail: poor prints trail far below the others."""
    return -Tail.of(_negated(originals), "originals").level(miss_rate)[EXPONENTIAL]


def accepted(fakes: ScoreSample, threshold: Floats | float) -> Extrapolation:
    """On a normal tail, since a fake can be little better than free of errors."""
    return _extrapolated(fakes, "fakes", threshold, NORMAL)


def rejected(originals: ScoreSample, threshold: float) -> Extrapolation:
    below = -np.nextafter(threshold, -np.inf)
    return _extrapolated(_negated(originals), "originals", below, EXPONENTIAL)


def _paper(shares: Floats) -> Floats:
    return np.stack([-ndtri(shares), -np.log(shares)])


def _extrapolated(
    sample: ScoreSample, purpose: str, level: Floats | float, shape: int
) -> Extrapolation:
    if np.isnan(level).any():
        raise CdplabError("The threshold is not a number (NaN), so no rate can be estimated.")
    if sample.run_count == 1 or len(sample.scores) < FEWEST_IN_TAIL:
        # Resampling would find no spread, and so claim that the rate is sure.
        return Extrapolation(float(np.mean(sample.scores >= np.ravel(level)[0])), 0.0, 1.0)
    shares = Tail.of(sample, purpose).share_reaching(level)
    rate, ends = shares[shape, 0], np.quantile(shares[:, 1:], [TAIL, 1 - TAIL], axis=1)
    return Extrapolation(float(rate), float(min(rate, *ends[0])), float(max(rate, *ends[1])))
