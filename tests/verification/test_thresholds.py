"""The split and the threshold, against the theory of order statistics."""

import numpy as np
import pytest

from cdplab.errors import CdplabError
from cdplab.seeds import Seed
from cdplab.verification.split import check_enough, split_originals
from cdplab.verification.thresholds import choose, set_threshold


@pytest.mark.parametrize(("count", "miss_rate"), [(19, 0.05), (50, 0.05), (400, 0.05), (200, 0.01)])
def test_the_miss_rate_and_its_interval_hold(count, miss_rate):
    # Of uniform scores, the share below a threshold is the threshold itself.
    draws = np.random.default_rng(0).random((1000, count))
    found = [set_threshold(scores, None, miss_rate) for scores in draws]
    true_rates, (low, high) = np.array([each.value for each in found]), found[0].interval
    assert miss_rate / 3 < true_rates.mean() < miss_rate * 1.1
    assert np.mean((low < true_rates) & (true_rates < high)) == pytest.approx(0.95, abs=0.02)
    assert count == 19 or np.mean(true_rates <= miss_rate) > 0.77


def test_refusals_count_as_misses():
    scores = np.arange(199.0)
    usual = set_threshold(scores, None, 0.05)
    scores[-3:] = -np.inf
    assert set_threshold(scores, None, 0.05).value == usual.value - 3
    scores[-19:] = -np.inf
    assert set_threshold(scores, None, 0.05)[:2] == (0, 0.1)


def test_runs_that_differ_widen_the_interval():
    runs = np.arange(120) // 20
    scores = runs + np.random.default_rng(0).normal(size=120)
    alone, by_run = (set_threshold(scores, each, 0.05).interval for each in (None, list(runs)))
    assert by_run[1] > 2 * alone[1]


@pytest.mark.parametrize(
    ("sizes", "whole"),
    [([24], False), ([50, 50], False), ([20] * 5, True), ([1] * 24, True), ([97, 1, 1, 1], False)],
)
def test_held_out_codes_play_no_other_part(sizes, whole):
    runs = [str(run) for run, size in enumerate(sizes) for _ in range(size)]
    split = split_originals(runs, 0.05, Seed(0))
    assert sorted(split.training + split.validation + split.held_out) == list(range(len(runs)))
    assert len(split.held_out) >= 19
    assert len(split.training) >= 3
    held_runs = {runs[index] for index in split.held_out}
    shared = held_runs & {runs[index] for index in split.training + split.validation}
    assert (split.whole_runs, not shared) == (whole, whole)


def test_too_few_are_told_how_many_are_needed_and_what_they_allow():
    with pytest.raises(CdplabError, match=r"at least 24: 19 held out.*Add 9.*--miss-rate 0.091"):
        check_enough(15, 0.05, "here")
    check_enough(15, 0.091, "here")
    with pytest.raises(CdplabError, match="at least 104: 99 held out"):
        check_enough(100, 0.01, "here")


def test_another_score_is_chosen_only_for_a_clear_lead():
    assert choose({"mismatch": [0.99], "correlation": [1.0]}) == "mismatch"
    rivals = {"codebook": [1.0, 0.9], "correlation": [0.95, 0.95]}
    assert choose({"mismatch": [1.0, 0.8], **rivals}) == "correlation"


def test_fakes_that_no_score_tells_apart_have_no_say_in_the_choice():
    assert choose({"mismatch": [0.4], "correlation": [0.6]}) == "mismatch"
    assert choose({"mismatch": [1.0, 0.4], "correlation": [0.9, 0.6]}) == "mismatch"
    assert choose({"mismatch": [0.8, 0.6], "codebook": [1.0, 0.4]}) == "codebook"
