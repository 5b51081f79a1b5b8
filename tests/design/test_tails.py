"""Extrapolations, against distributions whose tails are known."""

import numpy as np
import pytest
from scipy import stats

from cdplab.evaluation.intervals import ScoreSample
from cdplab.studies.design import tails
from cdplab.studies.design.confirmation import POWER, sampling_plan


def singly(scores):
    return ScoreSample(scores, np.arange(len(scores)))


@pytest.mark.parametrize("family", [stats.norm(), stats.gumbel_r(), stats.gamma(8)])
def test_the_range_covers_a_rate_that_the_sample_cannot_measure(family):
    generator, level = np.random.default_rng(1), family.isf(1e-4)
    found = [tails.accepted(singly(family.rvs(300, generator)), level) for _ in range(40)]
    assert np.mean([each.low <= 1e-4 <= each.high for each in found]) >= 0.9


def test_estimates_centre_on_the_truth_for_the_shapes_that_they_assume():
    generator = np.random.default_rng(2)
    fakes = [singly(generator.normal(size=300)) for _ in range(60)]
    rates = [tails.accepted(each, stats.norm.isf(1e-3)).rate for each in fakes]
    assert np.median(rates) == pytest.approx(1e-3, rel=0.35)
    originals = [singly(-generator.exponential(size=300)) for _ in range(60)]
    thresholds = [tails.threshold_for(each, 1e-3)[0] for each in originals]
    assert np.exp(np.median(thresholds)) == pytest.approx(1e-3, rel=0.35)
    assert tails.rejected(originals[0], thresholds[0]).rate == pytest.approx(1e-3)


def test_variation_between_prints_keeps_the_rate_from_falling_with_the_area():
    generator, symbols, print_sd = np.random.default_rng(3), 64**2, 0.1
    scores = generator.normal(0, print_sd, 1000) + generator.normal(0, symbols**-0.5, 1000)
    truth = stats.norm.sf(0.35, scale=np.hypot(print_sd, symbols**-0.5))
    assert stats.norm.sf(0.35, scale=symbols**-0.5) < 1e-100  # what independent symbols promise
    assert truth / 4 < tails.accepted(singly(scores), 0.35).rate < 4 * truth


def test_codes_that_share_a_run_widen_the_range():
    generator, runs = np.random.default_rng(4), np.arange(400) // 20
    scores = generator.normal(size=20)[runs] + generator.normal(0, 0.3, 400)
    level = scores.max()
    together, apart = (
        tails.accepted(each, level) for each in (ScoreSample(scores, runs), singly(scores))
    )
    assert together.high / together.low > 3 * apart.high / apart.low


def test_short_of_the_tail_the_rate_is_counted_with_its_sampling_error():
    found = tails.accepted(singly(np.arange(200.0)), 100)
    exact = stats.binomtest(100, 200).proportion_ci()
    assert found == pytest.approx((0.5, exact.low, exact.high), abs=0.02)


def test_equal_scores_pass_or_fail_together():
    same = singly(np.zeros(100))
    assert (tails.accepted(same, 0.0).rate, tails.accepted(same, 0.1).rate) == (1, 0)
    assert (tails.rejected(same, 0.0).rate, tails.rejected(same, 0.1).rate) == (0, 1)


@pytest.mark.parametrize("target", [0.3, 0.01, 1e-3, 1e-6])
def test_a_sampling_plan_keeps_its_risk_and_its_power_with_no_code_to_spare(target):
    codes, errors = sampling_plan(target, target / 3, 0.02)
    assert (
        stats.binom.cdf(errors, codes, target) <= 0.02 < stats.binom.cdf(errors, codes - 1, target)
    )
    assert stats.binom.cdf(errors, codes, target / 3) >= POWER


def test_with_no_error_expected_the_plan_is_the_rule_of_three():
    assert sampling_plan(1e-3, 0, 0.05) == (2995, 0)
