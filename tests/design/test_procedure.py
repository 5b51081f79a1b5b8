"""Choosing, confirming and straining a design, on a bench whose scores have known distributions."""

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter
from scipy import stats

from cdplab.config.preset_files import load_scanner
from cdplab.errors import CdplabError
from cdplab.studies.design import candidates, confirmation
from cdplab.studies.design.candidates import Point
from cdplab.studies.design.question import answer
from cdplab.studies.design.streams import Kind, independent
from cdplab.studies.design.words import headline, summary
from cdplab.workflow.planning.fresh import Change, Design
from small_design import SMALL
from support import plan_of

TARGET = {"p_miss": 0.03, "p_fa": 0.01, "robustness_codes": 400, "most_prints": 6}


class NormalBench:
    """Originals score N(0, 1), and fakes N(-gap, 1) with a gap by size and number of prints."""

    def __init__(self, gap, seed=0):
        self.gap, self.generator, self.largest_chunk = gap, np.random.default_rng(seed), 0

    def __call__(self, jobs):
        return [self._score(job) for job in jobs]

    def _score(self, job):
        templates, [probes] = job.arguments["templates"].arguments, job.arguments["probes"]
        self.largest_chunk = max(self.largest_chunk, templates["count"])
        scores = self.generator.normal(size=templates["count"])
        if probes["scans"].arguments["scanner"].blur_um > load_scanner("v850-2400").blur_um:
            scores -= 1.5  # out of focus
        if probes["fake_printer"]:
            prints = len(probes["scans"].arguments["patterns"].arguments["scans"])
            scores -= self.gap(templates["spec"].symbols, prints)
        return pd.DataFrame({"fake_printer": probes["fake_printer"], "score": scores})


def ask(monkeypatch, in_sweep, bench, prints=1, **design):
    """`in_sweep` has the gap that the sweep's codes show at each size."""
    quantiles = stats.norm.ppf((np.arange(300) + 0.5) / 300)
    samples = {
        symbols: {
            Kind("original"): independent(quantiles),
            Kind("otsu", "indigo7600"): independent(quantiles - gap),
        }
        for symbols, gap in in_sweep.items()
    }
    monkeypatch.setattr(candidates, "_samples", lambda *_: samples)
    plan = plan_of(SMALL, design=TARGET | design, attacks={"otsu": {"prints": prints}})
    [job] = plan.of("answer_design")
    trials = {"trials": [{"authenticator": "correlation", "scores": {}}]}
    points = TypeAdapter(list[Point]).validate_python([job.arguments["points"][0] | trials])
    return answer(bench, "indigo7600", "v850-2400", points, {})


def test_the_smallest_promising_code_is_chosen_and_its_rates_are_the_true_ones(monkeypatch):
    gaps = {8: 3, 12: 5.6, 16: 8}
    found = ask(monkeypatch, gaps, NormalBench(lambda symbols, _: gaps[symbols]), most_prints=1)
    assert [row["outcome"] for row in found.candidates] == ["too_weak", "confirmed", "untried"]
    assert found.chosen["side_mm"] == pytest.approx(12 * 25.4 / 812.8)
    originals, fakes = found.worst_originals, found.worst_fakes
    threshold = originals["threshold"]
    assert originals["rate_low"] < stats.norm.cdf(threshold) < originals["rate_high"] <= 0.03
    assert fakes["rate_low"] <= stats.norm.sf(threshold + 5.6) < fakes["rate_high"] <= 0.01
    exact = stats.binomtest(originals["errors"], originals["codes"]).proportion_ci()
    assert (originals["rate_low"], originals["rate_high"]) == pytest.approx(tuple(exact))


def test_a_design_that_the_sweep_flattered_fails_early_and_the_next_size_is_tried(monkeypatch):
    bench = NormalBench(lambda symbols, _: {8: 3, 12: 8}[symbols])
    found = ask(monkeypatch, {8: 6.2, 12: 7}, bench, p_fa=0.001, most_prints=1)
    assert [row["outcome"] for row in found.candidates] == ["failed", "confirmed"]
    [failed] = (row for row in found.confirmation if row["outcome"] == "failed")
    assert failed["codes"] == bench.largest_chunk == 1000 < failed["codes_needed"]


def test_the_last_attempt_goes_to_a_safe_design(monkeypatch):
    gaps = {8: 5.9, 10: 5.95, 12: 6, 16: 12}
    bench = NormalBench(lambda symbols, _: 12 if symbols == 16 else 2)
    found = ask(monkeypatch, gaps, bench, p_fa=0.001, attempts=2, most_prints=1)
    assert [row["outcome"] for row in found.candidates] == [
        "failed",
        "untried",
        "untried",
        "confirmed",
    ]


def test_a_design_that_just_misses_its_target_is_seldom_confirmed(monkeypatch):
    threshold = stats.norm.ppf(0.01)
    monkeypatch.setattr(confirmation, "_threshold", lambda *_: threshold)
    spec = plan_of(SMALL, design={"p_miss": 0.1, "p_fa": 0.05, "attempts": 2}).spec
    design = Design("indigo7600", "v850-2400", "correlation", [({}, spec)])
    [judge] = design.judges()
    forecast = [{"attack": "otsu", "p_fa_extrapolated_high": 1}]
    plans = confirmation._plans(candidates.Candidate({}, forecast, design), judge, spec.design)

    def share_confirmed(p_fa):
        bench = NormalBench(lambda *_: stats.norm.isf(p_fa) - threshold)
        tests = [confirmation._test(bench, judge, plans, spec.design, 1) for _ in range(100)]
        return np.mean([confirmation.outcome([test]) == "confirmed" for test in tests])

    assert share_confirmed(0.051) <= 0.06
    assert share_confirmed(0.05 / 3) >= 0.7


def test_a_target_past_the_limit_of_codes_is_answered_as_an_extrapolation(monkeypatch):
    found = ask(monkeypatch, {8: 20}, NormalBench(lambda *_: 20), p_fa=1e-5, most_codes=2000)
    assert found.chosen["outcome"] == "extrapolated"
    assert found.worst_fakes["codes"] == 2000
    assert found.worst_fakes["extrapolated_high"] < 1e-5 < found.worst_fakes["rate_high"]
    assert "extrapolated, not measured" in headline(found)


def test_drift_is_judged_at_the_threshold_that_was_confirmed(monkeypatch):
    found = ask(monkeypatch, {8: 9}, NormalBench(lambda *_: 9), most_prints=1)
    [row] = (row for row in found.robustness if row["outcome"] == "broken")
    assert (len(found.robustness), row["change"], row["amount"]) == (7, "focus", 0.25)
    truth = stats.norm.cdf(found.evidence[0]["threshold"] + 1.5)
    assert row["p_miss_low"] < truth < row["p_miss_high"]
    assert "misses the target with 25% more blur" in summary(found, [found])[-1]


def test_prints_are_added_until_the_design_breaks(monkeypatch):
    found = ask(monkeypatch, {8: 9}, NormalBench(lambda _, prints: {1: 9, 2: 7, 3: 2}[prints]))
    rows = [(r["amount"], r["outcome"]) for r in found.robustness if r["change"] == "prints"]
    assert rows == [(2, "likely_holds"), (3, "broken")]
    assert "averages 3 prints of one code breaks it" in summary(found, [found])[-1]


@pytest.mark.parametrize(("symbols", "warned"), [(16, True), (24, False)])
def test_an_answer_says_if_its_code_is_too_small_for_a_sheet(monkeypatch, symbols, warned):
    found = ask(monkeypatch, {symbols: 9}, NormalBench(lambda *_: 9), most_prints=1)
    assert ("prints no code under 24" in " ".join(summary(found, [found]))) == warned


def test_where_averaging_is_the_trouble_a_unique_code_is_the_remedy(monkeypatch):
    bench = NormalBench(lambda _, prints: 9 if prints == 1 else 1)
    found = ask(monkeypatch, {8: 1, 16: 1}, bench, prints=4, threats=["multi_print"])
    assert found.chosen is None
    assert [row["remedy"] for row in found.remedies if row["promising"]] == ["unique_code"]
    assert "A unique code for each item would likely meet it" in summary(found, [found])[1]


def test_a_failure_while_a_remedy_is_tried_gives_no_answer(monkeypatch):
    def out_of_memory(jobs):
        raise CdplabError("cuda:0 ran out of memory")

    with pytest.raises(CdplabError, match="ran out of memory"):
        ask(monkeypatch, {8: 1}, out_of_memory)


def test_a_remedy_past_a_limit_is_named_in_the_answer(monkeypatch):
    monkeypatch.setattr("cdplab.workflow.consistency.MAX_SCAN_PX", 16 * 3)
    found = ask(monkeypatch, {16: 1}, NormalBench(lambda *_: 1))
    assert [row["remedy"] for row in found.remedies] == ["enrolled_print"]
    assert list(found.barred_remedies) == ["better_scanner", "larger_code"]
    assert "A larger code couldn't be tried" in " ".join(summary(found, [found]))


def test_the_attacker_retrains_on_averaged_prints_and_nothing_retrains_for_drift():
    attacks = {"compact": None, "matched": None}
    spec = plan_of(SMALL, attacks=attacks, authenticators={"resnet18": None}).spec
    [judge] = Design("indigo7600", "v850-2400", "resnet18", [({}, spec)]).judges()

    def parts(change):
        scores = judge.scores("matched", "fresh", range(10), change).arguments
        fakes = scores["probes"][0]["scans"].arguments
        estimates = fakes["patterns"].arguments
        return scores["model"].identity, estimates["model"].identity, fakes, estimates["scans"]

    detector, attacker, fakes, [copied] = parts(Change())
    averaged, drifted = parts(Change(prints=3)), parts(Change(dot_gain=1.25, focus=2, noise=3))
    assert averaged[0] == drifted[0] == detector
    assert averaged[1] != drifted[1] == attacker
    assert len(averaged[3]) == 3
    assert drifted[2]["printer"] == fakes["printer"]  # the attacker's own
    assert drifted[2]["scanner"].blur_um == 2 * fakes["scanner"].blur_um
    assert drifted[2]["scanner"].noise_sd == 3 * fakes["scanner"].noise_sd
    assert drifted[3][0].arguments["scanner"] == copied.arguments["scanner"]
    assert drifted[3][0].arguments["printer"].threshold < copied.arguments["printer"].threshold


@pytest.mark.parametrize("score", [0.0, 0.1, -7e4])
def test_constant_scores_promise_nothing(score):
    same = independent(np.full(200, score))
    samples = {Kind("original"): same, Kind("otsu", "press"): same}
    [row] = candidates.forecasts(samples, plan_of(SMALL).spec.design)
    assert row["p_fa_extrapolated_low"] == 1


def test_of_fakes_that_come_equally_close_none_is_called_the_closest(monkeypatch):
    found = ask(monkeypatch, {16: 6}, NormalBench(lambda *_: 6), most_prints=1)
    assert "comes closest" in " ".join(summary(found, [found]))
    found.confirmation.append(found.worst_fakes | {"attack": "twin"})
    text = " ".join(summary(found, [found]))
    assert "2 kinds of fake come equally close" in text
    assert "comes closest" not in text
