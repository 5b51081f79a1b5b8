"""Error rates and their intervals, against scikit-learn, SciPy and theory."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.metrics import roc_auc_score, roc_curve

from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import ScoreSample, clopper_pearson, measure
from cdplab.evaluation.rates import error_curve
from cdplab.evaluation.thresholds import threshold_for_miss_rate
from cdplab.studies.design import tails

# Few distinct values, so that ties are common.
SCORES = st.lists(st.integers(-5, 5), min_size=2, max_size=40).map(np.array)
QUICK = settings(max_examples=100, derandomize=True, database=None, deadline=None)


def independent(scores):
    return ScoreSample(np.asarray(scores, float), np.arange(len(scores)))


@QUICK
@given(SCORES, SCORES)
def test_auc_is_scikit_learns_and_eer_mirrors(originals, fakes):
    labels = [1] * len(originals) + [0] * len(fakes)
    curve = error_curve(originals, fakes)
    assert curve.auc == pytest.approx(roc_auc_score(labels, [*originals, *fakes]))
    assert curve.eer == pytest.approx(1 - error_curve(fakes, originals).eer)


@QUICK
@given(SCORES, SCORES, st.integers(-6, 6))
def test_independent_codes_get_the_exact_binomial_interval(originals, fakes, threshold):
    row = measure(independent(originals), independent(fakes), threshold)
    for rate, errors in {"p_miss": originals < threshold, "p_fa": fakes >= threshold}.items():
        exact = stats.binomtest(int(errors.sum()), len(errors)).proportion_ci()
        assert (row[f"{rate}_low"], row[f"{rate}_high"]) == pytest.approx(exact, abs=1e-9)
    for rate in ("auc", "eer", "p_miss", "p_fa"):
        assert 0 <= row[f"{rate}_low"] <= row[rate] <= row[f"{rate}_high"] <= 1


@QUICK
@given(SCORES, SCORES)
def test_rates_at_every_threshold_and_the_eer_are_scikit_learns(originals, fakes):
    labels = [1] * len(originals) + [0] * len(fakes)
    p_fa, hits, thresholds = roc_curve(labels, [*originals, *fakes], drop_intermediate=False)
    curve = error_curve(originals, fakes)
    np.testing.assert_allclose(curve, [1 - hits[::-1], p_fa[::-1]], atol=1e-12)
    steps = np.arange(len(p_fa))
    crossing = optimize.brentq(lambda at: np.interp(at, steps, p_fa + hits - 1), 0, steps[-1])
    assert curve.eer == pytest.approx(np.interp(crossing, steps, p_fa))
    row = measure(independent(originals), independent(fakes), thresholds[1])
    assert (row["p_miss"], row["p_fa"]) == pytest.approx((1 - hits[1], p_fa[1]))


@QUICK
@given(SCORES, st.floats(0.34, 0.99))
def test_the_threshold_is_scipys_quantile_rounded_down_to_a_score(originals, miss_rate):
    quantile = stats.mstats.mquantiles(originals, round(miss_rate, 3), alphap=0, betap=0)[0]
    expected = originals[originals <= quantile + 1e-9].max()
    assert threshold_for_miss_rate(originals, round(miss_rate, 3)) == expected


def test_infinite_scores_count_by_their_rank():
    originals, fakes = np.array([-9.0, 1, 9, 9]), np.array([-9.0, 0, 9])
    far = (np.where(abs(each) == 9, np.copysign(np.inf, each), each) for each in (originals, fakes))
    np.testing.assert_array_equal(error_curve(*far), error_curve(originals, fakes))


@pytest.mark.parametrize(("bad", "cause"), [([], "no scores"), ([0, 1, np.nan] * 9, "NaN")])
@pytest.mark.parametrize(
    "use",
    [
        lambda bad: error_curve(bad, np.ones(5)),
        lambda bad: error_curve(np.ones(5), bad),
        lambda bad: threshold_for_miss_rate(bad, 0.1),
        independent,
    ],
)
def test_an_empty_class_or_a_nan_is_refused(use, bad, cause):
    with pytest.raises(CdplabError, match=cause):
        use(np.array(bad))


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda sample: measure(sample, sample, np.nan), "threshold"),
        (lambda sample: tails.accepted(sample, np.nan), "threshold"),
        (lambda sample: tails.rejected(independent([*sample.scores, -np.inf]), 0), "infinite"),
        (lambda sample: tails.threshold_for(independent(sample.scores[:2]), 0.01), "too few"),
        (lambda _: clopper_pearson(np.nan, 5), "no interval"),
        (lambda _: clopper_pearson(0, 0), "no interval"),
    ],
)
def test_what_has_no_rate_is_refused(use, cause):
    with pytest.raises(CdplabError, match=cause):
        use(independent(np.arange(20)))


@pytest.mark.parametrize("codes", [1, 200])
def test_one_code_or_one_run_shows_next_to_nothing(codes):
    fakes, originals = (
        ScoreSample(np.linspace(low, low + 1, codes), np.zeros(codes)) for low in (0, 2)
    )
    row = measure(originals, fakes, 1.5)
    assert row["p_fa_high"] == row["p_miss_high"] == row["eer_high"] == pytest.approx(0.975)
    assert tails.accepted(fakes, 1.5) == tails.rejected(originals, 1.5) == (0, 0, 1)


def test_constant_scores_are_no_better_than_chance():
    same = independent(np.ones(50))
    row = measure(same, same, threshold_for_miss_rate(same.scores, 0.05))
    assert (row["auc"], row["eer"], row["p_fa"]) == (0.5, 0.5, 1)


def test_eer_of_two_gaussians():
    quantiles = stats.norm.ppf(np.linspace(0, 1, 5001)[1:-1])
    assert error_curve(quantiles + 2, quantiles).eer == pytest.approx(stats.norm.cdf(-1), abs=3e-4)


def test_no_errors_in_360_is_about_one_percent_not_zero():
    row = measure(independent(np.arange(360) + 1000), independent(np.arange(360)), 500)
    assert (row["p_fa"], row["eer"], row["auc"]) == (0, 0, 1)
    assert row["p_fa_high"] == row["eer_high"] == pytest.approx(0.0102, abs=1e-4)
    assert row["auc_low"] == pytest.approx(1 - 0.0102, abs=1e-4)


@pytest.mark.parametrize("gap", [1, 3.5])
def test_intervals_cover_the_truth_when_runs_share_an_offset(gap):
    generator, runs = np.random.default_rng(0), np.repeat(np.arange(10), 20)
    error = stats.norm.cdf(-gap / 2)
    truth = {"auc": stats.norm.cdf(gap / np.sqrt(2)), "eer": error, "p_fa": error}

    def coverage(labels):
        covered = []
        for _ in range(300):
            scores = generator.normal(size=(2, 10))[:, runs] + generator.normal(size=(2, 200))
            originals, fakes = scores / np.sqrt(2) + [[gap], [0]]
            row = measure(ScoreSample(originals, labels), ScoreSample(fakes, labels), gap / 2)
            covered.append(
                [row[f"{r}_low"] <= true <= row[f"{r}_high"] for r, true in truth.items()]
            )
        return np.mean(covered, axis=0)

    assert coverage(runs).min() >= 0.93
    assert coverage(np.arange(200)).min() < 0.85


def test_the_threshold_rejects_the_stated_share_of_new_originals():
    draws = np.random.default_rng(0).random((4000, 39))
    # For uniform scores, a threshold is its own miss rate.
    assert np.mean([threshold_for_miss_rate(d, 0.05) for d in draws]) == pytest.approx(
        0.05, abs=0.002
    )
    with pytest.raises(CdplabError, match="too few"):
        threshold_for_miss_rate(draws[0, :18], 0.05)
