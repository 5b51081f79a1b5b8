"""Attacks that tune the reprint."""

from dataclasses import replace

import numpy as np
import pytest
from cdplab.attacks.workshop import Workshop

from cdplab.attacks import (
    Compact,
    DetectorAwareSpec,
    ImitationSpec,
    MatchedSpec,
    compact,
    detector_aware,
    imitation,
    matched,
)
from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.images import grey
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from support import printed_pairs

RUNTIME, SCANNER = Runtime(Seed(1)), load_scanner("v850-2400")
ESTIMATOR = Compact(width=8, epochs=1, steps_per_epoch=100)
BRIEF = {"width": 8, "epochs": 2, "steps_per_epoch": 30, "batch_size": 4, "crop_symbols": 8}
OWN, VICTIMS = (printed_pairs(name, 24, 16, "v850-2400") for name in ("own", "victims"))


@pytest.fixture(scope="module")
def workshop():
    estimator = compact.fit(ESTIMATOR, OWN[:20], OWN[20:], RUNTIME)
    return Workshop(estimator, load_printer("indigo5500"), 812.8, SCANNER, SCANNER)


def reprint(patterns, printer):
    prints = [Seed(2).child(code) for code in range(len(patterns))]
    scans = print_and_scan(patterns, printer, SCANNER, prints, symbols_per_side=16, code_dpi=812.8)
    return grey(scans.pixels)


def plain(workshop):
    estimates = compact.estimate(ESTIMATOR, workshop.estimator, VICTIMS.scans, RUNTIME)
    return reprint(estimates, workshop.printer)


def test_matching_makes_a_pale_printer_as_dark_as_the_defenders(workshop):
    pale = load_printer("indigo5500", threshold=0.55, ink_absorption=0.6)
    model = matched.fit(MatchedSpec(), OWN, OWN, replace(workshop, printer=pale), RUNTIME)
    tuned = pale.model_copy(update={name: value.item() for name, value in model.arrays.items()})
    wanted = grey(VICTIMS.scans.pixels).mean()
    before, after = (reprint(VICTIMS.templates, each).mean() - wanted for each in (pale, tuned))
    assert abs(after) < 0.03 < 0.15 < before


def test_imitation_with_finer_dots_looks_more_like_the_original(workshop):
    halves = dict.fromkeys(["dot_spread_um", "jitter_um", "jitter_size_um"], 0.5)
    finer = replace(
        workshop, printer=load_printer("indigo5500", scale=halves | {"resolution_dpi": 2})
    )
    spec = ImitationSpec(**BRIEF | {"learning_rate": 0.03, "steps_per_epoch": 60})
    model = imitation.fit(spec, OWN[:20], OWN[20:], finer, RUNTIME)
    dots = imitation.estimate(spec, model, VICTIMS.scans, RUNTIME)
    assert dots.shape == (24, 32, 32)
    imitated, estimated = (
        np.square(fakes - grey(VICTIMS.scans.pixels)).mean()
        for fakes in (reprint(dots, finer.printer), plain(finer))
    )
    assert imitated < 0.95 * estimated


def test_the_aware_attack_pleases_whatever_detector_it_is_handed(workshop):
    spec, lightness = DetectorAwareSpec(**BRIEF | {"learning_rate": 0.05}), []
    for liking in (1, -1):
        handed = replace(
            workshop, detector=lambda ink, scan, sign=liking: sign * scan.mean((1, 2, 3))
        )
        model = detector_aware.fit(spec, OWN[:20], OWN[20:], handed, RUNTIME)
        dots = detector_aware.estimate(spec, model, VICTIMS.scans, RUNTIME)
        lightness.append(reprint(dots, workshop.printer).mean())
    assert lightness[0] - 0.1 > plain(workshop).mean() > lightness[1] + 0.1
