"""Error rates and their intervals, against scikit-learn, SciPy and theory."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import Sample
from cdplab.evaluation.measures import measure
from cdplab.evaluation.rates import error_curve, threshold_for_miss_rate

# Few distinct values, so that ties are common.
SCORES = st.lists(st.integers(-5, 5), min_size=2, max_size=40).map(np.array)
QUICK = settings(max_examples=100, derandomize=True, database=None, deadline=None)


def independent(scores):
    return Sample(np.asarray(scores, float), np.arange(len(scores)))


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
            row = measure(Sample(originals, labels), Sample(fakes, labels), gap / 2)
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
