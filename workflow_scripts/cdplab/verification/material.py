"""Reading the real scans that an enrolment learns from."""

from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np

from cdplab.data.folders import Files
from cdplab.data.image_files import read_scan
from cdplab.data.layouts import Listing, list_dataset
from cdplab.errors import CdplabError
from cdplab.images import Patterns
from cdplab.runtime import progress
from cdplab.scans.printing import which_printer
from cdplab.scans.real_pairs import MAX_SET_GB, find_twins, load_templates
from cdplab.scans.registration.single import RegistrationError
from cdplab.verification.captures import Capture, align
from cdplab.verification.settings import Settings
from cdplab.verification.split import check_enough
from cdplab.verification.threads import in_threads, threads_for

FEWEST_SYMBOLS = 16
MOST_PX_PER_SYMBOL = 8
SCALE_SAMPLES = 5
MOST_RESCANS = 200
# An aligned scan and its levelled copy, at 16 bits.
BYTES_PER_PX = 4


@dataclass
class Material:
    originals: list[Capture] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    rescans: list[tuple[Capture, Capture]] = field(default_factory=list)
    """Originals, each with another scan of the same print."""
    fakes: dict[str, list[Capture | None]] = field(default_factory=dict)
    """By kind. None is a fake whose code wasn't found, which `verify` refuses too."""
    unregistered: int = 0
    left_out: dict[Path, str] = field(default_factory=dict)

    def parts(self, *places: list[int]) -> list[list[Capture]]:
        return [[self.originals[place] for place in part] for part in places]


def survey(folder: Path, settings: Settings) -> tuple[Listing, str]:
    """The files and the printer to enroll. Reads names only, and refuses too few originals."""
    data = list_dataset(folder)
    if settings.printer is None and len(data.originals) > 1:
        raise CdplabError(
            f"{folder} has originals from {' and '.join(data.originals)}. A model is for one "
            "printer: choose it with --printer."
        )
    printer = which_printer(folder, data, settings.printer)
    check_enough(len(data.originals[printer]), settings.miss_rate, str(folder))
    return data, printer


def read_material(folder: Path, data: Listing, printer: str, settings: Settings) -> Material:
    patterns, files = load_templates(data.templates), dict(data.originals[printer])
    material = Material()
    material.left_out = data.left_out
    for code, first in find_twins({code: patterns[code] for code in files}).items():
        material.left_out[files.pop(code)] = f"Its template is the same as {data.templates[first]}."
    check_enough(len(files), settings.miss_rate, str(folder))

    shape = next(iter(patterns.values())).shape
    if min(shape) < FEWEST_SYMBOLS:
        raise CdplabError(f"{folder}: a code needs {FEWEST_SYMBOLS} symbols a side to be enrolled.")
    k = settings.px_per_symbol or _usual_px_per_symbol(patterns, files)
    fakes = {key: each for key, each in data.fakes.items() if key[1] == printer}
    again = data.repeats.get(printer, {}) | data.enrolled.get(printer, {})
    count = len(files) + sum(map(len, fakes.values())) + min(len(again), MOST_RESCANS)
    if (gb := count * shape[0] * shape[1] * k**2 * BYTES_PER_PX / 1e9) > MAX_SET_GB:
        raise CdplabError(
            f"{folder}: {count} scans at {k} px per symbol take {gb:.1f} GB, and the limit is "
            f"{MAX_SET_GB:g}. Use fewer codes, or a lower --px-per-symbol."
        )

    def aligned(group: Files) -> dict[str, Capture | str]:
        def read(code: str) -> Capture | str:
            return _capture_or_reason(patterns[code], group[code], k)

        work = in_threads(read, list(group), threads_for(group.values()))
        results = progress((each.result() for each in work), len(group), "images")
        return dict(zip(group, results, strict=True))

    def found(group: Files) -> dict[str, Capture]:
        results = aligned(group)
        material.left_out |= {group[c]: why for c, why in results.items() if isinstance(why, str)}
        return {code: each for code, each in results.items() if isinstance(each, Capture)}

    originals = found(files)
    material.originals = list(originals.values())
    material.paths = [files[code] for code in originals]
    material.runs = [data.runs[code] for code in originals]
    material.unregistered = len(files) - len(originals)
    if material.unregistered:
        path = next(path for code, path in files.items() if code not in originals)
        try:
            check_enough(len(originals), settings.miss_rate, str(folder))
        except CdplabError as error:
            raise CdplabError(
                f"{error} {material.unregistered} didn't register, such as {path}: "
                f"{material.left_out[path]}"
            ) from None

    usable = ((code, path) for code, path in again.items() if code in originals)
    for code, rescan in found(dict(islice(usable, MOST_RESCANS))).items():
        if np.array_equal(rescan.pixels, originals[code].pixels):
            material.left_out[again[code]] = "It is a copy of its original, not a second scan."
        else:
            material.rescans.append((originals[code], rescan))
    for (kind, _, fake_printer), group in fakes.items():
        name = kind if fake_printer == printer else f"{kind} on {fake_printer}"
        material.fakes[name] = [
            c if isinstance(c, Capture) else None for c in aligned(group).values()
        ]
    return material


def _usual_px_per_symbol(patterns: dict[str, Patterns], files: Files) -> int:
    results = (_capture_or_reason(patterns[code], path, 1) for code, path in files.items())
    captures = islice((each for each in results if isinstance(each, Capture)), SCALE_SAMPLES)
    scales = [capture.native_px_per_symbol for capture in captures]
    if not scales:
        code, path = next(iter(files.items()))
        reason = _capture_or_reason(patterns[code], path, 1)
        raise CdplabError(f"No original shows the code of its template. For one, {path}: {reason}")
    return min(max(1, round(median(scales))), MOST_PX_PER_SYMBOL)


def _capture_or_reason(template: Patterns, path: Path, px_per_symbol: int) -> Capture | str:
    try:
        return align(template, read_scan(path), px_per_symbol)
    except RegistrationError as error:
        return str(error)
