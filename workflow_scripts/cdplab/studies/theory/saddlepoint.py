"""Error rates by the saddlepoint approximation, in Barndorff-Nielsen's r* form."""

import math
from dataclasses import replace

from scipy.optimize import brentq
from scipy.special import log_ndtr, ndtri

from cdplab.studies.theory.hypotheses import Hypotheses
from cdplab.studies.theory.operating_point import OperatingPoint, randomised_log_p_fa
from cdplab.studies.theory.tilting import (
    FAKE,
    ORIGINAL,
    STEEPEST_TILT,
    Tilted,
    chernoff_tilt,
    tilted,
)

# That of a count of rare events of which about four are expected.
MOST_LYAPUNOV_RATIO = 0.5
# Uneven gaps between scores are smoothed over. Up to this size in nats, that matters little.
WIDEST_UNEVEN_GAP = 1.0


def saddlepoint(test: Hypotheses, miss_rate: float) -> OperatingPoint:
    steepest = chernoff_tilt(test, miss_rate)
    if steepest is None:
        return _at_lowest_score(test, miss_rate)
    step = test.lattice_step

    def surplus(tilt: float) -> float:
        return _normal_score(tilted(test, tilt), ORIGINAL, step) - ndtri(miss_rate)

    # The true miss rate is too low at one end and, unless errors are very rare, too high at the
    # other. Where the approximation disagrees it has broken down, and Chernoff's threshold stands.
    solvable = surplus(steepest) < 0 < surplus(ORIGINAL)
    at = tilted(test, brentq(surplus, steepest, ORIGINAL, xtol=1e-9) if solvable else steepest)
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
        return OperatingPoint(threshold, randomised_log_p_fa(threshold, 0, -math.inf, miss_rate))
    # The mean crosses the whole lattice well within this many steps' worth of tilt.
    reach = min(2000 / step, 100 * STEEPEST_TILT)
    tilt = brentq(lambda s: tilted(test, s).mean - cut, near.tilt - reach, near.tilt + reach)
    at = tilted(test, tilt)
    log_rejected = log_ndtr(_normal_score(at, ORIGINAL, step))
    log_accepted = log_ndtr(-_normal_score(at, FAKE, step))
    return OperatingPoint(
        threshold, randomised_log_p_fa(threshold, log_rejected, log_accepted, miss_rate)
    )


def _at_lowest_score(test: Hypotheses, miss_rate: float) -> OperatingPoint:
    """No tail is left to approximate: only some of the lowest-scoring codes are rejected."""
    at = tilted(test, -STEEPEST_TILT)
    log_fakes_rejected = min(math.log(miss_rate) - min(at.mean, 0), -1e-300)
    return OperatingPoint(at.mean, math.log(-math.expm1(log_fakes_rejected)))
