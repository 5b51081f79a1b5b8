"""The memoryless channel's exact table, and the scans drawn from it."""

import numpy as np
import pytest
from scipy import stats

from cdplab.channel.memoryless import level_probabilities, read_as_ink, transmit
from cdplab.config.devices import MemorylessSpec
from cdplab.seeds import Seed

GAUSSIAN = MemorylessSpec(family="generalised_gaussian", sigma=42)
LOGNORMAL = MemorylessSpec(family="lognormal", sigma=42)
LEVELS = np.arange(256)


@pytest.mark.parametrize(
    ("shape", "reference"), [(2, stats.norm(scale=42)), (1, stats.laplace(scale=42 / np.sqrt(2)))]
)
def test_shapes_one_and_two_are_laplace_and_gauss_with_clipped_tails(shape, reference):
    table = level_probabilities(GAUSSIAN.model_copy(update={"shape": shape}))
    for row, mean in zip(table, (150, 50), strict=True):
        np.testing.assert_allclose(row.cumsum()[:-1], reference.cdf(LEVELS[:-1] + 0.5 - mean))
        assert row[-1] == pytest.approx(reference.sf(254.5 - mean))


def test_a_lognormal_level_has_a_normal_logarithm():
    ink = level_probabilities(LOGNORMAL)[1]
    quantiles = stats.norm.ppf(ink.cumsum()[:-1])
    assert stats.pearsonr(np.log(LEVELS[:-1] + 0.5), quantiles).statistic > 1 - 1e-9


@pytest.mark.parametrize(
    "family",
    [{"family": "lognormal"}, *({"family": "generalised_gaussian", "shape": b} for b in (1, 6))],
)
def test_levels_are_means_and_sigma_is_the_standard_deviation(family):
    table = level_probabilities(MemorylessSpec(**family, ink_level=100, paper_level=140, sigma=8))
    for row, mean in zip(table, (140, 100), strict=True):
        distribution = stats.rv_discrete(values=(LEVELS, row))
        assert distribution.mean() == pytest.approx(mean, abs=1e-3)
        assert distribution.var() == pytest.approx(8**2 + 1 / 12, rel=1e-3)  # rounding adds 1/12


def test_far_tails_keep_their_precision():
    ink = level_probabilities(GAUSSIAN.model_copy(update={"sigma": 10}))[1]
    expected = stats.norm.sf(14.95) - stats.norm.sf(15.05)
    assert ink[200] == pytest.approx(expected, rel=1e-6, abs=0)


def test_the_decoder_splits_a_symmetric_channel_in_the_middle():
    reading = read_as_ink(level_probabilities(GAUSSIAN))
    assert reading.tolist() == [1] * 100 + [0.5] + [0] * 155


@pytest.mark.parametrize("spec", [GAUSSIAN, LOGNORMAL])
def test_scans_follow_the_table(spec):
    patterns = Seed(0).generator().random((1, 400, 500)) < 0.5
    scans = transmit(patterns, spec, [Seed(1)])
    assert (scans.pixels.dtype, scans.px_per_symbol) == (np.uint8, 1)
    for row, part in zip(level_probabilities(spec), (~patterns, patterns), strict=True):
        counts, expected = np.bincount(scans.pixels[part], minlength=256), row * part.sum()
        common = expected > 5
        pooled = [np.append(each[common], each[~common].sum()) for each in (counts, expected)]
        assert stats.chisquare(*pooled).pvalue > 1e-3


def test_a_code_depends_on_its_own_seed_only():
    patterns, seeds = np.ones((3, 8, 8), bool), [Seed(0).child(code) for code in range(3)]
    together = transmit(patterns, GAUSSIAN, seeds).pixels
    assert np.array_equal(together[2:], transmit(patterns[2:], GAUSSIAN, seeds[2:]).pixels)
    assert not np.array_equal(together[0], together[1])
