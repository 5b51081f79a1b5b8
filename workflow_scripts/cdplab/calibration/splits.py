"""What the scans leave open, and other devices that explain them as well."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cdplab.calibration.search import (
    LONGEST_STRIDE_WIDTHS,
    Guess,
    Pull,
    Slopes,
    Weights,
    descend,
    measure_slopes,
)
from cdplab.calibration.study import Study
from cdplab.calibration.unknowns import FINE_SCANNER, PRINTER, REPEATS, SCANNER
from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.runtime import log
from cdplab.studies.presets.problem import settings_of

# Factors by which each alternative tries to move settings. The others are refitted to make up.
MOVES = {
    "worse_scanner": {"scanner.blur_um": 1.7, "scanner.noise_sd": 2.5},
    "better_scanner": {"scanner.blur_um": 1 / 1.7, "scanner.noise_sd": 1 / 2.5},
    "darker_ink": {"printer.ink_transmittance": 1 / 1.7},
    "paler_ink": {"printer.ink_transmittance": 1.7},
}
# Not moving a setting costs this much. Where the scans resist, it stops short, having raised the
# sum of squared misses by at most a quarter of this: less than that sum's own sampling error.
COST_OF_STAYING = 40.0
# A setting is assumed if the scans leave this much of its prior's width.
UNDETERMINED_WIDTH = 0.6

NEVER_KNOWN = [
    "printer.paper_white",
    "printer.ink_absorption",
    "scanner.gamma",
    "scanner.gain",
    "scanner.mid",
]
BLUR_SPLIT = ["printer.dot_spread_um", "printer.light_scatter_um", "scanner.blur_um"]
NOISE_SPLIT = ["printer.grain_sd", "printer.grain_size_um", "scanner.noise_sd"]
# A stronger, narrower mask on a blurrier, quieter scan gives the same pixels.
SHARPENING_SPLIT = [
    "scanner.blur_um",
    "scanner.noise_sd",
    "scanner.sharpen",
    "scanner.sharpen_radius_um",
]
STRONG_SHARPENING = 1.0
VARIATION = [
    "printer.print_amount_sd",
    "printer.print_jitter_sd",
    "scanner.scan_blur_sd",
    "scanner.shift_um",
]
FEWEST_PRINTS_FOR_VARIATION = 4


@dataclass(frozen=True)
class Alternative:
    printer: PrinterSpec
    scanner: ScannerSpec
    misfit: float


def assumed_settings(
    widths_left: Mapping[str, float], study: Study, sharpen: float, runs_known: bool
) -> list[str]:
    assumed = {name for name, width in widths_left.items() if width > UNDETERMINED_WIDTH}
    assumed.update(NEVER_KNOWN)
    if sharpen > STRONG_SHARPENING:
        assumed.update(SHARPENING_SPLIT)
    if not runs_known:
        assumed.add("printer.run_amount_sd")
    if FINE_SCANNER not in study.prints:
        assumed.update(BLUR_SPLIT)
    if REPEATS not in study.prints:
        assumed.update(NOISE_SPLIT)
    if len(study.prints[SCANNER]) < FEWEST_PRINTS_FOR_VARIATION:
        assumed.update(VARIATION)
    owners = {PRINTER: PrinterSpec.model_fields, SCANNER: ScannerSpec.model_fields}
    names = (f"{owner}.{name}" for owner, fields in owners.items() for name in fields)
    return [name for name in names if name in assumed]


def assumed_of_high_resolution(widths_left: Mapping[str, float], study: Study) -> list[str]:
    """Nothing finer checks that scanner's blur, and no repeat its noise."""
    widths = settings_of(FINE_SCANNER, widths_left)
    assumed = {f"scanner.{name}" for name, width in widths.items() if width > UNDETERMINED_WIDTH}
    assumed.update(NEVER_KNOWN, BLUR_SPLIT, NOISE_SPLIT)
    if len(study.prints.get(FINE_SCANNER, [])) < FEWEST_PRINTS_FOR_VARIATION:
        assumed.update(VARIATION)
    names = (f"scanner.{name}" for name in ScannerSpec.model_fields)
    return [name for name in names if widths and name in assumed]


def refit_splits(study: Study, best: Guess, slopes: Slopes, weights: Weights) -> dict[str, Guess]:
    """For each of `MOVES`, the refitted guess."""
    log.info("Refitting with the assumed settings moved")
    unknowns, found = study.unknowns, {}
    for name, factors in MOVES.items():
        values = unknowns.values(best.position)
        towards = unknowns.position({k: v * factors.get(k, 1) for k, v in values.items()})
        moved = [unknowns.names.index(setting) for setting in factors]
        strengths = np.sqrt(COST_OF_STAYING) / (towards - best.position)[moved]
        pull = Pull(np.eye(len(towards))[moved] * strengths[:, None], towards)
        guess, _, stride = descend(study, best, slopes, weights, LONGEST_STRIDE_WIDTHS / 2, pull)
        if len(factors) > 1:  # blur and noise bend the slopes more than the ink does
            guess = descend(study, guess, measure_slopes(study, guess), weights, stride, pull)[0]
        found[name] = guess
    return found
