"""`calibrate`: read real scans, fit most of them, check the fit on the rest, and write it out."""

import copy
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cdplab.calibration import outputs, report
from cdplab.calibration.checks import BORDER_SYMBOLS, Checks, check
from cdplab.calibration.fit import MOST_RESCANS, ChannelFit, fit_channel
from cdplab.channel.channel import Channel
from cdplab.config.devices import PrinterSpec, ScannerSpec, Uncertainty
from cdplab.config.preset_files import PRINTER_FILE, SCANNER_FILE
from cdplab.data.dataset import Dataset, ScanSet
from cdplab.data.layouts import list_dataset
from cdplab.errors import CdplabError
from cdplab.evaluation.splits import hold_out
from cdplab.runtime import log
from cdplab.scans.loading import ASSUMED_DOTS, COPY_OF_ORIGINAL, USUAL_DPI, Loader, required
from cdplab.seeds import Seed, as_seed

HELD_OUT_SHARE = 0.2
FEWEST_SYMBOLS, FEWEST_ROWS_ALONE, FEWEST_HELD_OUT_ROWS = 14, 24, 8
MOST_DOTS_PER_SYMBOL = 16
HEADER = (
    "# Written by `cdplab calibrate`. docs/calibration.md explains the fit.\n"
    "# A setting marked as assumed is one that the scans don't determine.\n"
)
ASSUMED_DPI = (
    f"Assumed a printer of {USUAL_DPI:g} dpi. That changes nothing with this scanner, but sets the "
    "scale for any other: give --printer-dpi if it is wrong."
)

FolderOrDataset = str | os.PathLike[str] | Dataset


def calibrate(
    source: FolderOrDataset,
    *,
    printer_dpi: float | None = None,
    dots_per_symbol: int | None = None,
    px_per_symbol: int | None = None,
    printer: str | None = None,
    seed: int = 0,
) -> "Calibration":
    """Fits a printer and a scanner to scans of real prints. It takes a minute or two.

    Args:
        source: A folder that `load_dataset` reads, or a `Dataset`. Its repeats tell the print's
            grain from the scanner's noise, and its high-resolution scans ink spread from blur.
        printer_dpi: By default what the source records, or else 600.
        dots_per_symbol: Printer dots along a symbol. By default what it records, or else 1.
        px_per_symbol: For a folder. By default the nearest to the scans' own.
        printer: For a folder with several printers: whose originals. By default the first.
        seed: For the simulations.
    """
    root = as_seed(seed)
    prints = read_prints(source, printer_dpi, dots_per_symbol, px_per_symbol, printer)
    for note in prints.notes:
        log.warning(note)
    return fit_and_check(prints, root)


@dataclass(frozen=True, repr=False)
class Calibration:
    """Fitted devices, and how they compare with held-out codes. Print it for a summary."""

    fit: ChannelFit
    """The `printer` and `scanner`, the settings that are only `assumed`, and the `misfit`."""
    checks: Checks
    prints: "RealPrints"

    @property
    def channel(self) -> Channel:
        """The fitted printer and scanner, ready to print more codes."""
        dots_per_symbol = self.prints.dots_per_symbol
        return Channel(self.fit.printer, self.fit.scanner, dots_per_symbol=dots_per_symbol)

    def __repr__(self) -> str:
        return "\n".join([*report.findings(self.checks), *report.warnings(self.fit)])

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> list[str]:
        """Writes the presets and the report, and returns their names.

        Only with `force` does it replace an earlier calibration.
        """
        folder, fit, prints = Path(folder).expanduser(), self.fit, self.prints
        if not force:
            outputs.check_nothing_is_replaced(folder)
        presets: dict[str, tuple[PrinterSpec | ScannerSpec, list[str], Uncertainty | None]] = {
            PRINTER_FILE: (fit.printer, fit.assumed, _uncertainty(fit)),
            SCANNER_FILE: (fit.scanner, fit.assumed, None),
        }
        if finer := fit.high_resolution_scanner:
            presets[outputs.FINE_SCANNER_FILE] = (finer, fit.assumed_of_high_resolution, None)
        with outputs.replacing_calibration(folder) as draft:
            for name, (device, assumed, uncertainty) in presets.items():
                outputs.write_preset(draft / name, device, HEADER, assumed, uncertainty)
            report.write_report(draft, prints.name, prints.data, prints.notes, fit, self.checks)
        return [*presets, outputs.REPORT_FILE]


def _uncertainty(fit: ChannelFit) -> Uncertainty:
    written = fit.printer.model_dump()
    return Uncertainty(
        scanner=fit.scanner,
        high_resolution_scanner=fit.high_resolution_scanner,
        assumed=fit.assumed,
        alternatives={
            name: {k: v for k, v in other.printer.model_dump().items() if v != written[k]}
            for name, other in fit.alternatives.items()
        },
    )


# Reading


@dataclass(frozen=True)
class RealPrints:
    """A data set, with how it was printed settled."""

    name: str
    data: Dataset
    printer_dpi: float
    dots_per_symbol: int
    notes: list[str]
    """What had to be assumed."""


def read_prints(
    source: FolderOrDataset,
    printer_dpi: float | None = None,
    dots_per_symbol: int | None = None,
    px_per_symbol: int | None = None,
    printer: str | None = None,
) -> RealPrints:
    """The arguments are those of `calibrate`."""
    notes = []
    if isinstance(source, Dataset):
        if px_per_symbol is not None or printer is not None:
            raise CdplabError("px_per_symbol and printer are for a folder, or for load_dataset.")
        name, data = "the data set", copy.copy(source)
        _check_rescans(name, data)
    elif isinstance(source, str | os.PathLike):
        listing = list_dataset(Path(source).expanduser())
        if printer is None and len(listing.originals) > 1:
            first, *others = listing.originals
            notes.append(f"Calibrated {first}. For {' or '.join(others)}, use --printer.")
        # Only the few rescans that the fit uses are read, since they can be huge.
        name, parts = listing.folder.resolve().name, ("repeats", "high_resolution")
        data = Loader(listing, printer).load(px_per_symbol, parts, MOST_RESCANS)
        _check_rescans(name, data)
        for each in (data.high_resolution, data.repeats):
            if each is not None:  # in a Dataset, none may be left just because codes were chosen
                required(each)
    else:
        raise CdplabError(
            f"calibrate takes a folder or a Dataset, not a {type(source).__name__}. Arrays make "
            "one: Dataset(templates, scans)."
        )
    data.repeats, data.high_resolution = (
        each and each[:MOST_RESCANS] for each in (data.repeats, data.high_resolution)
    )

    if printer_dpi is None and (printer_dpi := data.printer_dpi) is None:
        printer_dpi = USUAL_DPI
        notes.append(ASSUMED_DPI)
    if dots_per_symbol is None and (dots_per_symbol := data.dots_per_symbol) is None:
        dots_per_symbol = 1
        notes.append(ASSUMED_DOTS)
    if dots_per_symbol not in range(1, MOST_DOTS_PER_SYMBOL + 1):
        raise CdplabError(
            f"dots_per_symbol is a whole number from 1 to {MOST_DOTS_PER_SYMBOL}, "
            f"not {dots_per_symbol!r}."
        )
    data.dots_per_symbol = int(dots_per_symbol)
    return RealPrints(name, data, printer_dpi, data.dots_per_symbol, notes)


def _check_rescans(name: str, data: Dataset) -> None:
    def has_a_copy(again: ScanSet) -> bool:
        """The loader has left any copy out, but a data set made from arrays still holds it."""
        firsts = data.genuine.of(again.ids).scans
        left_out = COPY_OF_ORIGINAL in again.left_out.values()
        return left_out or any(map(np.array_equal, again.scans, firsts))

    finer, k = data.high_resolution, data.px_per_symbol
    if finer is not None and (has_a_copy(finer) or (finer and finer.px_per_symbol <= k)):
        raise CdplabError(
            f"{name}: the high-resolution scans have {finer.px_per_symbol} px per symbol, and the "
            f"originals {k}. Scan finer, or remove them."
        )
    if data.repeats is not None and has_a_copy(data.repeats):
        raise CdplabError(
            f"{name}: a repeat scan is a copy of its original, which would make the scanner seem "
            "free of noise. Scan the print again, or remove the copy."
        )


# Fitting, with some of the codes held out


def fit_and_check(prints: RealPrints, seed: Seed) -> Calibration:
    data, dots = prints.data, prints.dots_per_symbol
    codes, rows, columns = data.templates.shape
    if not codes:
        raise CdplabError(f"{prints.name}: there are no codes to calibrate on.")
    if min(rows, columns) < FEWEST_SYMBOLS or (codes == 1 and rows < FEWEST_ROWS_ALONE):
        raise CdplabError(
            f"{prints.name}: codes of {columns} by {rows} symbols are too small to calibrate on. "
            f"They need {FEWEST_SYMBOLS} a side, and a single code {FEWEST_ROWS_ALONE} rows."
        )

    def fit_rows(part: Dataset, stop: int) -> ChannelFit:
        repeats, finer = (
            _band(each, 0, stop).pairs(dots) if each else None
            for each in (part.repeats, part.high_resolution)
        )
        return fit_channel(
            _band(part.genuine, 0, stop).pairs(dots),
            prints.printer_dpi,
            seed.child("fit"),
            repeats=repeats,
            high_resolution=finer,
            runs=part.runs.tolist(),
        )

    if codes == 1:  # its lowest rows are held out
        cut = rows - max(rows // 4, FEWEST_HELD_OUT_ROWS)
        fit = fit_rows(data, cut)
        # The parts overlap by their borders, on which neither is judged.
        groups = _band(data.genuine, 0, cut), _band(data.genuine, cut - 2 * BORDER_SYMBOLS, rows)
    else:
        rescanned = [c for each in (data.repeats, data.high_resolution) if each for c in each.ids]
        kept_back = hold_out(data.ids.tolist(), HELD_OUT_SHARE, keep=rescanned)
        offered = data[~np.isin(data.ids, kept_back)]
        fit = fit_rows(offered, rows)
        used = np.isin(data.ids, offered.ids[fit.fitted])
        groups = data.genuine[used], data.genuine[~used]

    if ASSUMED_DPI in prints.notes:
        scale = ["printer.resolution_dpi", "scanner.resolution_ppi"]
        fit = replace(fit, assumed=scale + fit.assumed)
    channel = Channel(fit.printer, fit.scanner, dots_per_symbol=dots, device="cpu")
    return Calibration(fit, check(channel, *groups, seed.child("check")), prints)


def _band(codes: ScanSet, start: int, stop: int) -> ScanSet:
    """Those rows of symbols of each code."""
    k = codes.px_per_symbol
    scans = codes.scans[:, start * k : stop * k]
    return replace(codes, templates=codes.templates[:, start:stop], scans=scans)
