"""The split and the threshold, against the theory of order statistics."""

from dataclasses import replace

import numpy as np
import pytest

from cdplab.errors import CdplabError
from cdplab.seeds import Seed
from cdplab.verification.dataset import check_enough, split_originals
from cdplab.verification.limits import highest_threshold, set_threshold


def hugging(scores, runs, miss_rate):
    """Against fakes that nearly pass, so that only the miss rate holds it down."""
    fakes = np.array([highest_threshold(scores, miss_rate)])
    return set_threshold(scores, runs, miss_rate, scores, [np.nextafter(fakes, -np.inf)])


def test_the_threshold_lies_in_the_gap_and_no_outlier_moves_it():
    generator = np.random.default_rng(0)
    originals, fakes = generator.normal(10, 1, 50), generator.normal(-10, 2, 50)
    threshold = set_threshold(originals, None, 0.05, fakes, [fakes - 50])
    assert threshold.value == pytest.approx(0, abs=0.5)
    assert threshold.interval == (0, pytest.approx(1 - 0.025 ** (1 / 50)))
    originals[0], fakes[0] = 2, 10
    spoilt = set_threshold(originals, None, 0.05, fakes, [fakes])
    assert spoilt.value == pytest.approx(threshold.value, abs=0.5)


def test_forged_fakes_raise_the_threshold_and_nearly_perfect_ones_leave_originals_clear():
    originals = np.random.default_rng(0).normal(10, 1, 200)
    assert 2 + 1 < set_threshold(originals, None, 0.05, originals - 20, [originals - 10]).value < 6
    assert set_threshold(originals, None, 0.05, originals - 1, []).value == pytest.approx(
        7, abs=0.5
    )


@pytest.mark.parametrize(("count", "miss_rate"), [(19, 0.05), (50, 0.05), (400, 0.05), (200, 0.01)])
def test_the_miss_rate_and_its_interval_hold(count, miss_rate):
    # Of uniform scores, the share below a threshold is the threshold itself.
    draws = np.random.default_rng(0).random((1000, count))
    found = [hugging(scores, None, miss_rate) for scores in draws]
    true_rates, (low, high) = np.array([each.value for each in found]), found[0].interval
    assert miss_rate / 3 < true_rates.mean() < miss_rate * 1.1
    assert np.mean((low < true_rates) & (true_rates < high)) == pytest.approx(0.95, abs=0.02)
    assert count == 19 or np.mean(true_rates <= miss_rate) > 0.77


def test_refusals_count_as_misses():
    scores = np.arange(199.0)
    usual = hugging(scores, None, 0.05)
    scores[-3:] = -np.inf
    assert hugging(scores, None, 0.05).value == usual.value - 3
    scores[-19:] = -np.inf
    assert hugging(scores, None, 0.05)[:2] == (0, 0.1)


def test_runs_that_differ_widen_the_interval():
    runs = np.arange(120) // 20
    scores = runs + np.random.default_rng(0).normal(size=120)
    alone, by_run = (hugging(scores, each, 0.05).interval for each in (None, list(runs)))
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


@pytest.mark.parametrize("part", ["training", "validation", "held_out"])
def test_outliers_leave_the_others_in_their_parts_while_each_has_enough(part):
    split = split_originals(["run"] * 60, 0.05, Seed(0))
    outliers = getattr(split, part)[:2]
    assert split.without(outliers, 0.05) == replace(split, **{part: getattr(split, part)[2:]})

    split = split_originals(["run"] * 26, 0.05, Seed(0))
    outliers = getattr(split, part)[:2]
    kept = split.without(outliers, 0.05)
    assert (len(kept.training), len(kept.validation), len(kept.held_out)) == (3, 2, 19)
    assert sorted(kept.training + kept.validation + kept.held_out + outliers) == list(range(26))
