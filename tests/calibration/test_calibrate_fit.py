"""The fit recovers channels whose settings it isn't told."""

import numpy as np
import pytest

from cdplab import Channel
from cdplab.attacks import LDA
from cdplab.calibration import fit
from cdplab.calibration.fit import Stage, fit_channel
from cdplab.calibration.search import refine_effects, share_between_runs
from cdplab.calibration.statistics import otsu_flips
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.errors import CdplabError
from cdplab.images import Pairs, Scans
from cdplab.seeds import Seed
from cdplab.studies.presets.fitting import Sample

# Far from the priors, and so steady that a few prints stand for all.
PRINTER = load_printer(
    "indigo5500",
    dot_spread_um=18,
    jitter_um=3,
    grain_sd=0.5,
    threshold=0.45,
    print_amount_sd=0.02,
    run_amount_sd=0,
    print_jitter_sd=0.03,
)
STEADY = {"scan_blur_sd": 0.03, "shift_um": 1}
SCANNER = load_scanner("v850-2400", offset_um=-4, noise_sd=0.04, sharpen=1.5, **STEADY)


def bers(printer, scanner):
    pairs = Sample(Seed(9), 40, 32).scanned(Channel(printer, scanner))
    estimates = LDA().fit(*pairs.arrays).estimate(pairs.scans.pixels)
    return otsu_flips(pairs).mean(), (estimates != pairs.templates).mean()


@pytest.fixture
def _briefly(monkeypatch):
    monkeypatch.setattr(fit, "ROUGH", (Stage(1, 2_500, 4), Stage(2, 6_000, 3)))


def test_a_rough_fit_predicts_error_rates_and_finds_the_prints_steady():
    found = fit_channel(
        Sample(Seed(1), 10, 40).scanned(Channel(PRINTER, SCANNER)), 812.8, Seed(0), rough=True
    )
    assert bers(found.printer, found.scanner) == pytest.approx(bers(PRINTER, SCANNER), abs=0.015)
    assert found.misfit < 1.5
    assert found.scanner.px_per_symbol(found.printer.dot_pitch_um, 1) == 3
    assert found.scanner.offset_um == pytest.approx(-4, abs=1)
    assert np.hypot(found.printer.print_amount_sd, found.printer.run_amount_sd) < 0.04
    assert {"printer.dot_spread_um", "scanner.blur_um", "scanner.noise_sd"} <= set(found.assumed)
    assert "scanner.shift_um" not in found.assumed


@pytest.mark.usefixtures("_briefly")
def test_one_pair_at_one_pixel_per_symbol():
    phone = load_scanner("phone", blur_um=17, noise_sd=0.08, bit_depth=16, **STEADY)
    found = fit_channel(
        Sample(Seed(2), 1, 64).scanned(Channel(PRINTER, phone)), 812.8, Seed(0), rough=True
    )
    assert bers(found.printer, found.scanner) == pytest.approx(bers(PRINTER, phone), abs=0.025)
    assert found.scanner.bit_depth == 16
    assert "printer.print_amount_sd" in found.assumed


@pytest.mark.usefixtures("_briefly")
def test_repeats_tell_scan_noise_from_grain():
    """At 1 px per symbol both are white, so that one scan can't."""
    sample, phone = Sample(Seed(3), 2, 48), load_scanner("phone", noise_sd=0.004, **STEADY)
    pairs, repeats = (sample.scanned(Channel(PRINTER, phone), scan=name) for name in "ab")
    found = fit_channel(pairs, 812.8, Seed(0), rough=True, repeats=repeats[::-1])
    # The tone curve scales the noise, and no scan tells the two apart.
    assert found.scanner.noise_sd * found.scanner.gamma < 0.005  # the prior has 0.015
    assert "printer.grain_sd" not in found.assumed


def test_the_spread_of_effects_leaves_out_the_error_of_measuring_them():
    random = np.random.default_rng(0)
    sds, slopes = np.array([0.1, 0.03, 0.2, 0.05, 0.05]), random.normal(0, 5, (20, 5))
    true = random.normal(0, sds, (2000, 5))
    misses, chance = (
        -true @ slopes.T + random.normal(size=(2000, 20)),
        random.normal(size=(4000, 20)),
    )
    _, found = refine_effects(np.zeros_like(true), misses, slopes, chance)
    assert found == pytest.approx(sds, rel=0.15)


def test_runs_share_out_the_variation_of_the_ink():
    random, runs = np.random.default_rng(0), np.arange(300).repeat(4)
    ink = random.normal(0, 3, 300)[runs] + random.normal(0, 1, len(runs))
    assert share_between_runs(ink, list(map(str, runs))) == pytest.approx(0.9, abs=0.03)
    assert share_between_runs(ink, ["one run"] * len(ink)) is None


@pytest.mark.parametrize("spoil", [np.zeros_like, np.invert], ids=["blank", "inverted"])
def test_scans_unlike_their_templates_are_refused(spoil):
    pairs = Sample(Seed(4), 1, 24).scanned(Channel(PRINTER, SCANNER))
    with pytest.raises(CdplabError, match="correlates with its template"):
        fit_channel(Pairs(pairs.templates, Scans(spoil(pairs.scans.pixels), 3)), 600, Seed(0))
