"""The attack and the authenticator learn what the exact theory gives."""

import numpy as np
import pytest

from cdplab import CdplabError
from cdplab.attacks import MaximumLikelihood
from cdplab.authenticators import NeymanPearson
from cdplab.channel.memoryless import level_probabilities, transmit
from cdplab.config.devices import MemorylessSpec
from cdplab.images import enlarge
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
SIDE = 10
COUNTS = colour_counts(SIDE**2, 0.5)


def printed(patterns, channel, purpose):
    """Many small codes from one stream: a generator for each would take most of the time."""
    scans = transmit(patterns.reshape(1, -1, SIDE), channel, [Seed(0).child(purpose)])
    return scans.pixels.reshape(patterns.shape)


def originals(codes, channel, purpose):
    templates = np.tile(np.arange(SIDE) % 2 == 0, (codes, SIDE, 1))
    return templates, printed(templates, channel, purpose)


def attack_on(channel):
    return MaximumLikelihood().fit(*originals(1000, channel, "attacker"))


def originals_and_fakes(codes, channel, purpose):
    templates, scans = originals(codes, channel, purpose)
    estimates = attack_on(channel).estimate(printed(templates, channel, f"{purpose} stolen"))
    return templates, scans, printed(estimates, channel, f"{purpose} fakes")


@pytest.mark.parametrize("channel", CHANNELS)
def test_the_attack_reaches_the_least_possible_ber(channel):
    templates, scans = originals(3000, channel, "test")
    ber = (attack_on(channel).estimate(scans) != templates).mean()
    assert ber == pytest.approx(opponent_ber(COUNTS, level_probabilities(channel)), abs=0.002)


@pytest.mark.parametrize("levels", ["grey", "binary"])
@pytest.mark.parametrize("channel", CHANNELS)
def test_the_authenticator_reaches_the_least_possible_p_fa(channel, levels):
    templates, scans, fakes = originals_and_fakes(2000, channel, "training")
    detector = NeymanPearson(levels=levels).fit(templates, scans, fakes=fakes)
    templates, *probes = originals_and_fakes(8000, channel, "test")
    scores = np.stack([detector.score(templates, each) for each in probes])
    table = level_probabilities(channel)
    best = importance_sampling(
        reprint_hypotheses(COUNTS, table, table, levels), 0.05, 4000, Seed(0)
    )
    # Scores tie in the binarised test, and a little noise breaks ties at random.
    genuine, fake = scores + Seed(1).generator().normal(0, 1e-6, scores.shape)
    p_fa = np.mean(fake > np.quantile(genuine, 0.05))
    assert p_fa == pytest.approx(np.exp(best.log_p_fa), rel=0.25)


def test_pixel_size_and_bit_depth_do_not_matter():
    attack, (_, scans) = attack_on(CHANNELS[0]), originals(5, CHANNELS[0], "test")
    fine = enlarge(scans, 3).astype(np.uint16) * 257
    finer = MaximumLikelihood().restored(attack.learnt).using(px_per_symbol=3)
    assert np.array_equal(finer.estimate(fine), attack.estimate(scans))


def test_levels_never_seen_go_to_the_nearer_colour():
    attack = attack_on(MemorylessSpec(family="generalised_gaussian", sigma=0.1))
    unseen = np.array([[0, 90, 110, 255]], np.uint8)
    assert attack.estimate(unseen).ravel().tolist() == [True, True, False, False]


def test_templates_of_one_colour_are_refused():
    blank = np.zeros((2, SIDE, SIDE), bool)
    with pytest.raises(CdplabError, match="both inked and blank"):
        MaximumLikelihood().fit(blank, printed(blank, CHANNELS[0], "blank"))
