"""The built-in presets keep to the published figures, on seeds that the fit never saw.

The measure is the fit's own: the sum of squared misses, each in its target's tolerance. Moving one
setting shifts many figures a little, which the sum shows long before any one figure does.

The bounds suit this seed. If a change to the channel's random numbers breaks one, compare the
presets with moved ones again before you raise it.
"""

import pytest

from cdplab import load_printer, load_scanner
from cdplab.seeds import Seed
from cdplab.studies.presets import indigo, phaser
from cdplab.studies.presets.fitting import Sample, StandInTrainer, on_cpu

SEED = Seed(2019)


def shipped_values(priors):
    def value(preset, setting):
        load = load_printer if preset in ("indigo5500", "phaser6500") else load_scanner
        return getattr(load(preset), setting)

    return {name: value(*name.split(".")) for name in priors}


def assert_fits(figures, targets, most):
    misses = {t.name: round((figures[t.name] - t.value) / t.tolerance, 1) for t in targets}
    assert sum(miss**2 for miss in misses.values()) < most, misses


def test_the_phaser_has_the_papers_error_rates():
    channel = on_cpu(load_printer("phaser6500"), load_scanner("v850-9600"))
    figures = phaser.figures(channel, Sample(SEED, 32, 100), StandInTrainer(SEED).learn)
    # It is 72. With a tenth less threshold it is 141, and with a tenth less dot_spread_um 291.
    assert_fits(figures, phaser.TARGETS, most=95)


def test_the_indigo_has_the_statistics_of_real_scans():
    devices = load_printer("indigo5500"), load_scanner("v850-2400"), load_scanner("v850-6400")
    train = StandInTrainer(SEED).learn
    figures = indigo.figures(*devices, Sample(SEED, 90, 64), train, train)
    # It is 13. With a tenth less threshold it is 22, and with a tenth more blur_um 24.
    assert_fits(figures, indigo.TARGETS, most=19)


def test_the_phone_has_those_of_real_photos():
    problem = indigo.phone_problem(SEED, load_printer("indigo5500"), load_scanner("v850-6400"))
    # It is 1.5. With a tenth less blur_um it is 13, and with a tenth more 21.
    assert_fits(problem.measure(shipped_values(problem.priors)), problem.targets, most=6)


def test_the_indigos_differ_by_the_stated_assumption_alone():
    older, newer = (load_printer(name).model_dump() for name in ("indigo5500", "indigo7600"))
    assumed = {"threshold": 1.1 * older["threshold"], "jitter_um": 0.8 * older["jitter_um"]}
    assert newer == pytest.approx(older | assumed)


def test_presets_hold_what_the_fit_fixes_and_shares():
    assert indigo.devices(shipped_values(indigo.PRIORS)) == (
        load_printer("indigo5500"),
        load_scanner("v850-2400"),
        load_scanner("v850-6400"),
    )
    assert indigo.phone(shipped_values(indigo.PHONE_PRIORS)) == load_scanner("phone")
    assert phaser.devices(shipped_values(phaser.PRIORS)) == (
        load_printer("phaser6500"),
        load_scanner("v850-9600"),
    )
