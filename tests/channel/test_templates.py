import numpy as np
import pytest
from scipy import stats

from cdplab.channel.templates import draw_templates
from cdplab.config.templates import TemplateSpec
from cdplab.seeds import Seed

SEEDS = [Seed(1).child(code) for code in range(1000)]


@pytest.mark.parametrize("density", [0.1, 0.5, 0.7])
def test_symbols_are_independent_draws_at_the_density(density):
    templates = draw_templates(TemplateSpec(symbols=16, ink_density=density), SEEDS)
    assert templates.shape == (1000, 16, 16)
    assert templates.dtype == bool
    assert templates.mean() == pytest.approx(density, abs=0.004)
    variance = density * (1 - density)
    assert templates.sum(axis=(1, 2)).var() == pytest.approx(256 * variance, rel=0.15)
    assert np.abs(templates.mean(axis=0) - density).max() < 4.5 * np.sqrt(variance / 1000)
    assert (templates[:, 1:] & templates[:, :-1]).mean() == pytest.approx(density**2, abs=0.005)


def test_a_tolerance_cuts_the_binomial_to_48_to_52_percent():
    templates = draw_templates(TemplateSpec(symbols=10, density_tolerance=0.02), SEEDS)
    counts, observed = np.unique(templates.sum(axis=(1, 2)), return_counts=True)
    assert counts.tolist() == [48, 49, 50, 51, 52]
    weights = stats.binom.pmf(counts, 100, 0.5)
    assert stats.chisquare(observed, 1000 * weights / weights.sum()).pvalue > 0.001


def test_no_tolerance_at_all_fixes_the_count():
    spec = TemplateSpec(symbols=100, ink_density=0.3, density_tolerance=0)
    assert draw_templates(spec, SEEDS[:3]).sum(axis=(1, 2)).tolist() == [3000] * 3


def test_a_template_depends_on_its_own_seed_alone():
    spec = TemplateSpec(symbols=16)
    together = draw_templates(spec, SEEDS[:3])
    np.testing.assert_array_equal(draw_templates(spec, SEEDS[2:3])[0], together[2])
    assert 0.35 < np.mean(together[0] != together[1]) < 0.65
