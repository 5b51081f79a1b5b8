"""Putting a candidate to codes that played no part in choosing it.

The models, the threshold, the number of codes and the errors allowed are all fixed before the
first of those codes is drawn. Each code is a print run of its own, so errors are binomial.
"""

import math
from dataclasses import dataclass

import numpy as np

from cdplab.evaluation.threats import ORIGINAL
from cdplab.evaluation.thresholds import threshold_for_miss_rate
from cdplab.images import Floats
from cdplab.studies.design import tails
from cdplab.studies.design.acceptance import SamplingPlan, sampling_plan
from cdplab.studies.design.answers import CONFIRMED, EXTRAPOLATED, FAILED, Row
from cdplab.studies.design.candidates import MARGIN, Candidate
from cdplab.studies.design.settings import DesignSpec
from cdplab.studies.design.streams import Bench, Kind, Probes, draw, independent, measured, stream
from cdplab.workflow.planning.fresh import Judge, counted_attacks

# The chance, over all attempts together, of confirming a design that misses its target.
RISK = 0.05
# The threshold is this lowest of its originals' scores. Its own rate then varies by 22%.
THRESHOLD_RANK = 20
UNDECIDED = "undecided"


@dataclass(frozen=True)
class Test:
    """One judge's threshold, and what the fresh codes made of it."""

    judge: Judge
    threshold: float
    scores: dict[Kind, Floats]
    rows: list[Row]


def confirm(bench: Bench, candidate: Candidate, target: DesignSpec, attempt: int) -> list[Test]:
    """A test under each condition, up to the first that fails."""
    tests = []
    for judge in candidate.design.judges():
        plans = _plans(candidate, judge, target)
        tests.append(_test(bench, judge, plans, target, attempt))
        if outcome(tests) == FAILED:
            break
    return tests


def outcome(tests: list[Test]) -> str:
    outcomes = {row["outcome"] for test in tests for row in test.rows}
    return next(each for each in (FAILED, EXTRAPOLATED, CONFIRMED) if each in outcomes)


def errors_of(kind: Kind, scores: Floats, threshold: float) -> int:
    return int((scores < threshold if kind.attack == ORIGINAL else scores >= threshold).sum())


def _plans(candidate: Candidate, judge: Judge, target: DesignSpec) -> dict[str, SamplingPlan]:
    """A design passes only if every rate does, so the rates needn't share the risk."""
    # Halved at least, so that the upper end of a passing rate's 95% interval is within the target.
    risk = RISK / max(target.attempts, 2)
    # The threshold's own rate may come out above its aim. Originals are cheap, and a design that
    # failed on them by chance would give way to a larger one for nothing.
    plans = {ORIGINAL: sampling_plan(target.p_miss, 2 * target.p_miss / MARGIN, risk)}
    for attack in counted_attacks(judge.spec):
        own = [row for row in candidate.forecasts if row["attack"] == attack]
        # An attack that is surely far weaker than the target needs fewer codes.
        most = max(row["p_fa_extrapolated_high"] for row in own)
        expected = min(max(most, target.p_fa / MARGIN**2), target.p_fa / MARGIN)
        plans[attack] = sampling_plan(target.p_fa, expected, risk)
    return plans


def _threshold(bench: Bench, judge: Judge, target: DesignSpec, attempt: int) -> float:
    aim = target.p_miss / MARGIN
    count = min(math.ceil(THRESHOLD_RANK / aim), target.most_codes)
    [originals] = draw(bench, judge, f"threshold{attempt}", {Probes(ORIGINAL): count}).values()
    return threshold_for_miss_rate(
        originals.scores, aim, extrapolate=lambda rate: tails.threshold_for(originals, rate)[0]
    )


def _test(
    bench: Bench, judge: Judge, plans: dict[str, SamplingPlan], target: DesignSpec, attempt: int
) -> Test:
    threshold = _threshold(bench, judge, target, attempt)
    counts = {Probes(name): min(plan.codes, target.most_codes) for name, plan in plans.items()}
    for scores in stream(bench, judge, f"attempt{attempt}", counts):
        if any(errors_of(k, s, threshold) > plans[k.attack].errors for k, s in scores.items()):
            break  # no further code could save it
    rows = [_row(kind, own, threshold, plans[kind.attack], target) for kind, own in scores.items()]
    return Test(judge, threshold, scores, [judge.conditions | row for row in rows])


def _row(
    kind: Kind, scores: Floats, threshold: float, plan: SamplingPlan, target: DesignSpec
) -> Row:
    errors, genuine = errors_of(kind, scores, threshold), kind.attack == ORIGINAL
    limit, extrapolate = (
        (target.p_miss, tails.rejected) if genuine else (target.p_fa, tails.accepted)
    )
    beyond = extrapolate(independent(scores), threshold)
    if errors > plan.errors:
        result = FAILED
    elif len(scores) == plan.codes:
        result = CONFIRMED
    elif len(scores) == target.most_codes:
        result = EXTRAPOLATED if max(beyond.high, errors / len(scores)) <= limit else FAILED
    else:
        result = UNDECIDED
    return (
        {"attack": kind.attack, "fake_printer": kind.fake_printer, "threshold": threshold}
        | {"target": limit, "codes_needed": plan.codes, "errors_allowed": plan.errors}
        | {"codes": len(scores), "errors": errors}
        | measured("rate", errors, len(scores))
        | beyond.columns("extrapolated")
        | {"outcome": result}
    )


def tail_points(test: Test) -> list[Row]:
    """Each kind's share of errors against the threshold, at ranks that suit a logarithmic axis."""
    curves = []
    for kind, scores in test.scores.items():
        ordered = np.sort(scores) if kind.attack == ORIGINAL else np.sort(scores)[::-1]
        ranks = np.unique(np.geomspace(1, len(scores), 80).round().astype(int))
        points = {"scores": ordered[ranks - 1].tolist(), "shares": (ranks / len(scores)).tolist()}
        names = {"attack": kind.attack, "fake_printer": kind.fake_printer}
        curves.append(names | {"threshold": test.threshold} | points)
    return curves
