"""The error rates of the Neyman-Pearson test between original and fake, four ways.

| Method | Gives | Needs |
|---|---|---|
| `exact_binomial` | The exact rate | The binarised test |
| `saddlepoint` | A close approximation, at once | A score that is nearly normal once tilted |
| `importance_sampling` | An estimate and its standard error | Nothing |
| `monte_carlo` | The same | Errors common enough to count |

The last two set the threshold from their own sample, so they check the saddlepoint's too.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import gammaln, log_ndtr, logsumexp, ndtri

from cdplab.channel.memoryless import binarised, read_as_ink
from cdplab.images import Floats
from cdplab.seeds import Seed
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


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    """Higher scores are accepted, lower ones rejected, and equal ones left to chance."""
    log_p_fa: float
    """A natural logarithm, because the rate itself can underflow."""
    relative_error: float = math.nan
    """The standard error of P_fa over P_fa, if it was sampled."""
    reliable: bool = True
    """False where the method is used outside the conditions that make it accurate."""

    @property
    def p_fa_columns(self) -> dict[str, float]:
        return {"p_fa": math.exp(self.log_p_fa), "log10_p_fa": self.log_p_fa / math.log(10)}


def _randomised_log_p_fa(
    threshold: float, log_rejected: float, log_accepted: float, miss_rate: float
) -> float:
    """Log P_fa of the test that misses exactly `miss_rate`, though scores are discrete.

    Rejecting all scores up to and including `threshold` rejects originals and accepts fakes at
    the given log rates. It rejects too many, so the surplus is accepted at the threshold, where
    a fake is exp(-threshold) times as likely as an original.
    """
    surplus = math.exp(log_rejected) - miss_rate
    log_surplus = math.log(surplus) if surplus > 0 else -math.inf
    # Guessing at random already achieves 1 - miss_rate.
    return min(float(np.logaddexp(log_accepted, log_surplus - threshold)), math.log1p(-miss_rate))


# Exactly: the score of the binarised test is set by two binomial counts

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
        high, _randomised_log_p_fa(high, log_rejected(high), log_accepted, miss_rate)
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


# Tilting: the distributions between fake and original, in which rare scores become typical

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


def _tilted(test: Hypotheses, tilt: float) -> Tilted:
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


def _chernoff_tilt(test: Hypotheses, miss_rate: float) -> float | None:
    """The tilt at whose mean Chernoff's bound on P_miss equals `miss_rate`.

    None if even the lowest score isn't that rare, or originals and fakes are all but the same.
    """

    def surplus(tilt: float) -> float:
        return _tilted(test, tilt).divergence(ORIGINAL) + math.log(miss_rate)

    reach = 1.0
    while surplus(ORIGINAL - reach) < 0:
        reach *= 4
        if reach > STEEPEST_TILT:
            return None
    return brentq(surplus, ORIGINAL - reach, ORIGINAL, xtol=1e-9)


# By the saddlepoint approximation, in Barndorff-Nielsen's r* form

# That of a count of rare events of which about four are expected.
MOST_LYAPUNOV_RATIO = 0.5
# Uneven gaps between scores are smoothed over. Up to this size in nats, that matters little.
WIDEST_UNEVEN_GAP = 1.0


def saddlepoint(test: Hypotheses, miss_rate: float) -> OperatingPoint:
    steepest = _chernoff_tilt(test, miss_rate)
    if steepest is None:
        return _at_lowest_score(test, miss_rate)
    step = test.lattice_step

    def surplus(tilt: float) -> float:
        return _normal_score(_tilted(test, tilt), ORIGINAL, step) - ndtri(miss_rate)

    # The true miss rate is too low at one end and, unless errors are very rare, too high at the
    # other. Where the approximation disagrees it has broken down, and Chernoff's threshold stands.
    solvable = surplus(steepest) < 0 < surplus(ORIGINAL)
    at = _tilted(test, brentq(surplus, steepest, ORIGINAL, xtol=1e-9) if solvable else steepest)
    if step:
        point = _on_lattice(test, at, miss_rate)
    else:
        log_p_fa = log_ndtr(-_normal_score(at, FAKE, step))
        point = OperatingPoint(at.mean, min(float(log_p_fa), math.log1p(-miss_rate)))
    lumpy = test.is_binary and not step and test.outcome_gaps.max() > WIDEST_UNEVEN_GAP
    near_normal = at.lyapunov_ratio < MOST_LYAPUNOV_RATIO
    return replace(point, reliable=bool(solvable and near_normal and not lumpy))


def _normal_score(at: Tilted, source: float, step: float) -> float:
    """r*: the standard normal quantile of the chance that `source` scores below `at.mean`.

    On a lattice of `step`, this holds midway between two scores (Daniels' second correction).
    """
    slope = at.tilt - source
    root = math.copysign(math.sqrt(2 * at.divergence(source)), slope)
    if abs(root) < 1e-3:  # the formula below tends to 0 / 0
        return root + at.skewness / 6
    log_slope = math.log(abs(slope))
    if half := abs(slope) * step / 2:
        log_slope = half + math.log(-math.expm1(-2 * half) / step)  # 2 sinh(half) / step
    return root + (log_slope + math.log(at.sd / abs(root))) / root


def _on_lattice(test: Hypotheses, near: Tilted, miss_rate: float) -> OperatingPoint:
    """The threshold is the possible score nearest to `near.mean`."""
    (lowest, highest), step = test.score_range, test.lattice_step
    threshold = lowest + step * round((near.mean - lowest) / step)
    cut = threshold + step / 2
    if cut > highest:
        return OperatingPoint(threshold, _randomised_log_p_fa(threshold, 0, -math.inf, miss_rate))
    # The mean crosses the whole lattice well within this many steps' worth of tilt.
    reach = min(2000 / step, 100 * STEEPEST_TILT)
    tilt = brentq(lambda s: _tilted(test, s).mean - cut, near.tilt - reach, near.tilt + reach)
    at = _tilted(test, tilt)
    log_rejected = log_ndtr(_normal_score(at, ORIGINAL, step))
    log_accepted = log_ndtr(-_normal_score(at, FAKE, step))
    return OperatingPoint(
        threshold, _randomised_log_p_fa(threshold, log_rejected, log_accepted, miss_rate)
    )


def _at_lowest_score(test: Hypotheses, miss_rate: float) -> OperatingPoint:
    """No tail is left to approximate: only some of the lowest-scoring codes are rejected."""
    at = _tilted(test, -STEEPEST_TILT)
    log_fakes_rejected = min(math.log(miss_rate) - min(at.mean, 0), -1e-300)
    return OperatingPoint(at.mean, math.log(-math.expm1(log_fakes_rejected)))


# From random codes: drawn as they come, or drawn near the threshold and weighted

CODES_AT_ONCE = 4096
MOST_RELATIVE_ERROR = 0.2


def monte_carlo(test: Hypotheses, miss_rate: float, samples: int, seed: Seed) -> OperatingPoint:
    """Counts errors among `samples` originals and as many fakes."""
    originals = _draw_scores(test, test.original, samples, seed.child("originals"))
    fakes = _draw_scores(test, test.fake, samples, seed.child("fakes"))
    counted, ignored = np.zeros(samples), np.full(samples, -np.inf)
    return _weighted_point(
        np.stack([originals, fakes]),
        np.stack([counted, ignored]),
        np.stack([ignored, counted]),
        miss_rate,
    )


def importance_sampling(
    test: Hypotheses, miss_rate: float, samples: int, seed: Seed
) -> OperatingPoint:
    """Draws codes that score near the threshold, each standing for both originals and fakes."""
    tilt = _chernoff_tilt(test, miss_rate)
    proposal = _tilted(test, ORIGINAL if tilt is None else tilt)
    scores = _draw_scores(test, proposal.probabilities, samples, seed)[None]
    as_original, as_fake = (proposal.log_density_ratio(kind, scores) for kind in (ORIGINAL, FAKE))
    # Tilted past the fakes, most of them score above the sample, so the rejected are weighed.
    point = _weighted_point(scores, as_original, as_fake, miss_rate, proposal.tilt < FAKE)
    return replace(point, reliable=point.reliable and tilt is not None)


def _draw_scores(test: Hypotheses, table: Floats, samples: int, seed: Seed) -> Floats:
    """Draws how often each outcome occurs, which costs the same for codes of any size."""
    generator, scores = seed.generator(), np.zeros(samples)
    for part in np.array_split(scores, math.ceil(samples / CODES_AT_ONCE)):
        for count, chances, ratios in zip(test.counts, table, test.log_ratios, strict=True):
            part += generator.multinomial(count, chances / chances.sum(), len(part)) @ ratios
    return scores


def _weighted_point(
    scores: Floats,
    as_original: Floats,
    as_fake: Floats,
    miss_rate: float,
    from_rejected_fakes: bool = False,
) -> OperatingPoint:
    """From scores and their log weights, each of shape (independent samples, codes)."""
    codes = scores.shape[1]
    order = np.argsort(scores, axis=None)
    log_missed = np.logaddexp.accumulate(as_original.ravel()[order]) - math.log(codes)
    place = int(log_missed.searchsorted(math.log(miss_rate)))
    threshold = float(scores.ravel()[order[min(place, scores.size - 1)]])
    rejected = scores <= threshold
    log_rejected = logsumexp(as_original[rejected]) - math.log(codes)

    # A sample that rejects too many originals lowers the threshold, which lets in fakes at
    # exp(-threshold) each. With that term, the standard error covers the threshold's error too.
    knock_on = as_original - threshold
    if from_rejected_fakes:
        fakes_rejected = np.exp(np.where(rejected, as_fake, -np.inf))
        log_accepted = math.log(max(1 - fakes_rejected.mean(), 1 / codes))
        log_p_fa = _randomised_log_p_fa(threshold, log_rejected, log_accepted, miss_rate)
        influence = np.exp(np.where(rejected, knock_on, -np.inf)) - fakes_rejected
        influence /= math.exp(log_p_fa)
    else:
        log_accepted = logsumexp(np.where(rejected, -np.inf, as_fake)) - math.log(codes)
        log_p_fa = _randomised_log_p_fa(threshold, log_rejected, log_accepted, miss_rate)
        with np.errstate(over="ignore", invalid="ignore"):  # if no fake at all was accepted
            influence = np.exp(np.where(rejected, knock_on, as_fake) - log_p_fa)
    with np.errstate(over="ignore", invalid="ignore"):
        relative_error = math.sqrt(influence.var(axis=1, ddof=1).sum() / codes)
    reliable = place < scores.size and relative_error < MOST_RELATIVE_ERROR
    return OperatingPoint(threshold, log_p_fa, relative_error, reliable)
