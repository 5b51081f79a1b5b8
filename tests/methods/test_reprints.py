"""Attacks that tune the reprint."""

from typing import ClassVar

import numpy as np
import pytest

import cdplab as cdp
from cdplab.attacks import Compact, DetectorAware, Imitation, Matched

BRIEF = {"width": 8, "epochs": 2, "steps_per_epoch": 30, "batch_size": 4, "crop_symbols": 8}
CHANNEL = cdp.Channel("indigo5500", "v850-2400")
OWN, VICTIMS = (cdp.random_codes(24, 16, seed) for seed in (0, 1))


@pytest.fixture(scope="module")
def estimator():
    return Compact(width=8, epochs=1, steps_per_epoch=100).fit(OWN, CHANNEL(OWN, 0))


def fakes(attack, estimator, reprints_on=CHANNEL, detector=None):
    forger = cdp.Forger(attack, CHANNEL, reprints_on, estimator, detector)
    return cdp.grey((forger if attack is estimator else forger.fit(OWN, 0)).forge(VICTIMS, 1))


def test_matching_makes_a_pale_printer_as_dark_as_the_defenders(estimator):
    pale = CHANNEL.with_printer(threshold=0.55, ink_absorption=0.6)
    wanted = cdp.grey(CHANNEL(VICTIMS, 1)).mean()
    before, after = (
        fakes(each, estimator, pale).mean() - wanted for each in (estimator, Matched())
    )
    assert abs(after) < 0.04 < 0.15 < before


def test_imitation_with_finer_dots_looks_more_like_the_original(estimator):
    halves = dict.fromkeys(["dot_spread_um", "jitter_um", "jitter_size_um"], 0.5)
    printer = cdp.load_printer("indigo5500", scale=halves | {"resolution_dpi": 2})
    finer = cdp.Channel(printer, "v850-2400", code_dpi=CHANNEL.code_dpi)
    imitation = Imitation(**BRIEF | {"learning_rate": 0.03, "steps_per_epoch": 60})
    originals = cdp.grey(CHANNEL(VICTIMS, 1))
    imitated, estimated = (
        np.square(fakes(each, estimator, finer) - originals).mean()
        for each in (imitation, estimator)
    )
    assert imitated < 0.95 * estimated


class Lightness(cdp.Authenticator):
    reads_template: ClassVar = False
    sign: int

    def scorer(self):
        return lambda ink, scans: self.sign * scans.mean((1, 2, 3))


def test_the_aware_attack_pleases_whatever_detector_it_is_handed(estimator):
    light, dark = (
        fakes(DetectorAware(**BRIEF, learning_rate=0.05), estimator, detector=Lightness(sign=sign))
        for sign in (1, -1)
    )
    assert light.mean() - 0.1 > fakes(estimator, estimator).mean() > dark.mean() + 0.1
