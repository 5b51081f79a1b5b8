"""Sharing codes out, and choosing a threshold."""

from collections import Counter

import numpy as np
import pytest

from cdplab.errors import CdplabError
from cdplab.evaluation import splits
from cdplab.evaluation.splits import Quota
from cdplab.evaluation.thresholds import threshold_for_miss_rate


def runs_of(*sizes):
    return [[(run, n) for n in range(size)] for run, size in enumerate(sizes)]


@pytest.mark.parametrize("seed", range(5))
def test_runs_stay_whole_and_one_that_is_too_large_is_passed_on(seed):
    runs = runs_of(40, 9, 8, 7, 6, 5, 5)
    quotas = {"a": Quota(4, most=30, fewest_runs=2), "b": Quota(76)}
    dealt = splits.deal_runs(runs, quotas, seed)
    first, second = ({run for run, _ in dealt[name]} for name in quotas)
    assert sorted(dealt["a"] + dealt["b"]) == [code for run in runs for code in run]
    assert (len(first), first & second, 0 in second) == (2, set(), True)


def test_any_stretch_has_its_share_of_each_group():
    codes = [code for run in runs_of(60, 30, 10) for code in run]
    order = splits.interleaved(codes, lambda code: code[0])
    for own in splits.deal(order, {"a": 20, "b": 50, "c": 30}).values():
        counts = Counter(run for run, _ in own)
        assert [10 * counts[run] / len(own) for run in range(3)] == [6, 3, 1]
    neighbours = [n for run, n in order if run == 0]
    assert neighbours == sorted(neighbours)


def test_held_out_codes_are_evenly_spaced_and_none_that_is_kept():
    for count in range(1, 40):
        for most in range(1, 12):
            expected = np.linspace(0, count - 1, min(most, count)).round()
            assert splits.spread_over(range(count), most) == expected.tolist()
    assert splits.hold_out(range(15), 0.2, keep={0, 1, 13, 14}) == [12, 7, 2]
    assert splits.hold_out(range(2), 0.2, keep={0, 1}) == [1]


@pytest.mark.parametrize("miss_rate", [0.5, 0.1, 0.05, 1 / 30, 0.03, 0.001])
def test_the_fewest_originals_are_just_enough_for_a_threshold(miss_rate):
    scores = np.arange(float(splits.fewest_for_threshold(miss_rate)))
    assert threshold_for_miss_rate(scores, miss_rate) == 0
    with pytest.raises(CdplabError):
        threshold_for_miss_rate(scores[1:], miss_rate)


def test_a_confidence_holds_for_each_threshold_and_not_only_on_average():
    # Of uniform scores, the share below a threshold is the threshold itself.
    draws = np.random.default_rng(0).random((1000, 400))
    for confidence, (low, high) in {None: (0.45, 0.6), 0.8: (0.78, 0.88)}.items():
        rates = [threshold_for_miss_rate(each, 0.05, confidence=confidence) for each in draws]
        assert low < np.mean(np.less_equal(rates, 0.05)) < high


def test_only_a_rate_beyond_the_scores_is_extrapolated_and_never_above_them():
    scores = np.arange(100.0)
    assert threshold_for_miss_rate(scores, 0.05, extrapolate=np.log10) == 4
    assert threshold_for_miss_rate(scores, 0.001, extrapolate=np.log10) == -3
    assert threshold_for_miss_rate(scores, 0.001, extrapolate=lambda _: 7) == 0
