"""Reading the scans that a calibration learns from."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from cdplab.calibration.checks import (
    BORDER_SYMBOLS,
    Checks,
    Group,
    Simulator,
    check,
    picked,
    rows_of,
)
from cdplab.calibration.fit import (
    MOST_RESCANS,
    Calibration,
    Material,
    fit_channel,
    same_prints,
    spread_over,
)
from cdplab.calibration.outputs import (
    FINE_SCANNER_FILE,
    PRINTER_FILE,
    REPORT_FILE,
    SCANNER_FILE,
    replacing_calibration,
    write_preset,
)
from cdplab.calibration.report import write_report
from cdplab.channel.simulate import one_thread
from cdplab.config.devices import Uncertainty
from cdplab.data.folders import Files
from cdplab.data.layouts import Listing, list_dataset
from cdplab.errors import CdplabError
from cdplab.images import Pairs
from cdplab.scans.printing import ASSUMED_DOTS, USUAL_DPI, how_printed, which_printer
from cdplab.scans.real_pairs import load_pairs
from cdplab.seeds import Seed


def read_folder(
    folder: Path,
    printer_dpi: float | None = None,
    dots_per_symbol: int | None = None,
    px_per_symbol: int | None = None,
    printer: str | None = None,
) -> Material:
    """`printer` chooses among the originals of a data set that has several printers."""
    data, notes = list_dataset(folder), []
    if printer is None and len(data.originals) > 1:
        first, *others = data.originals
        notes.append(f"Calibrated {first}. For {' or '.join(others)}, use --printer.")
    printer = which_printer(folder, data, printer)

    known_dpi, known_dots = how_printed(folder, data, printer)
    printer_dpi, dots_per_symbol = printer_dpi or known_dpi, dots_per_symbol or known_dots
    if printer_dpi is None:
        notes.append(
            f"Assumed a printer of {USUAL_DPI:g} dpi. That changes nothing with this scanner, but "
            "sets the scale for any other: give --printer-dpi if it is wrong."
        )
    if dots_per_symbol is None:
        notes.append(ASSUMED_DOTS)

    left_out = data.left_out
    pairs, ids = _load(data, data.originals[printer], px_per_symbol, left_out)
    pairs = replace(pairs, scans=replace(pairs.scans, dots_per_symbol=dots_per_symbol or 1))

    def rescans(groups: dict[str, Files], wanted_px: int | None) -> Pairs | None:
        usable = ((code, path) for code, path in groups.get(printer, {}).items() if code in ids)
        files = dict(islice(usable, MOST_RESCANS))
        return _load(data, files, wanted_px, left_out)[0] if files else None

    repeats = rescans(data.repeats, pairs.scans.px_per_symbol)
    finer = rescans(data.high_resolution, None)
    if finer and finer.scans.px_per_symbol <= pairs.scans.px_per_symbol:
        raise CdplabError(
            f"{folder}: the high-resolution scans have {finer.scans.px_per_symbol} px per symbol, "
            f"and the originals {pairs.scans.px_per_symbol}. Scan finer, or remove them."
        )
    if repeats and any(
        (pairs.scans.pixels == scan).all(axis=(1, 2)).any() for scan in repeats.scans.pixels
    ):
        raise CdplabError(
            f"{folder}: a repeat scan is a copy of its original, which would make the scanner seem "
            "free of noise. Scan the print again, or remove the copy."
        )
    runs = [data.runs[code] for code in ids]
    name = folder.resolve().name
    return Material(
        name,
        pairs,
        ids,
        runs,
        printer_dpi or USUAL_DPI,
        repeats,
        finer,
        notes,
        left_out,
        printer_dpi is None,
    )


def _load(
    data: Listing, files: Files, px_per_symbol: int | None, left_out: dict[Path, str]
) -> tuple[Pairs, list[str]]:
    loaded = load_pairs(data.templates, files, px_per_symbol, data.registered)
    left_out.update(loaded.left_out)
    return loaded.pairs, loaded.ids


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
