"""Fitting a printer and a scanner to registered scans, and saying what the scans leave open."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import torch

from cdplab.calibration.least_squares import cost, settings_of
from cdplab.calibration.paired import (
    DOWN,
    FINE_SCANNER,
    FOCUS,
    INK,
    JITTER,
    PRINTER,
    REPEATS,
    SCANNER,
    PairedSimulation,
    Unknowns,
    View,
)
from cdplab.calibration.search import FitState, misses, pull, settle, share_between_runs, weigh
from cdplab.calibration.statistics import template_correlations
from cdplab.channel.simulate import one_thread
from cdplab.config.devices import LONGEST_UM, PrinterSpec, ScannerSpec
from cdplab.errors import CdplabError
from cdplab.evaluation.splits import spread_over
from cdplab.images import Pairs, Patterns
from cdplab.runtime import log
from cdplab.seeds import Seed

Device = TypeVar("Device", PrinterSpec, ScannerSpec)

MOST_PRINTS, MOST_RESCANS = 16, 4
SMALLEST_SIDE_SYMBOLS = 12
LONGEST_SIDE_DOTS = 256
WEAKEST_CORRELATION = 0.05
# Of the ink's variation, where too few runs are known to tell.
RUN_SHARE_OF_VARIANCE = 0.36
SIGNIFICANT_DIGITS = 4

# Scanner software sharpens a lot or hardly at all, and steps don't lead from one to the other.
STARTS: list[dict[str, float]] = [{"scanner.sharpen": 0.15}, {"scanner.sharpen": 2.5}]
# Factors by which each alternative tries to move settings. The others are refitted to make up.
ALTERNATIVES = {
    "worse_scanner": {"scanner.blur_um": 1.7, "scanner.noise_sd": 2.5},
    "better_scanner": {"scanner.blur_um": 1 / 1.7, "scanner.noise_sd": 1 / 2.5},
    "darker_ink": {"printer.ink_transmittance": 1 / 1.7},
    "paler_ink": {"printer.ink_transmittance": 1.7},
}


@dataclass(frozen=True)
class Stage:
    prints: int
    work: int
    """About how many dots one simulation prints."""
    rounds: int


FULL = (Stage(2, 8_000, 7), Stage(4, 20_000, 5), Stage(MOST_PRINTS, 90_000, 4))
ROUGH = (Stage(1, 3_500, 5), Stage(12, 32_000, 3))


@dataclass(frozen=True)
class Alternative:
    printer: PrinterSpec
    scanner: ScannerSpec
    misfit: float


@dataclass(frozen=True)
class ChannelFit:
    printer: PrinterSpec
    scanner: ScannerSpec
    high_resolution_scanner: ScannerSpec | None
    assumed: list[str]
    """Settings that the scans don't determine, as "printer.grain_sd" or "scanner.blur_um"."""
    assumed_of_high_resolution: list[str]
    """The same for the finer scanner."""
    misfit: float
    """The mean squared miss of the statistics, in sampling errors. About 1 is a perfect fit."""
    fitted: list[int]
    """Which of the pairs were used."""
    fitted_symbols: tuple[int, int]
    """Rows and columns of the central part that was used of each."""
    alternatives: dict[str, Alternative] = field(default_factory=dict)
    """Other devices that explain the same scans. A rough fit has none."""


def fit_channel(
    pairs: Pairs,
    printer_dpi: float,
    seed: Seed,
    *,
    rough: bool = False,
    alternatives: bool = True,
    repeats: Pairs | None = None,
    high_resolution: Pairs | None = None,
    runs: Sequence[str] | None = None,
) -> ChannelFit:
    """The printer and scanner whose scans have the statistics of `pairs`.

    `repeats` are further scans of some of the same prints by the same scanner, and
    `high_resolution` by a finer one; their templates say which. `runs` names each pair's print run.
    A `rough` fit takes a fifth of the time, and finds no `alternatives`. The work is bounded,
    whatever the number and size of the pairs.
    """
    if not 72 <= printer_dpi <= 4800:
        raise CdplabError(f"A printer has 72 to 4,800 dpi, not {printer_dpi:g}.")
    stages = ROUGH if rough else FULL
    rescans = {REPEATS: repeats, FINE_SCANNER: high_resolution}
    chosen, templates, views = _choose(pairs, rescans, stages[-1].prints)
    unknowns = Unknowns(views, printer_dpi)

    with torch.inference_mode(), one_thread():
        starts = [unknowns.priors.position_of(start) for start in STARTS]
        for number, stage in enumerate(stages, 1):
            log.info("Fitting, stage %d of %d", number, len(stages))
            paired = PairedSimulation(
                templates, unknowns, seed.child(number), stage.prints, stage.work
            )
            settled = [settle(paired, start, stage.rounds) for start in starts]
            weights = weigh(paired, [state for state, _ in settled])
            costs = [
                cost(s.position, misses(paired, weights, s.effects, s.position)) for s, _ in settled
            ]
            best, slopes = settled[np.argmin(costs)]
            starts = [best.position]

        ink = best.effects[SCANNER][:, INK]
        run_share = share_between_runs(ink, [runs[index] for index in chosen]) if runs else None
        strict = weigh(paired, [best], lenient=False)

        def devices(state: FitState) -> Alternative:
            misfit = np.square(misses(paired, strict, state.effects, state.position)).mean()
            printer = _printer(unknowns, state, run_share)
            return Alternative(printer, _scanner(unknowns, state, SCANNER), float(misfit))

        fit, others = devices(best), {}
        if alternatives and not rough:
            log.info("Refitting with the assumed settings moved")
            for name, factors in ALTERNATIVES.items():
                others[name] = devices(pull(paired, best, slopes, weights, factors))

    widths = unknowns.priors.widths_left(slopes.weighted(weights))
    return ChannelFit(
        fit.printer,
        fit.scanner,
        _scanner(unknowns, best, FINE_SCANNER) if FINE_SCANNER in views else None,
        _assumed(widths, paired.prints, fit.scanner.sharpen, run_share is not None),
        _assumed_of_high_resolution(widths, paired.prints),
        fit.misfit,
        sorted(chosen),
        paired.shape,
        others,
    )


def _choose(
    pairs: Pairs, rescans: Mapping[str, Pairs | None], most: int
) -> tuple[list[int], Patterns, dict[str, View]]:
    """Up to `most` prints, the rescanned first and then an even spread, and the scans of them."""
    if not len(pairs) or min(pairs.scans.symbols) < SMALLEST_SIDE_SYMBOLS:
        raise CdplabError(
            f"Calibration needs a code of at least {SMALLEST_SIDE_SYMBOLS} symbols a side."
        )
    sources = {SCANNER: (pairs, {index: index for index in range(len(pairs))})}
    for name, again in rescans.items():
        if again is not None and (found := _same_prints(pairs, again)):
            sources[name] = (again, dict(list(found.items())[:MOST_RESCANS]))
    if REPEATS in sources and sources[REPEATS][0].scans.px_per_symbol != pairs.scans.px_per_symbol:
        raise CdplabError("Repeat scans must have as many pixels per symbol as the originals.")
    rescanned = [list(found) for name, (_, found) in sources.items() if name != SCANNER]
    in_turn = [each[n] for n in range(MOST_RESCANS) for each in rescanned if n < len(each)]
    chosen = list(dict.fromkeys(in_turn + spread_over(range(len(pairs)), most)))[:most]

    side = max(LONGEST_SIDE_DOTS // pairs.scans.dots_per_symbol, SMALLEST_SIDE_SYMBOLS)
    shape, views = [min(n, side) for n in pairs.scans.symbols], {}
    for name, (source, found) in sources.items():
        prints = [place for place, index in enumerate(chosen) if index in found]
        shown = source.centre(shape)[[found[chosen[place]] for place in prints]]
        _check_likeness(shown, name)
        scans = replace(shown.scans, dots_per_symbol=pairs.scans.dots_per_symbol)
        views[name] = View(scans, prints)
    return chosen, pairs.centre(shape).templates[chosen], views


def _same_prints(pairs: Pairs, again: Pairs) -> dict[int, int]:
    """For each of `pairs` that was scanned again, where in `again` it is."""
    places = {template.tobytes(): place for place, template in enumerate(again.templates)}
    keys = (template.tobytes() for template in pairs.templates)
    return {index: places[key] for index, key in enumerate(keys) if key in places}


def _check_likeness(pairs: Pairs, view: str) -> None:
    weakest = template_correlations(pairs).min()
    if weakest < WEAKEST_CORRELATION:
        raise CdplabError(
            f"One of the {'originals' if view == SCANNER else f'{view} scans'} correlates with its "
            f"template at {weakest:.2f}, and calibration needs {WEAKEST_CORRELATION}. Is it blank, "
            "inverted, out of register or another code?"
        )


def _printer(unknowns: Unknowns, state: FitState, run_share: float | None) -> PrinterSpec:
    run_share = RUN_SHARE_OF_VARIANCE if run_share is None else run_share
    sds = state.effect_sds[SCANNER]
    return _rounded(
        unknowns.printer(unknowns.priors.values_at(state.position)),
        print_amount_sd=min(sds[INK], 2) * math.sqrt(1 - run_share),
        run_amount_sd=min(sds[INK], 2) * math.sqrt(run_share),
        print_jitter_sd=min(sds[JITTER], 2),
    )


def _scanner(unknowns: Unknowns, state: FitState, view: str) -> ScannerSpec:
    values, sds = unknowns.priors.values_at(state.position), state.effect_sds[view]
    offsets = np.array([values[f"{view}.down"], values[f"{view}.across"]])
    # A scanner has one offset for both axes, so a difference between them counts as shift.
    shift = math.sqrt(np.square(sds[DOWN:]).mean() + offsets.var())
    return _rounded(
        unknowns.scanner(values, view),
        offset_um=np.clip(offsets.mean() * unknowns.pitch_um, -LONGEST_UM, LONGEST_UM),
        shift_um=min(shift * unknowns.pitch_um, LONGEST_UM),
        scan_blur_sd=min(sds[FOCUS], 2),
    )


def _rounded(device: Device, **changes: float) -> Device:
    settings = device.model_dump() | changes
    for name, value in settings.items():
        if isinstance(value, float) and not name.startswith("resolution"):
            settings[name] = float(f"{value:.{SIGNIFICANT_DIGITS}g}")
    return device.model_validate(settings)


# A setting is assumed if the scans leave this much of its prior's width.
UNDETERMINED_WIDTH = 0.6
# Scans tell none of these, and don't tell apart the members of a split.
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


def _assumed(
    widths_left: Mapping[str, float],
    prints: Mapping[str, list[int]],
    sharpen: float,
    runs_known: bool,
) -> list[str]:
    assumed = {name for name, width in widths_left.items() if width > UNDETERMINED_WIDTH}
    assumed.update(NEVER_KNOWN)
    if sharpen > STRONG_SHARPENING:
        assumed.update(SHARPENING_SPLIT)
    if not runs_known:
        assumed.add("printer.run_amount_sd")
    if FINE_SCANNER not in prints:
        assumed.update(BLUR_SPLIT)
    if REPEATS not in prints:
        assumed.update(NOISE_SPLIT)
    if len(prints[SCANNER]) < FEWEST_PRINTS_FOR_VARIATION:
        assumed.update(VARIATION)
    owners = {PRINTER: PrinterSpec.model_fields, SCANNER: ScannerSpec.model_fields}
    names = (f"{owner}.{name}" for owner, fields in owners.items() for name in fields)
    return [name for name in names if name in assumed]


def _assumed_of_high_resolution(
    widths_left: Mapping[str, float], prints: Mapping[str, list[int]]
) -> list[str]:
    """Nothing finer checks that scanner's blur, and no repeat its noise."""
    widths = settings_of(FINE_SCANNER, widths_left)
    assumed = {f"scanner.{name}" for name, width in widths.items() if width > UNDETERMINED_WIDTH}
    assumed.update(NEVER_KNOWN, BLUR_SPLIT, NOISE_SPLIT)
    if len(prints.get(FINE_SCANNER, [])) < FEWEST_PRINTS_FOR_VARIATION:
        assumed.update(VARIATION)
    names = (f"scanner.{name}" for name in ScannerSpec.model_fields)
    return [name for name in names if widths and name in assumed]
