"""What drift, and an attacker with several prints, do to a fixed model and threshold."""

from collections.abc import Iterator, Mapping

from cdplab.evaluation.intervals import ScoreSample
from cdplab.evaluation.threats import ORIGINAL
from cdplab.studies.design import tails
from cdplab.studies.design.answers import BROKEN, DOUBTFUL, HOLDS, Row
from cdplab.studies.design.confirmation import Test, errors_of
from cdplab.studies.design.settings import DesignSpec
from cdplab.studies.design.streams import Bench, Kind, Probes, draw, measured
from cdplab.workflow.experiment import estimator_of
from cdplab.workflow.planning.fresh import UNCHANGED, Change

# Every row has the same codes and prints, so that rows differ by their change alone.
SPLIT = "robustness"


def robustness(bench: Bench, test: Test, attack: str, target: DesignSpec) -> Iterator[Row]:
    drifts = {("none", 0.0): UNCHANGED} | {
        (name, sign * amount): Change(**{name: 1 + sign * amount})
        for name, amount in target.drift
        for sign in (-1, 1)
        if amount
    }
    wanted = [Probes(kind, change) for change in drifts.values() for kind in (ORIGINAL, attack)]
    samples = draw(bench, test.judge, SPLIT, dict.fromkeys(wanted, target.robustness_codes))
    for (name, amount), change in drifts.items():
        own = {kind: sample for kind, sample in samples.items() if kind.change == change}
        yield {"change": name, "amount": amount} | _row(own, test.threshold, target)

    originals = {Kind(ORIGINAL): samples[Kind(ORIGINAL)]}
    granted = estimator_of(test.judge.spec, attack)[1].prints
    for prints in range(granted + 1, target.most_prints + 1):
        counts = {Probes(attack, Change(prints=prints)): target.robustness_codes}
        row = _row(originals | draw(bench, test.judge, SPLIT, counts), test.threshold, target)
        yield {"change": "prints", "amount": prints} | row
        if row["p_fa_low"] > target.p_fa:
            return


def _row(samples: Mapping[Kind, ScoreSample], threshold: float, target: DesignSpec) -> Row:
    errors = {kind: errors_of(kind, each.scores, threshold) for kind, each in samples.items()}
    [genuine] = (kind for kind in samples if kind.attack == ORIGINAL)
    beyond = {k: tails.accepted(each, threshold) for k, each in samples.items() if k != genuine}
    worst, codes = (
        max(beyond, key=lambda kind: (errors[kind], beyond[kind])),
        target.robustness_codes,
    )
    row: Row = {"attack": worst.attack, "fake_printer": worst.fake_printer, "codes": codes}
    row |= measured("p_miss", errors[genuine], codes) | measured("p_fa", errors[worst], codes)
    row |= beyond[worst].columns("p_fa_extrapolated")
    if row["p_miss_low"] > target.p_miss or row["p_fa_low"] > target.p_fa:
        return row | {"outcome": BROKEN}
    within = row["p_miss"] < target.p_miss and max(row["p_fa"], beyond[worst].rate) < target.p_fa
    return row | {"outcome": HOLDS if within else DOUBTFUL}
