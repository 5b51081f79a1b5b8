"""Error rates from random codes: drawn as they come, or drawn near the threshold and weighted.

Both methods set their threshold from their own sample, so each checks the saddlepoint's too.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from cdplab.images import Floats
from cdplab.seeds import Seed
from cdplab.studies.theory.hypotheses import Hypotheses
from cdplab.studies.theory.operating_point import OperatingPoint, randomised_log_p_fa
from cdplab.studies.theory.tilting import FAKE, ORIGINAL, chernoff_tilt, tilted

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
    tilt = chernoff_tilt(test, miss_rate)
    proposal = tilted(test, ORIGINAL if tilt is None else tilt)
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
        log_p_fa = randomised_log_p_fa(threshold, log_rejected, log_accepted, miss_rate)
        influence = np.exp(np.where(rejected, knock_on, -np.inf)) - fakes_rejected
        influence /= math.exp(log_p_fa)
    else:
        log_accepted = logsumexp(np.where(rejected, -np.inf, as_fake)) - math.log(codes)
        log_p_fa = randomised_log_p_fa(threshold, log_rejected, log_accepted, miss_rate)
        with np.errstate(over="ignore", invalid="ignore"):  # if no fake at all was accepted
            influence = np.exp(np.where(rejected, knock_on, as_fake) - log_p_fa)
    with np.errstate(over="ignore", invalid="ignore"):
        relative_error = math.sqrt(influence.var(axis=1, ddof=1).sum() / codes)
    reliable = place < scores.size and relative_error < MOST_RELATIVE_ERROR
    return OperatingPoint(threshold, log_p_fa, relative_error, reliable)
