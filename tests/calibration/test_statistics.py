import numpy as np
import pytest
from scipy import ndimage, stats

from cdplab.calibration.statistics import correlations
from cdplab.images import Scans
from cdplab.studies.presets.fitting import spread_at_size
from cdplab.studies.presets.indigo import grey_statistics, smooth_eer


def test_correlations_are_pearsons():
    first, noise = np.random.default_rng(0).random((2, 3, 8, 8))
    expected = stats.pearsonr(first.reshape(3, -1), (first + noise).reshape(3, -1), axis=1)
    np.testing.assert_allclose(correlations(first, first + noise), expected.statistic, atol=1e-6)


def test_autocorrelation_of_blurred_noise_is_gaussian():
    white = np.random.default_rng(0).standard_normal((4, 200, 200))
    pixels = np.round(128 + 150 * ndimage.gaussian_filter(white, (0, 2, 2))).astype(np.uint8)
    figures = grey_statistics(Scans(pixels, 1))
    for lag in (1, 3, 6):
        expected = np.exp(-(lag**2) / (4 * 2**2))
        assert figures[f"autocorrelation at {lag} px"] == pytest.approx(expected, abs=0.03)


def test_small_codes_predict_the_spread_of_large_ones():
    generator = np.random.default_rng(0)
    rates = generator.normal(0.3, 0.015, (8000, 1, 1))
    small, large = (generator.random((8000, side, side)) < rates for side in (24, 48))
    assert spread_at_size(small, 48) == pytest.approx(large.mean(axis=(1, 2)).std(), rel=0.06)


def test_smooth_eer_matches_a_count():
    generator = np.random.default_rng(0)
    genuine, fake = generator.normal(2, 1, 3000), generator.normal(0, 1, 3000)
    # Both rates are equal at a threshold of 1, one standard deviation from each mean.
    assert smooth_eer(genuine, fake) == pytest.approx(np.mean(genuine < 1), abs=0.015)
