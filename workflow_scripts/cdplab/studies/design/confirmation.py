"""Putting a design to codes that played no part in choosing it, and then to changed conditions.

The models, the threshold, the number of codes and the errors allowed are all fixed before the
first of those codes is drawn. Each code is a print run of its own, so errors are binomial.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrin

from cdplab.evaluation.intervals import ScoreSample, clopper_pearson
from cdplab.evaluation.threats import ORIGINAL
from cdplab.evaluation.thresholds import threshold_for_miss_rate
from cdplab.images import Floats
from cdplab.studies.design import tails
from cdplab.studies.design.fresh_codes import ORIGINALS, ProbeKind, Scenario, independent
from cdplab.studies.design.settings import NO_DRIFT, DesignSpec

Row = dict[str, Any]

# A design aims this many times below each target. One right at a target can't be shown to meet it.
MARGIN = 3
# The chance, over all attempts together, of confirming a design that misses its target.
RISK = 0.05
# The chance that a rate passes its test, if it is as expected.
POWER = 0.8
# The threshold is this lowest of its originals' scores. Its own rate then varies by 22%.
THRESHOLD_RANK = 20

# What fresh codes made of a rate. The first two pass it.
CONFIRMED, EXTRAPOLATED, FAILED, UNDECIDED = "confirmed", "extrapolated", "failed", "undecided"
# What a change of conditions does to the chosen design.
HOLDS, DOUBTFUL, BROKEN = "likely_holds", "doubtful", "broken"


@dataclass(frozen=True)
class Confirmation:
    """One scenario's threshold, and what the fresh codes made of it."""

    scenario: Scenario
    threshold: float
    scores: dict[ProbeKind, Floats]
    rows: list[Row]

    def tail_points(self) -> Iterator[Row]:
        """Each kind's share of errors against the threshold, at ranks for a logarithmic axis."""
        for kind, scores in self.scores.items():
            ordered = np.sort(scores) if kind == ORIGINALS else np.sort(scores)[::-1]
            ranks = np.unique(np.geomspace(1, len(scores), 80).round().astype(int))
            yield kind._asdict() | {
                "threshold": self.threshold,
                "scores": ordered[ranks - 1].tolist(),
                "shares": (ranks / len(scores)).tolist(),
            }


def confirm(
    scenarios: Iterable[Scenario], forecasts: list[Row], target: DesignSpec, attempt: int
) -> list[Confirmation]:
    """A test in each scenario, up to the first that fails. `forecasts` are from the sweep."""
    tests = []
    for scenario in scenarios:
        plans = _plans(scenario.attacks, forecasts, target)
        threshold = _threshold(scenario, target, attempt)
        counts = {name: min(plan.codes, target.most_codes) for name, plan in plans.items()}
        for scores in scenario.stream(f"attempt{attempt}", counts):
            if any(_errors(k, s, threshold) > plans[k.attack].errors for k, s in scores.items()):
                break  # no further code could save it
        rows = [
            {**scenario.conditions, **_tested(kind, own, threshold, plans[kind.attack], target)}
            for kind, own in scores.items()
        ]
        tests.append(Confirmation(scenario, threshold, scores, rows))
        if outcome(tests) == FAILED:
            break
    return tests


def outcome(tests: list[Confirmation]) -> str:
    outcomes = {row["outcome"] for test in tests for row in test.rows}
    return next(each for each in (FAILED, EXTRAPOLATED, CONFIRMED) if each in outcomes)


class SamplingPlan(NamedTuple):
    """The target is shown to be met if at most `errors` of this many `codes` go wrong."""

    codes: int
    errors: int


def sampling_plan(target: float, expected: float, risk: float) -> SamplingPlan:
    """The fewest codes for an exact binomial test.

    A rate at the target passes with a chance of at most `risk`, and the `expected` one with at
    least `POWER`.
    """
    if not 0 <= expected < target:
        raise ValueError("only a rate under the target can be shown to be so")
    for errors in itertools.count():
        codes = max(math.ceil(bdtrin(errors, risk, target)), errors + 1)
        if bdtr(errors, codes, expected) >= POWER:
            break
    return SamplingPlan(codes, errors)


def _plans(attacks: list[str], forecasts: list[Row], target: DesignSpec) -> dict[str, SamplingPlan]:
    """A design passes only if every rate does, so the rates needn't share the risk."""
    # Halved at least, so that the upper end of a passing rate's 95% interval is within the target.
    risk = RISK / max(target.attempts, 2)
    # The threshold's own rate may come out above its aim. Originals are cheap, and a design that
    # failed on them by chance would give way to a larger one for nothing.
    plans = {ORIGINAL: sampling_plan(target.p_miss, 2 * target.p_miss / MARGIN, risk)}
    for attack in attacks:
        own = [row for row in forecasts if row["attack"] == attack]
        # An attack that is surely far weaker than the target needs fewer codes.
        most = max(row["p_fa_extrapolated_high"] for row in own)
        expected = min(max(most, target.p_fa / MARGIN**2), target.p_fa / MARGIN)
        plans[attack] = sampling_plan(target.p_fa, expected, risk)
    return plans


def _threshold(scenario: Scenario, target: DesignSpec, attempt: int) -> float:
    aim = target.p_miss / MARGIN
    count = min(math.ceil(THRESHOLD_RANK / aim), target.most_codes)
    originals = scenario.draw(f"threshold{attempt}", {ORIGINAL: count})[ORIGINALS]
    return threshold_for_miss_rate(
        originals.scores, aim, extrapolate=lambda rate: tails.threshold_for(originals, rate)[0]
    )


def _tested(
    kind: ProbeKind, scores: Floats, threshold: float, plan: SamplingPlan, target: DesignSpec
) -> Row:
    errors, genuine = _errors(kind, scores, threshold), kind == ORIGINALS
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
        kind._asdict()
        | {"threshold": threshold, "target": limit}
        | {"codes_needed": plan.codes, "errors_allowed": plan.errors}
        | {"codes": len(scores), "errors": errors}
        | _measured("rate", errors, len(scores))
        | beyond.columns("extrapolated")
        | {"outcome": result}
    )


def robustness(test: Confirmation, attack: str, target: DesignSpec) -> Iterator[Row]:
    """What drift, and an attacker with more prints, do to a fixed model and threshold."""

    def draw(scenario: Scenario, *kinds: str) -> dict[ProbeKind, ScoreSample]:
        # Every row has the same codes and prints, so that rows differ by their change alone.
        return scenario.draw("robustness", dict.fromkeys(kinds, target.robustness_codes))

    scenario = test.scenario
    for (name, amount), drift in ({("none", 0.0): NO_DRIFT} | target.drift.drifts()).items():
        samples = draw(replace(scenario, drift=drift), ORIGINAL, attack)
        yield {"change": name, "amount": amount} | _strained(samples, test.threshold, target)

    originals = draw(scenario, ORIGINAL)
    granted = next(each.prints for kind, each in scenario.forgers.items() if kind.attack == attack)
    for prints in range(granted + 1, target.most_prints + 1):
        fakes = draw(scenario.averaging(attack, prints), attack)
        row = _strained(originals | fakes, test.threshold, target)
        yield {"change": "prints", "amount": prints} | row
        if row["p_fa_low"] > target.p_fa:
            return


def _strained(
    samples: Mapping[ProbeKind, ScoreSample], threshold: float, target: DesignSpec
) -> Row:
    errors = {kind: _errors(kind, each.scores, threshold) for kind, each in samples.items()}
    beyond = {k: tails.accepted(each, threshold) for k, each in samples.items() if k != ORIGINALS}
    worst = max(beyond, key=lambda kind: (errors[kind], beyond[kind]))
    codes = target.robustness_codes
    row: Row = worst._asdict() | {"codes": codes}
    row |= _measured("p_miss", errors[ORIGINALS], codes) | _measured("p_fa", errors[worst], codes)
    row |= beyond[worst].columns("p_fa_extrapolated")
    if row["p_miss_low"] > target.p_miss or row["p_fa_low"] > target.p_fa:
        return row | {"outcome": BROKEN}
    within = row["p_miss"] < target.p_miss and max(row["p_fa"], beyond[worst].rate) < target.p_fa
    return row | {"outcome": HOLDS if within else DOUBTFUL}


def _errors(kind: ProbeKind, scores: Floats, threshold: float) -> int:
    return int((scores < threshold if kind == ORIGINALS else scores >= threshold).sum())


def _measured(name: str, errors: int, codes: int) -> dict[str, float]:
    low, high = clopper_pearson(errors / codes, codes)
    return {name: errors / codes, f"{name}_low": low, f"{name}_high": high}
