"""Scoring sets of captures, choosing among the scores, and setting thresholds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaincinv

from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import TAIL, Sample, clopper_pearson
from cdplab.evaluation.rates import error_curve, threshold_for_miss_rate
from cdplab.images import Floats
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture, turned
from cdplab.verification.record import Rate, SamePrintRule
from cdplab.verification.scores import MISMATCH, SAME_PRINT, Score

# A few codes rank the scores unsurely, so a rival must beat the detector by this much AUC.
CLEAR_LEAD = 0.02
# Over two standard errors above chance, with the usual numbers of originals and fakes.
TELLING_AUC = 0.75
CHANCE_SDS = 5.0
CONFIDENCE = 0.8
# Two real prints of one code may share more than two simulated ones do.
UNMODELLED_LIKENESS = 0.1


class Threshold(NamedTuple):
    value: float
    miss_rate: float
    """As asked, unless the gate's refusals alone put it higher."""
    interval: tuple[float, float]


def scores_of(score: Score, captures: Sequence[Capture | None]) -> Floats:
    """A capture that was refused scores below any threshold."""
    values = np.full(len(captures), -np.inf)
    values[[each is not None for each in captures]] = score.of(list(filter(None, captures)))
    return values


def in_worse_pose(score: Score, *poses: Sequence[Capture | None]) -> Floats:
    """A threshold on these keeps its miss rate in each pose, and in any mixture of them."""
    return np.min([scores_of(score, pose) for pose in poses], axis=0)


def worst_auc(originals: Sequence[Floats], fakes: Floats) -> float:
    return min(error_curve(genuine, fakes).auc for genuine in originals)


def choose(aucs: Mapping[str, Sequence[float]]) -> str:
    """From each score's AUC against each kind of fake, by the kind that it tells apart worst.

    A kind that no score tells apart would rank them by luck alone, and so has no say.
    """
    table = np.array(list(aucs.values()))
    telling = table[:, table.max(axis=0) >= TELLING_AUC]
    worst = dict(zip(aucs, telling.min(axis=1, initial=1), strict=True))
    best = max(worst, key=worst.__getitem__)
    return best if worst[best] > worst[MISMATCH] + CLEAR_LEAD else MISMATCH


def check_varies(score: Score, captures: Sequence[Capture | None]) -> None:
    """A threshold on a constant would pass every original, and every fake with it."""
    if np.ptp(score.of(list(filter(None, captures)))) == 0:
        raise CdplabError(
            "The score is the same for every original and fake, so training has failed. "
            "Enroll again, with another --seed."
        )


def set_threshold(scores: Floats, runs: Sequence[str] | None, miss_rate: float) -> Threshold:
    """From held-out originals, with -inf for those refused. `runs` widen the interval."""
    count, refused = len(scores), int(np.isinf(scores).sum())
    # The chance of falling below the k-th lowest of n scores is Beta(k, n + 1 - k). A user has
    # one threshold, not an average over many, so its own rate should very likely be low enough.
    ranks = np.arange(1, count + 1)
    confident = betainc(ranks, count + 1 - ranks, miss_rate) >= CONFIDENCE
    rank = max(int(confident.sum()), refused + 1)
    value = threshold_for_miss_rate(scores, rank / (count + 1))
    share = 1.0 if runs is None else Sample(scores, np.array(runs)).worth / count
    low, high = betaincinv(rank * share, (count + 1 - rank) * share, [TAIL, 1 - TAIL])
    return Threshold(value, max(miss_rate, rank / (count + 1)), (float(low), float(high)))


def passing(scores: Floats, threshold: float) -> Rate:
    count = int((scores >= threshold).sum())
    low, high = clopper_pearson(count / len(scores), len(scores))
    return Rate(count=count, total=len(scores), low=low, high=high)


def same_print_rule(
    other_prints: Sequence[tuple[Capture, Capture]],
    rescans: Sequence[tuple[Capture, Capture]],
    seed: Seed,
) -> SamePrintRule:
    """Always above what two prints of one code share by chance, as the simulated `other_prints` do.

    If k of n real `rescans` fall short of it, at most k + 1 in n + 1 fresh ones are expected to.
    """
    if len(other_prints) < 2:
        raise CdplabError("Too few simulated prints show their codes. Check --calibration.")
    chance = SAME_PRINT.of(*zip(*other_prints, strict=True))
    ceiling = float(chance.mean() + CHANCE_SDS * chance.std(ddof=1))
    if not rescans:
        return SamePrintRule(threshold=ceiling + UNMODELLED_LIKENESS, rescans=0, missed=0)
    probes, references = zip(*rescans, strict=True)
    real = np.min([SAME_PRINT.of(pose, references) for pose in (probes, turned(probes, seed))], 0)
    clear = real[real > ceiling]
    threshold = (ceiling + clear.min()) / 2 if len(clear) else ceiling
    return SamePrintRule(threshold=threshold, rescans=len(real), missed=len(real) - len(clear))
