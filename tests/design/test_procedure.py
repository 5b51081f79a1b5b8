"""Choosing, confirming and straining a design, on scores whose distributions are known."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import cdplab as cdp
from cdplab.config.templates import TemplateSpec
from cdplab.errors import CdplabError
from cdplab.seeds import Seed
from cdplab.studies.design.answers import Design, SweptDesign, answer, forecasts
from cdplab.studies.design.confirmation import confirm, outcome
from cdplab.studies.design.fresh_codes import ORIGINALS, ProbeKind, Scenario, independent
from cdplab.studies.design.settings import DesignSpec
from cdplab.studies.design.words import headline, summary

TARGET = {"p_miss": 0.03, "p_fa": 0.01, "robustness_codes": 400, "most_prints": 6}
CHANNEL, FAKES = cdp.Channel("indigo7600", "v850-2400"), ProbeKind("otsu", "indigo7600")


@dataclass
class NormalScores:
    """A store that has every chunk: originals score N(0, 1), and fakes N(-gap, 1)."""

    gap: float
    generator: np.random.Generator

    def get(self, chunk):
        mean = -self.gap * (chunk.kind == FAKES) - 1.5 * (chunk.drift.focus > 1)
        if chunk.purpose.startswith("threshold"):  # without chance, so that it is known
            return np.resize(stats.norm.ppf((np.arange(1000) + 0.5) / 1000), len(chunk.codes))
        return self.generator.normal(mean, size=len(chunk.codes))


def scenario(gap, generator, symbols=8, prints=1):
    """`gap` is a function of the code's size and the number of prints."""
    return Scenario(
        {},
        TemplateSpec(symbols=symbols),
        CHANNEL,
        CHANNEL,
        cdp.authenticators.Correlation(),
        {FAKES: cdp.Forger(cdp.attacks.Otsu(prints=prints), CHANNEL, CHANNEL)},
        lambda _, more: scenario(gap, generator, symbols, more),
        Seed(0),
        store=NormalScores(gap(symbols, prints), generator),
    )


def ask(in_sweep, gap, prints=1, **target):
    """`in_sweep` has the gap that the sweep's codes show at each size."""
    quantiles, generator = stats.norm.ppf((np.arange(300) + 0.5) / 300), np.random.default_rng(0)
    sweep = [
        SweptDesign(
            Design({}, "correlation", symbols),
            {ORIGINALS: independent(quantiles), FAKES: independent(quantiles - shown)},
            TemplateSpec(),
            25.4 / 812.8,
            2400,
            prints,
        )
        for symbols, shown in in_sweep.items()
    ]

    def scenarios(design):
        yield scenario(gap, generator, design.symbols, 1 if design.unique_code else prints)

    threats = ["single_print"]
    return answer(
        "indigo7600", "v850-2400", DesignSpec(**TARGET | target), threats, sweep, scenarios
    )


def test_the_smallest_promising_code_is_chosen_and_its_rates_are_the_true_ones():
    gaps = {8: 3, 12: 5.6, 16: 8}
    found = ask(gaps, lambda symbols, _: gaps[symbols], most_prints=1)
    assert [row["outcome"] for row in found.candidates] == ["too_weak", "confirmed", "untried"]
    assert found.chosen["side_mm"] == pytest.approx(12 * 25.4 / 812.8)
    originals, fakes = found.worst_originals, found.worst_fakes
    threshold = originals["threshold"]
    assert originals["rate_low"] < stats.norm.cdf(threshold) < originals["rate_high"] <= 0.03
    assert fakes["rate_low"] <= stats.norm.sf(threshold + 5.6) < fakes["rate_high"] <= 0.01
    exact = stats.binomtest(originals["errors"], originals["codes"]).proportion_ci()
    assert (originals["rate_low"], originals["rate_high"]) == pytest.approx(tuple(exact))


def test_a_design_that_the_sweep_flattered_fails_early_and_the_next_size_is_tried():
    found = ask(
        {8: 6.2, 12: 7}, lambda symbols, _: {8: 3, 12: 8}[symbols], p_fa=0.001, most_prints=1
    )
    assert [row["outcome"] for row in found.candidates] == ["failed", "confirmed"]
    [failed] = (row for row in found.confirmation if row["outcome"] == "failed")
    assert failed["codes"] == 1000 < failed["codes_needed"]


def test_the_last_attempt_goes_to_a_safe_design():
    gaps = {8: 5.9, 10: 5.95, 12: 6, 16: 12}
    found = ask(
        gaps, lambda symbols, _: 12 if symbols == 16 else 2, p_fa=0.001, attempts=2, most_prints=1
    )
    assert [row["outcome"] for row in found.candidates] == [
        "failed",
        "untried",
        "untried",
        "confirmed",
    ]


def test_a_design_that_just_misses_its_target_is_seldom_confirmed():
    target, generator = DesignSpec(p_miss=0.1, p_fa=0.05, attempts=2), np.random.default_rng(0)
    forecast = [{"attack": "otsu", "p_fa_extrapolated_high": 1}]

    def tried(gap):
        return confirm([scenario(lambda *_: gap, generator)], forecast, target, 1)

    def share_confirmed(p_fa):
        gap = stats.norm.isf(p_fa) - tried(9)[0].threshold
        return np.mean([outcome(tried(gap)) == "confirmed" for _ in range(100)])

    assert share_confirmed(0.051) <= 0.06
    assert share_confirmed(0.05 / 3) >= 0.7


def test_a_target_past_the_limit_of_codes_is_answered_as_an_extrapolation():
    found = ask({8: 20}, lambda *_: 20, p_fa=1e-5, most_codes=2000)
    assert found.chosen["outcome"] == "extrapolated"
    assert found.worst_fakes["codes"] == 2000
    assert found.worst_fakes["extrapolated_high"] < 1e-5 < found.worst_fakes["rate_high"]
    assert "extrapolated, not measured" in headline(found)


def test_drift_is_judged_at_the_threshold_that_was_confirmed():
    found = ask({8: 9}, lambda *_: 9, most_prints=1)
    [row] = (row for row in found.robustness if row["outcome"] == "broken")
    assert (len(found.robustness), row["change"], row["amount"]) == (7, "focus", 0.25)
    truth = stats.norm.cdf(found.evidence[0]["threshold"] + 1.5)
    assert row["p_miss_low"] < truth < row["p_miss_high"]
    assert "misses the target with 25% more blur" in summary(found, [found])[-1]


def test_prints_are_added_until_the_design_breaks():
    found = ask({8: 9}, lambda _, prints: {1: 9, 2: 7, 3: 2}[prints])
    rows = [(r["amount"], r["outcome"]) for r in found.robustness if r["change"] == "prints"]
    assert rows == [(2, "likely_holds"), (3, "broken")]
    assert "averages 3 prints of one code breaks it" in summary(found, [found])[-1]


@pytest.mark.parametrize(("symbols", "warned"), [(16, True), (24, False)])
def test_an_answer_says_if_its_code_is_too_small_for_a_sheet(symbols, warned):
    found = ask({symbols: 9}, lambda *_: 9, most_prints=1)
    assert ("prints no code under 24" in " ".join(summary(found, [found]))) == warned


def test_where_averaging_is_the_trouble_a_unique_code_is_the_remedy():
    found = ask({8: 1, 16: 1}, lambda _, prints: 9 if prints == 1 else 1, prints=4)
    assert found.chosen is None
    assert [row["remedy"] for row in found.remedies if row["promising"]] == ["unique_code"]
    assert "A unique code for each item would likely meet it" in summary(found, [found])[1]


def test_a_failure_while_a_remedy_is_tried_gives_no_answer():
    def out_of_memory(*_):
        raise CdplabError("cuda:0 ran out of memory")

    with pytest.raises(CdplabError, match="ran out of memory"):
        ask({8: 1}, out_of_memory)


@pytest.mark.parametrize("score", [0.0, 0.1, -7e4])
def test_constant_scores_promise_nothing(score):
    same = independent(np.full(200, score))
    samples = {ORIGINALS: same, FAKES: same}
    [row] = forecasts(samples, DesignSpec())
    assert row["p_fa_extrapolated_low"] == 1


def test_of_fakes_that_come_equally_close_none_is_called_the_closest():
    found = ask({16: 6}, lambda *_: 6, most_prints=1)
    assert "comes closest" in " ".join(summary(found, [found]))
    found.confirmation.append(found.worst_fakes | {"attack": "another"})
    text = " ".join(summary(found, [found]))
    assert "2 kinds of fake come equally close" in text
    assert "comes closest" not in text
