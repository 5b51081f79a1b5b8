"""The four ways to P_fa, against reference values and against each other."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from cdplab.channel.memoryless import level_probabilities
from cdplab.config.devices import MemorylessSpec
from cdplab.seeds import Seed
from cdplab.studies.theory.error_rates import (
    colour_counts,
    exact_binomial,
    importance_sampling,
    monte_carlo,
    opponent_ber,
    reprint_hypotheses,
    saddlepoint,
)

# Derived independently of this code, for 2,000 symbols and a miss rate of 1e-6:
# shape, sigma, the opponent's BER, and P_fa on grey levels and on the binarised code.
REFERENCE = [
    (1, 42, 0.0929, 8.5e-16, 3.8e-8),
    (2, 42, 0.1169, 3.1e-32, 3.0e-10),
    (6, 42, 0.1426, 1.7e-69, 4.3e-12),
    (2, 52, 0.1682, 1.3e-34, 2.1e-13),
]


def channel(sigma=42, family="generalised_gaussian", **settings):
    return level_probabilities(MemorylessSpec(family=family, sigma=sigma, **settings))


def hypotheses(defender, levels, symbols=2000, opponent=None):
    reprint = defender if opponent is None else opponent
    return reprint_hypotheses(colour_counts(symbols, 0.5), defender, reprint, levels)


@pytest.mark.parametrize(("shape", "sigma", "ber", "grey", "binary"), REFERENCE)
def test_reference_values(shape, sigma, ber, grey, binary):
    table = channel(sigma, shape=shape)
    assert opponent_ber(colour_counts(2000, 0.5), table) == pytest.approx(ber, abs=5e-5)
    for levels, p_fa in [("grey", grey), ("binary", binary)]:
        test = hypotheses(table, levels)
        for point in saddlepoint(test, 1e-6), importance_sampling(test, 1e-6, 4000, Seed(0)):
            assert point.reliable
            assert point.log_p_fa == pytest.approx(math.log(p_fa), abs=math.log(1.3))


def test_a_symmetric_binarised_test_is_a_randomised_binomial_test():
    ber = stats.norm.sf(50 / 42)
    test = hypotheses(channel(), "binary")
    error = test.original[0, 1]
    assert error == pytest.approx(ber, rel=1e-3)
    original, fake = stats.binom(2000, error), stats.binom(2000, 2 * error * (1 - error))
    most = original.isf(1e-6)
    rejected_at_most = (1e-6 - original.sf(most)) / original.pmf(most)
    expected = math.log(fake.cdf(most) - rejected_at_most * fake.pmf(most))
    assert exact_binomial(test, 1e-6).log_p_fa == pytest.approx(expected, abs=1e-6)
    assert saddlepoint(test, 1e-6).log_p_fa == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("miss_rate", [0.2, 0.01, 1e-4, 1e-20])
@pytest.mark.parametrize("opponent_sigma", [10, 42, 90])
def test_the_exact_answer_matches_listing_every_code(miss_rate, opponent_sigma):
    defender, opponent = channel(42, "lognormal"), channel(opponent_sigma, "lognormal")
    test = hypotheses(defender, "binary", 10, opponent)
    readings, colours = np.array(list(itertools.product([0, 1], repeat=10))), np.arange(10) // 5
    original, fake = (table[colours, readings].prod(axis=1) for table in (test.original, test.fake))
    order = np.argsort(original / fake)
    roc = [np.append(0, chances[order].cumsum()) for chances in (original, fake)]
    p_fa = math.exp(exact_binomial(test, miss_rate).log_p_fa)
    assert p_fa == pytest.approx(1 - np.interp(miss_rate, *roc), rel=1e-6)


@pytest.mark.parametrize("levels", ["grey", "binary"])
@pytest.mark.parametrize("family", ["generalised_gaussian", "lognormal"])
def test_all_methods_agree_where_errors_can_be_counted(family, levels):
    test = hypotheses(channel(52, family), levels, symbols=100)
    counted = monte_carlo(test, 0.05, 20_000, Seed(0))
    weighted = importance_sampling(test, 0.05, 5000, Seed(0))
    assert counted.reliable
    assert weighted.reliable
    tolerance = 3.5 * math.hypot(counted.relative_error, weighted.relative_error)
    assert weighted.log_p_fa == pytest.approx(counted.log_p_fa, abs=tolerance)
    assert saddlepoint(test, 0.05).log_p_fa == pytest.approx(counted.log_p_fa, abs=tolerance)


@pytest.mark.parametrize(
    ("method", "symbols", "miss_rate"),
    [
        (importance_sampling, 2000, 1e-6),
        (importance_sampling, 300, 1e-6),  # most fakes pass
        (monte_carlo, 100, 0.05),
    ],
)
def test_sampling_scatters_around_the_exact_answer_by_its_standard_error(
    method, symbols, miss_rate
):
    test = hypotheses(channel(42, "lognormal"), "binary", symbols)
    exact = exact_binomial(test, miss_rate).log_p_fa
    points = [method(test, miss_rate, 4000, Seed(root)) for root in range(100)]
    deviations = [(point.log_p_fa - exact) / point.relative_error for point in points]
    assert abs(np.mean(deviations)) < 0.4
    assert 0.75 < np.std(deviations) < 1.3


def test_rates_too_small_for_a_float_are_still_found():
    test = hypotheses(channel(), "binary", symbols=228**2)
    exact = exact_binomial(test, 1e-6).log_p_fa
    assert math.exp(exact) == 0
    assert saddlepoint(test, 1e-6).log_p_fa == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("levels", ["grey", "binary"])
def test_a_noiseless_channel_leaves_only_guessing(levels):
    point = saddlepoint(hypotheses(channel(sigma=1), levels), 0.01)
    assert math.exp(point.log_p_fa) == pytest.approx(0.99)


def test_the_saddlepoint_says_when_errors_are_too_rare_for_it():
    assert not saddlepoint(hypotheses(channel(sigma=13), "grey"), 1e-6).reliable
