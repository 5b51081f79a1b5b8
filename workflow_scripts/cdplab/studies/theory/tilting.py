"""The distributions between fake and original, in which rare scores become typical."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from cdplab.images import Floats
from cdplab.studies.theory.hypotheses import Hypotheses

FAKE, ORIGINAL = 0.0, 1.0
# Beyond this, rounding errors in the log ratios would be tilted into view.
STEEPEST_TILT = 2.0**24


@dataclass(frozen=True)
class Tilted:
    """Fakes reweighted by exp(tilt * score): a tilt of 0 gives fakes, and 1 gives originals."""

    tilt: float
    probabilities: Floats
    """(colour, outcome)."""
    cumulant: float
    """The log of the mean of exp(tilt * score) over fakes."""
    mean: float
    sd: float
    skewness: float
    lyapunov_ratio: float
    """The symbols' absolute third moments over sd cubed: small if the score is nearly normal."""

    def log_density_ratio(self, source: float, scores: Floats) -> Floats:
        """How much likelier codes with these scores are from `FAKE` or `ORIGINAL` than here."""
        return self.cumulant - (self.tilt - source) * scores

    def divergence(self, source: float) -> float:
        """Kullback-Leibler, from `FAKE` or `ORIGINAL`: Chernoff's exponent at `mean`."""
        return max((self.tilt - source) * self.mean - self.cumulant, 0.0)


def tilted(test: Hypotheses, tilt: float) -> Tilted:
    # By hand: scipy's logsumexp and softmax would take most of a game's time.
    exponents = np.log(test.fake) + tilt * test.log_ratios
    peaks = exponents.max(axis=1, keepdims=True)
    weights = np.exp(exponents - peaks)
    totals = weights.sum(axis=1, keepdims=True)
    probabilities = weights / totals
    means = (probabilities * test.log_ratios).sum(axis=1)
    deviations = test.log_ratios - means[:, None]
    squares = test.counts[:, None] * probabilities * deviations**2
    sd = max(math.sqrt(squares.sum()), 1e-100)
    return Tilted(
        tilt,
        probabilities,
        cumulant=float(test.counts @ (peaks + np.log(totals))[:, 0]),
        mean=float(test.counts @ means),
        sd=sd,
        skewness=float((squares * deviations).sum()) / sd**3,
        lyapunov_ratio=float((squares * abs(deviations)).sum()) / sd**3,
    )


def chernoff_tilt(test: Hypotheses, miss_rate: float) -> float | None:
    """The tilt at whose mean Chernoff's bound on P_miss equals `miss_rate`.

    None if even the lowest score isn't that rare, or originals and fakes are all but the same.
    """

    def surplus(tilt: float) -> float:
        return tilted(test, tilt).divergence(ORIGINAL) + math.log(miss_rate)

    reach = 1.0
    while surplus(ORIGINAL - reach) < 0:
        reach *= 4
        if reach > STEEPEST_TILT:
            return None
    return brentq(surplus, ORIGINAL - reach, ORIGINAL, xtol=1e-9)
