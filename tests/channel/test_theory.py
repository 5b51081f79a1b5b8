import numpy as np
import pytest
import torch
from scipy import stats

from cdplab.channel.filters import smooth_noise
from cdplab.channel.noise import Noise
from cdplab.channel.printer import print_dots
from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.images import grey
from cdplab.seeds import Seed

INDIGO, V850 = load_printer("indigo5500"), load_scanner("v850-2400")
PATTERN = np.random.default_rng(0).random((1, 32, 32)) < 0.5


def steady(device, **changes):
    """The device with every random step switched off."""
    random = [k for k in device.model_dump() if k.endswith("_sd") or k in ("jitter_um", "shift_um")]
    return device.model_copy(update=dict.fromkeys(random, 0) | changes)


def seeds(purpose, count):
    return [Seed(3).child(purpose, index) for index in range(count)]


def test_scanner_noise_is_lognormal():
    # A plain tone curve and grey paper, so that no pixel is clipped.
    scanner = steady(V850, noise_sd=0.3, gamma=0.5, sharpen=0, gain=1, mid=0.5, bit_depth=16)
    printer = steady(INDIGO, paper_white=0.2, softness=0.005)
    blank = np.zeros_like(PATTERN)
    levels = grey(print_and_scan(blank, printer, scanner, seeds("print", 1)).pixels).ravel()
    assert stats.kstest(levels, stats.lognorm(s=0.3 * 0.5, scale=0.2**0.5).cdf).pvalue > 0.01
    assert stats.kstest(levels, stats.norm(levels.mean(), levels.std()).cdf).pvalue < 0.001


def test_coverage_grows_with_mechanical_dot_gain():
    dots, noise = torch.zeros(1, 16, 16), Noise(seeds("print", 1))
    dots[:, :, :8] = 1

    def inked_width_dots(threshold):
        printer = steady(INDIGO, threshold=threshold, softness=0.02, ink_absorption=1)
        sharp = printer.model_copy(update={"light_scatter_um": 0.01, "paper_white": 1})
        row = print_dots(dots, sharp, noise, noise).reflectance[0, 96]
        return float((1 - row.sqrt()).sum()) / 8

    # Each edge of a stripe moves out to where the blurred step equals the threshold.
    spread_dots = INDIGO.dot_spread_um / INDIGO.dot_pitch_um
    for threshold in (0.7, 0.5, 0.3, 0.15):
        expected = 8 + 2 * spread_dots * stats.norm.isf(threshold)
        assert inked_width_dots(threshold) == pytest.approx(expected, abs=0.05)


def test_light_scatter_darkens_a_halftone():
    dots, noise = torch.from_numpy(PATTERN).float(), Noise(seeds("print", 1))
    means = [
        float(
            print_dots(dots, steady(INDIGO, light_scatter_um=um), noise, noise).reflectance.mean()
        )
        for um in (1, 15, 60)
    ]
    assert means[0] > means[1] > means[2]


def test_two_scans_of_one_print_agree_more_than_two_prints_do():
    patterns = PATTERN.repeat(8, axis=0)

    def scanned(prints, scan):
        return grey(print_and_scan(patterns, INDIGO, V850, seeds(prints, 8), scan=scan).pixels)

    first = scanned("first", "a")
    rescan_error = np.mean((first - scanned("first", "b")) ** 2)
    reprint_error = np.mean((first - scanned("second", "b")) ** 2)
    assert 0 < rescan_error < reprint_error / 2


def test_prints_of_a_run_share_an_offset():
    printer = steady(INDIGO, run_amount_sd=0.1, print_amount_sd=0.02)
    patterns = PATTERN[:, :8, :8].repeat(100, axis=0)
    runs = [run for run in seeds("run", 20) for _ in range(5)]
    scans = print_and_scan(patterns, printer, steady(V850), seeds("print", 100), runs)
    means = grey(scans.pixels).mean(axis=(1, 2)).reshape(20, 5)
    between, within = means.mean(axis=1).std(ddof=1), np.sqrt(means.var(axis=1, ddof=1).mean())
    assert between / within == pytest.approx(0.1 / 0.02, rel=0.4)


@pytest.mark.parametrize("sigma", [0.6, 3.0])
def test_smooth_noise_has_unit_variance_up_to_the_border(sigma):
    white = Noise(seeds("noise", 2000)).normal("white", torch.zeros(()), 24, 24)
    variances = smooth_noise(white, sigma, 2).var(dim=0)
    assert float((variances - 1).abs().max()) < 0.15
