"""The attack and the authenticator learn what the exact theory gives."""

from dataclasses import replace

import numpy as np
import pytest

from cdplab.attacks import MaximumLikelihood
from cdplab.authenticators import NeymanPearson
from cdplab.channel.memoryless import level_probabilities, transmit
from cdplab.config.devices import MemorylessSpec
from cdplab.errors import CdplabError
from cdplab.images import Pairs, Scans, Tuples, enlarge
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.studies.theory.error_rates import (
    colour_counts,
    importance_sampling,
    opponent_ber,
    reprint_hypotheses,
)

CHANNELS = [
    MemorylessSpec(family="generalised_gaussian", sigma=42),
    MemorylessSpec(family="lognormal", sigma=42),
]
ATTACK, RUNTIME, SIDE = MaximumLikelihood(), Runtime(Seed(0)), 10
COUNTS = colour_counts(SIDE**2, 0.5)


def printed(patterns, channel, purpose):
    """Many small codes from one stream: a generator for each would take most of the time."""
    scans = transmit(patterns.reshape(1, -1, SIDE), channel, [Seed(0).child(purpose)])
    return replace(scans, pixels=scans.pixels.reshape(patterns.shape))


def originals(codes, channel, purpose):
    templates = np.tile(np.arange(SIDE) % 2 == 0, (codes, SIDE, 1))
    return Pairs(templates, printed(templates, channel, purpose))


def decoded(scans, channel):
    attack, training = attack_module(ATTACK), originals(1000, channel, "attacker")
    return attack.estimate(ATTACK, attack.fit(ATTACK, training, training, RUNTIME), scans, RUNTIME)


def tuples(codes, channel, purpose):
    genuine = originals(codes, channel, purpose)
    estimates = decoded(printed(genuine.templates, channel, f"{purpose} stolen"), channel)
    fakes = printed(estimates, channel, f"{purpose} fakes")
    return Tuples(genuine.templates, [genuine.scans], [fakes])


@pytest.mark.parametrize("channel", CHANNELS)
def test_the_attack_reaches_the_least_possible_ber(channel):
    probes = originals(3000, channel, "test")
    ber = (decoded(probes.scans, channel) != probes.templates).mean()
    assert ber == pytest.approx(opponent_ber(COUNTS, level_probabilities(channel)), abs=0.002)


@pytest.mark.parametrize("levels", ["grey", "binary"])
@pytest.mark.parametrize("channel", CHANNELS)
def test_the_authenticator_reaches_the_least_possible_p_fa(channel, levels):
    spec = NeymanPearson(levels=levels)
    method = authenticator_module(spec)
    training, probes = tuples(2000, channel, "training"), tuples(8000, channel, "test")
    model = method.fit(spec, training, training, RUNTIME)
    genuine, fake = (
        method.score(spec, model, Pairs(probes.templates, scans), RUNTIME).scores
        for scans in (*probes.originals, *probes.fakes)
    )
    table = level_probabilities(channel)
    best = importance_sampling(
        reprint_hypotheses(COUNTS, table, table, levels), 0.05, 4000, Seed(0)
    )
    # Scores tie in the binarised test, and a little noise breaks ties at random.
    genuine, fake = np.stack([genuine, fake]) + Seed(1).generator().normal(0, 1e-6, (2, 8000))
    p_fa = np.mean(fake > np.quantile(genuine, 0.05))
    assert p_fa == pytest.approx(np.exp(best.log_p_fa), rel=0.25)


def test_pixel_size_and_bit_depth_do_not_matter():
    scans = originals(5, CHANNELS[0], "test").scans
    fine = Scans(enlarge(scans.pixels, 3).astype(np.uint16) * 257, px_per_symbol=3)
    assert np.array_equal(decoded(fine, CHANNELS[0]), decoded(scans, CHANNELS[0]))


def test_levels_never_seen_go_to_the_nearer_colour():
    sharp = MemorylessSpec(family="generalised_gaussian", sigma=0.1)
    unseen = Scans(np.array([[[0, 90, 110, 255]]], np.uint8), px_per_symbol=1)
    assert decoded(unseen, sharp).ravel().tolist() == [True, True, False, False]


def test_templates_of_one_colour_are_refused():
    blank = np.zeros((2, SIDE, SIDE), bool)
    pairs = Pairs(blank, printed(blank, CHANNELS[0], "blank"))
    with pytest.raises(CdplabError, match="both inked and blank"):
        attack_module(ATTACK).fit(ATTACK, pairs, pairs, RUNTIME)
