"""Reading the scans that a calibration learns from."""

from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from cdplab.calibration.fit import MOST_RESCANS
from cdplab.data.folders import Files
from cdplab.data.layouts import Listing, list_dataset
from cdplab.errors import CdplabError
from cdplab.images import Pairs
from cdplab.scans.printing import ASSUMED_DOTS, USUAL_DPI, how_printed, which_printer
from cdplab.scans.real_pairs import load_pairs


@dataclass(frozen=True)
class Material:
    """Registered scans, and what is known of how they were printed."""

    name: str
    pairs: Pairs
    ids: list[str]
    runs: list[str]
    printer_dpi: float
    repeats: Pairs | None = None
    high_resolution: Pairs | None = None
    notes: list[str] = field(default_factory=list)
    """What was assumed about the folder."""
    left_out: dict[Path, str] = field(default_factory=dict)
    dpi_is_assumed: bool = False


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
