"""Calibrating from a folder: fit, check on held-out codes, and write presets and a report."""

from dataclasses import dataclass, replace
from pathlib import Path

from cdplab.calibration.checks import Checks, Group, check
from cdplab.calibration.fit import Calibration, fit_channel, same_prints
from cdplab.calibration.folder import Material
from cdplab.calibration.outputs import (
    FINE_SCANNER_FILE,
    PRINTER_FILE,
    REPORT_FILE,
    SCANNER_FILE,
    replacing_calibration,
)
from cdplab.calibration.report import write_report
from cdplab.calibration.simulator import (
    BORDER_SYMBOLS,
    Simulator,
    picked,
    rows_of,
    spread_over,
)
from cdplab.channel.simulate import one_thread
from cdplab.config.devices import Uncertainty
from cdplab.errors import CdplabError
from cdplab.images import Pairs
from cdplab.seeds import Seed
from cdplab.studies.presets.fitting import write_preset

HELD_OUT_SHARE = 0.2
FEWEST_SYMBOLS, FEWEST_ROWS_ALONE, FEWEST_HELD_OUT_ROWS = 14, 24, 8
HEADER = (
    "# Written by `cdplab calibrate`. docs/calibration.md explains the fit.\n"
    "# A setting marked as assumed is one that the scans don't determine.\n"
)


@dataclass(frozen=True)
class Outcome:
    calibration: Calibration
    checks: Checks


def calibrate(material: Material, seed: Seed, rough: bool = False) -> Outcome:
    """Fits some of the pairs, and checks the fit on the others."""
    rows, columns = material.pairs.scans.symbols
    alone = len(material.pairs) == 1
    if min(rows, columns) < FEWEST_SYMBOLS or (alone and rows < FEWEST_ROWS_ALONE):
        raise CdplabError(
            f"{material.name}: codes of {columns} by {rows} symbols are too small to calibrate on. "
            f"They need {FEWEST_SYMBOLS} a side, and a single code {FEWEST_ROWS_ALONE} rows."
        )
    fit = _fit_part_of_one if alone else _fit_most
    calibration, fitted, held_out = fit(material, seed.child("fit"), rough)
    if material.dpi_is_assumed:
        assumed = ["printer.resolution_dpi", "scanner.resolution_ppi", *calibration.assumed]
        calibration = replace(calibration, assumed=assumed)
    simulator = Simulator(calibration.printer, calibration.scanner)
    with one_thread():
        return Outcome(calibration, check(simulator, fitted, held_out, seed.child("check")))


def write_outcome(folder: Path, material: Material, outcome: Outcome) -> list[str]:
    """Returns the names of the presets and of the report."""
    with replacing_calibration(folder) as draft:
        return _write(draft, material, outcome)


def _write(folder: Path, material: Material, outcome: Outcome) -> list[str]:
    calibration = outcome.calibration
    written = calibration.printer.model_dump()
    uncertainty = Uncertainty(
        scanner=calibration.scanner,
        high_resolution_scanner=calibration.high_resolution_scanner,
        assumed=calibration.assumed,
        alternatives={
            name: {k: v for k, v in other.printer.model_dump().items() if v != written[k]}
            for name, other in calibration.alternatives.items()
        },
    )
    write_preset(
        folder / PRINTER_FILE, calibration.printer, HEADER, calibration.assumed, uncertainty
    )
    write_preset(folder / SCANNER_FILE, calibration.scanner, HEADER, calibration.assumed)
    if fine := calibration.high_resolution_scanner:
        write_preset(
            folder / FINE_SCANNER_FILE, fine, HEADER, calibration.assumed_of_high_resolution
        )
    write_report(folder / REPORT_FILE, material, calibration, outcome.checks)
    return [PRINTER_FILE, SCANNER_FILE, *[FINE_SCANNER_FILE] * bool(fine), REPORT_FILE]


def _fit_most(material: Material, seed: Seed, rough: bool) -> tuple[Calibration, Group, Group]:
    pairs, everything = material.pairs, range(len(material.pairs))
    rescans = [each for each in (material.repeats, material.high_resolution) if each]
    rescanned = {index for each in rescans for index in same_prints(pairs, each)}
    spare = [index for index in everything if index not in rescanned] or [len(pairs) - 1]
    kept_back = spread_over(spare[::-1], max(1, round(HELD_OUT_SHARE * len(pairs))))
    offered = sorted(set(everything) - set(kept_back))
    calibration = fit_channel(
        picked(pairs, offered),
        material.printer_dpi,
        seed,
        rough=rough,
        repeats=material.repeats,
        high_resolution=material.high_resolution,
        runs=[material.runs[index] for index in offered],
    )
    fitted = [offered[index] for index in calibration.fitted]
    first, second = (
        Group(picked(pairs, indices), [material.ids[index] for index in indices])
        for indices in (fitted, sorted(set(everything) - set(fitted)))
    )
    return calibration, first, second


def _fit_part_of_one(
    material: Material, seed: Seed, rough: bool
) -> tuple[Calibration, Group, Group]:
    rows = material.pairs.scans.symbols[0]
    cut = rows - max(rows // 4, FEWEST_HELD_OUT_ROWS)

    def upper(pairs: Pairs | None) -> Pairs | None:
        return pairs and rows_of(pairs, 0, cut)

    fitted = rows_of(material.pairs, 0, cut)
    calibration = fit_channel(
        fitted,
        material.printer_dpi,
        seed,
        rough=rough,
        repeats=upper(material.repeats),
        high_resolution=upper(material.high_resolution),
    )
    # The parts overlap by their borders, on which neither is judged.
    held_out = rows_of(material.pairs, cut - 2 * BORDER_SYMBOLS, rows)
    return calibration, Group(fitted, material.ids), Group(held_out, material.ids)
