"""The built-in presets keep to the published figures, on seeds that the fit never saw."""

import numpy as np
import pytest

from cdplab.channel.simulate import one_thread
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.seeds import Seed
from cdplab.studies.presets import indigo, phaser
from cdplab.studies.presets.fitting import Sample, StandIn

SEED = Seed(2019)
CROP_TARGETS = indigo.TARGETS[:14]


@pytest.fixture(scope="module")
def phaser_figures():
    devices = load_printer("phaser6500"), load_scanner("v850-9600")
    with one_thread():
        return phaser.figures(*devices, Sample(SEED, 32, 100), StandIn(SEED).learn)


@pytest.fixture(scope="module")
def indigo_figures():
    """Those of the scanner, and those of the phone with the same fakes."""
    printer, sample, network = load_printer("indigo5500"), Sample(SEED, 90, 64), StandIn(SEED)
    estimates = []

    def attack(training, scans):
        estimates.append(network.learn(training, scans))
        return estimates[0]

    scanners = load_scanner("v850-2400"), load_scanner("v850-6400")
    with one_thread():
        scanned = indigo.figures(printer, *scanners, sample, attack, StandIn(SEED).learn)
    return scanned, indigo.phone_figures(printer, load_scanner("phone"), sample, estimates[0])


@pytest.mark.parametrize("name", phaser.ESTIMATES)
def test_phaser_estimates_are_within_one_and_a_half_points(phaser_figures, name):
    assert 100 * phaser_figures[f"BER, {name}"] == pytest.approx(phaser.ESTIMATES[name][0], abs=1.5)


def test_phaser_reprints_are_within_one_and_a_half_points_on_average(phaser_figures):
    misses = [100 * phaser_figures[f"BER, {k}"] - ber for k, (ber, _) in phaser.REPRINTS.items()]
    assert np.abs(misses).mean() <= 1.5


@pytest.mark.parametrize("name", phaser.ESTIMATES | phaser.REPRINTS)
def test_phaser_spread_between_codes_is_within_a_factor_of_one_and_a_half(phaser_figures, name):
    _, published = (phaser.ESTIMATES | phaser.REPRINTS)[name]
    assert published / 1.5 < 100 * phaser_figures[f"sd of BER, {name}"] < published * 1.5


@pytest.mark.parametrize("target", CROP_TARGETS, ids=lambda target: target.name)
def test_indigo_scans_match_the_real_crop(indigo_figures, target):
    assert indigo_figures[0][target.name] == pytest.approx(target.value, abs=0.05)


@pytest.mark.parametrize("press", ["", " on the 7600"])
def test_indigo_fakes_are_imperfect_yet_hard_to_tell_by_correlation(indigo_figures, press):
    assert 0.03 < indigo_figures[0][f"neural BER{press}"] < 0.10
    assert 0.2 < indigo_figures[0][f"EER of correlation{press}"] < 0.35


@pytest.mark.parametrize("target", indigo.PHONE_TARGETS, ids=lambda target: target.name)
def test_phone_photos_match_real_ones(indigo_figures, target):
    assert indigo_figures[1][target.name] == pytest.approx(target.value, abs=0.025)


def test_the_indigos_differ_by_the_stated_assumption_alone():
    older, newer = (load_printer(name).model_dump() for name in ("indigo5500", "indigo7600"))
    assumed = {"threshold": 1.1 * older["threshold"], "jitter_um": 0.8 * older["jitter_um"]}
    assert newer == pytest.approx(older | assumed)


def test_presets_hold_what_the_fit_fixes_and_shares():
    def fitted(module, printer, scanner):
        devices = {printer: load_printer(printer), scanner: load_scanner(scanner)}
        names = (name.split(".") for name in module.PRIORS)
        return {f"{preset}.{key}": getattr(devices[preset], key) for preset, key in names}

    assert indigo.devices(fitted(indigo, "indigo5500", "v850-2400")) == (
        load_printer("indigo5500"),
        load_scanner("v850-2400"),
        load_scanner("v850-6400"),
    )
    assert phaser.devices(fitted(phaser, "phaser6500", "v850-9600")) == (
        load_printer("phaser6500"),
        load_scanner("v850-9600"),
    )
