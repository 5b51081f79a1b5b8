"""The checks in the calibration report measure what they say."""

from unittest import mock

import numpy as np
import pytest
from scipy.ndimage import correlate

from cdplab import Channel
from cdplab.calibration import checks
from cdplab.calibration.checks import fit_filter, prediction_errors, tell_apart, trimmed
from cdplab.calibration.report import corner_side
from cdplab.images import Pairs, Scans, grey
from cdplab.seeds import Seed
from cdplab.studies.presets.fitting import Sample

TRUTH = checks.without_variation(Channel("indigo5500", "v850-2400"))
REAL = Sample(Seed(1), 8, 38).scanned(TRUTH)


def test_the_filter_finds_a_linear_channel():
    kernel = np.random.default_rng(0).random((1, 7, 7))
    pixels = np.round(correlate(REAL.templates * 1.0, kernel / kernel.sum()) * 65535)
    weights = fit_filter(Pairs(REAL.templates, Scans(pixels.astype(np.uint16), 1)))
    assert weights[:49, 0] == pytest.approx(kernel.ravel() / kernel.sum(), abs=1e-5)


def test_a_few_prints_give_the_error_of_the_mean_of_many():
    many = grey(checks.simulate_like(REAL[:4], TRUTH, Seed(2), 60).scans.pixels)
    means = many.reshape(4, 60, *many.shape[1:]).mean(axis=1)
    exact = np.sqrt(np.square(means - grey(trimmed(REAL[:4]).scans.pixels)).mean())
    weights = fit_filter(REAL[4:])
    with mock.patch.object(checks, "MOST_COPIES", 6):  # uncorrected, 8% too high
        errors = [
            prediction_errors(REAL[n : n + 1], TRUTH, weights, Seed(3).child(n), 1e6)
            for n in range(4)
        ]
    calibrated, linear, flat = np.mean(errors, axis=0)
    assert calibrated == pytest.approx(exact, rel=0.03)
    assert exact < linear < flat


@pytest.mark.parametrize("noise_sd", [None, 0.1], ids=["same", "noisier"])
def test_the_network_finds_only_differences_that_are_there(noise_sd, monkeypatch):
    brief = checks.TRAINING.model_copy(update={"steps_per_epoch": 100})
    monkeypatch.setattr(checks, "TRAINING", brief)
    rival = TRUTH.with_scanner(noise_sd=noise_sd) if noise_sd else TRUTH
    real, simulated = trimmed(REAL), checks.simulate_like(REAL, rival, Seed(2))
    told = tell_apart((real[:4], simulated[:4]), (real[4:], simulated[4:]), Seed(3))
    assert told.patches == 2 * 4 * 16
    assert told.low > 0.5 if noise_sd else told.low < 0.5 < told.high


@pytest.mark.parametrize("symbols", [(14, 14), (24, 200), (64, 64), (228, 228)])
def test_a_picture_shows_a_small_part_of_a_template(symbols):
    assert 0 < corner_side(symbols) ** 2 <= symbols[0] * symbols[1] / 16
