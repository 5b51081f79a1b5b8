"""The one way in for real scans: from a folder of image files to an aligned `Dataset`."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, Protocol, TypeVar

import cv2
import numpy as np

from cdplab.config.preset_files import PRESET_FOLDER, load_printer
from cdplab.config.spec import unknown
from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.data.dataset import SECOND_SCANS, Dataset, ScanSet
from cdplab.data.folders import MANIFEST_PATTERN, Files, code_id
from cdplab.data.image_files import (
    pixel_count,
    read_scan_and_peak,
    read_template,
    shared_white_levels,
    white_level,
)
from cdplab.data.layouts import ONLY_RUN, REAL, Listing, list_dataset
from cdplab.errors import CdplabError
from cdplab.images import Patterns, Pixels, cell_means, grey
from cdplab.runtime import progress
from cdplab.scans.registration.single import (
    MIN_SYMBOLS,
    RegistrationError,
    check_px_per_symbol,
    register,
)
from cdplab.scans.sheets.layout import read_sheet

PARTS = ("fakes", *SECOND_SCANS)
MAX_SET_GB = 4.0
COPY_OF_ORIGINAL = "It is a copy of its original, not a second scan."
# What the commands assume where nothing records how the codes were printed.
USUAL_DPI = 600.0
ASSUMED_DOTS = "Assumed 1 printer dot per symbol: give --dots-per-symbol if it is wrong."

SCALE_SAMPLES = 5
ALIGNED_Z = 5.0  # in standard deviations of the correlation between unrelated codes
# Experiments use every symbol. Solid ink can hide this share of them in a sound, dark print.
HARMLESS_DAMAGE = 0.06
MOST_THREADS = 4
LARGE_IMAGE_PX = 60_000_000  # a scan of a whole page can take a gigabyte to search

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def load_dataset(
    folder: str | os.PathLike[str],
    layout: str = "auto",
    *,
    printer: str | None = None,
    px_per_symbol: int | None = None,
    density: int = 50,
    codes: int | slice | Iterable[str] | None = None,
    parts: Collection[str] = PARTS,
) -> Dataset:
    """Reads a folder of real scans, and aligns each with its template.

    Args:
        folder: With `templates/` and `originals/`, or laid out as a public data set is.
        layout: own, indigo, pulfer, csgc or scantrust. By default the folder's names tell.
        printer: Whose originals, if the set has several printers. By default the first.
        px_per_symbol: By default the whole number nearest to the originals' median resolution.
        density: The percentage of ink, which chooses among the Indigo set's codes.
        codes: Only the first so many, a slice of them, or those with these ids.
        parts: What to read besides the originals: fakes, enrolled, repeats and high_resolution.

    An image that doesn't register, or that repeats an earlier template, is in `left_out`.
    """
    listing = list_dataset(Path(folder).expanduser(), layout, density=density)
    return Loader(listing, printer, codes).load(px_per_symbol, parts)


def load_files(
    templates: Files, scans: Files, px_per_symbol: int | None = None, registered: bool = False
) -> ScanSet:
    """Chosen files, in one thread, as a job of the workflow reads its share of a folder."""
    paired = {code: scans[code] for code in templates if code in scans}
    listing = Listing("own", templates, {REAL: paired}, registered=registered)
    return Loader(listing, threads=1).originals(px_per_symbol)


class Aligned(Protocol):
    """A code that is cut out of its image."""

    @property
    def pixels(self) -> Pixels: ...
    @property
    def native_px_per_symbol(self) -> float: ...


@dataclass(frozen=True)
class _Cutout:
    pixels: Pixels
    native_px_per_symbol: float
    peak: int = 0
    """The largest value in the whole file."""


class Loader:
    """The steps of `load_dataset`, for a caller that has checks of its own to make between them.

    Creating one reads the templates, and no scan. `align` replaces the usual registration, and
    raises `RegistrationError` to leave an image out. Each file then keeps the grey levels that it
    has when read alone, so that a verifier learns from just what it will later be shown.
    """

    def __init__(
        self,
        listing: Listing,
        printer: str | None = None,
        codes: int | slice | Iterable[str] | None = None,
        *,
        align: Callable[[Patterns, Pixels, int | None], Aligned] | None = None,
        threads: int | None = None,
    ) -> None:
        self.listing, self.printer = listing, listing.choose_printer(printer)
        self._align = align or partial(_aligned, registered=listing.registered)
        self._share_white, self._threads = align is None, threads
        self.files = _chosen(listing.originals[self.printer], codes)
        """The originals to read, which are those with a template of their own."""
        self.fake_files = {
            kind if fake_printer == self.printer else f"{kind} on {fake_printer}": {
                code: path for code, path in files.items() if codes is None or code in self.files
            }
            for (kind, copied, fake_printer), files in listing.fakes.items()
            if copied == self.printer
        }
        scanned = set(self.files).union(*self.fake_files.values())
        names = {code: path for code, path in listing.templates.items() if code in scanned}
        self.templates = load_templates(names)
        self.symbols: tuple[int, ...] = next(iter(self.templates.values())).shape
        self._duplicates = {
            self.files.pop(code): same_template(names[code], names[first])
            for code, first in find_duplicates({c: self.templates[c] for c in self.files}).items()
        }

    def load(
        self, px_per_symbol: int | None, parts: Collection[str], most: int | None = None
    ) -> Dataset:
        """With at `most` so many of each kind of second scan."""
        parts = [parts] if isinstance(parts, str) else parts
        for part in set(parts) - set(PARTS):
            raise CdplabError(unknown("part", part, PARTS))
        dpi, dots = self.how_printed()
        originals = self.originals(px_per_symbol)
        k = originals.px_per_symbol
        fakes = self.fakes(k) if "fakes" in parts else {}
        second: dict[str, Any] = {}
        for name in SECOND_SCANS:
            if name in parts and (files := getattr(self.listing, name).get(self.printer)):
                wanted = None if name == "high_resolution" else k
                second[name] = self.second_scans(originals, files, wanted, most)
        left_out = self.listing.left_out
        for each in (originals, *fakes.values(), *second.values()):
            left_out |= each.left_out
        return Dataset(
            originals.templates,
            originals,
            fakes,
            runs=[self.listing.runs.get(code, ONLY_RUN) for code in originals.ids],
            printer=self.printer,
            printer_dpi=dpi,
            dots_per_symbol=dots,
            left_out=left_out,
            **second,
        )

    def originals(self, px_per_symbol: int | None = None) -> ScanSet:
        """It is an error if none registers."""
        found = self._read(self.files, px_per_symbol)
        return required(replace(found, left_out=self._duplicates | found.left_out))

    def fakes(self, px_per_symbol: int) -> dict[str, ScanSet]:
        return {kind: self._read(files, px_per_symbol) for kind, files in self.fake_files.items()}

    def second_scans(
        self, originals: ScanSet, files: Files, px_per_symbol: int | None, most: int | None = None
    ) -> ScanSet:
        """Of the first `most` files that show one of the `originals` again."""
        firsts = dict(zip(originals.ids, originals.scans, strict=True))
        usable = dict(islice(((c, path) for c, path in files.items() if c in firsts), most))
        again = self._read(usable, px_per_symbol)
        pairs = zip(again.ids, again.scans, strict=True)
        copied = np.array([np.array_equal(grey(scan), grey(firsts[c])) for c, scan in pairs], bool)
        copies = {files[code]: COPY_OF_ORIGINAL for code in again.ids[copied]}
        return replace(again[~copied], left_out=again.left_out | copies) if copies else again

    def usual_px_per_symbol(self) -> int:
        """From the first few originals that register, to settle the size before reading all."""
        results = (self._cut_out(code, path, 1) for code, path in self.files.items())
        found = islice((each for each in results if isinstance(each, _Cutout)), SCALE_SAMPLES)
        if not (scales := [each.native_px_per_symbol for each in found]):
            required(self._read(dict(islice(self.files.items(), 1)), 1))
        return max(1, round(median(scales)))

    def how_printed(self) -> tuple[float | None, int | None]:
        """The printer's dpi and the dots per symbol, or None for each if nothing records them."""
        if (PRESET_FOLDER / f"{self.printer}.yaml").exists():  # a public set
            return load_printer(self.printer).resolution_dpi, 1
        return as_on_sheets(
            self.listing.folder, map(self.listing.templates.__getitem__, self.files)
        )

    def _read(self, files: Files, px_per_symbol: int | None) -> ScanSet:
        """Without `px_per_symbol`, at the whole number nearest to the median resolution."""
        rows, columns = self.symbols
        found: dict[str, _Cutout] = {}
        left_out: dict[Path, str] = {}

        def read(codes: list[str], wanted: int | None) -> None:
            threads = self._threads or threads_for(files[code] for code in codes)
            work = in_threads(lambda code: self._cut_out(code, files[code], wanted), codes, threads)
            results = progress((each.result() for each in work), len(codes), "images")
            for code, result in zip(codes, results, strict=True):
                if isinstance(result, str):
                    found.pop(code, None)
                    left_out[files[code]] = result
                    continue
                if wanted is None and not found:  # the first shows whether all will fit
                    _check_size(len(files), self.symbols, len(result.pixels) // rows)
                found[code] = result

        if px_per_symbol is not None:
            _check_size(len(files), self.symbols, px_per_symbol)
        read(list(files), px_per_symbol)
        if px_per_symbol is None:
            scales = [each.native_px_per_symbol for each in found.values()]
            px_per_symbol = k = max(1, round(median(scales or [1])))
            _check_size(len(found), self.symbols, k)
            # From the file again, since resampling twice would blur these more than the rest.
            read([code for code, each in found.items() if len(each.pixels) != rows * k], k)

        shape = (rows * px_per_symbol, columns * px_per_symbol)
        return ScanSet(
            np.array([self.templates[code] for code in found], bool).reshape(-1, rows, columns),
            _on_one_scale(list(found.values()), shape, self._share_white),
            np.array(list(found), str),
            np.array([each.native_px_per_symbol for each in found.values()]),
            left_out,
        )

    def _cut_out(self, code: str, path: Path, px_per_symbol: int | None) -> _Cutout | str:
        """Or the reason why the image doesn't register."""
        image, peak = read_scan_and_peak(path)
        try:
            found = self._align(self.templates[code], image, px_per_symbol)
        except RegistrationError as error:
            return str(error)
        return _Cutout(found.pixels, found.native_px_per_symbol, peak)


def required(scans: ScanSet) -> ScanSet:
    """The same scans, unless every file was left out."""
    if not scans and scans.left_out:
        path, reason = next(reversed(scans.left_out.items()))
        raise CdplabError(f"No image shows the code of its template. For one, {path}: {reason}")
    return scans


def _chosen(files: Files, codes: int | slice | Iterable[str] | None) -> Files:
    if codes is None:
        return dict(files)
    if isinstance(codes, int | np.integer | slice):
        ids = list(files)[codes if isinstance(codes, slice) else slice(max(codes, 0))]
    elif not isinstance(codes, Iterable):
        raise CdplabError(f"codes is a whole number, a slice or a list of ids, not {codes!r}.")
    else:
        # As in the files' names, zero padding doesn't count.
        ids = [code_id(Path(f"{c}.png")) for c in ([codes] if isinstance(codes, str) else codes)]
    for code in ids:
        if code not in files:
            examples = ", ".join(islice(files, 3))
            raise CdplabError(f"No original has the id '{code}'. The ids begin {examples}.")
    if not ids:
        raise CdplabError(f"codes={codes!r} chooses none of the {len(files)} codes.")
    return {code: files[code] for code in ids}


# Templates, and how they were printed


def load_templates(files: Files) -> dict[str, Patterns]:
    """Templates of one size, each with a pattern that can be looked for."""
    if not files:
        raise CdplabError("No image has a template with the same id.")
    patterns: dict[str, Patterns] = {}
    first = next(iter(files))
    for code, path in files.items():
        patterns[code] = read_template(path, MAX_DOTS_PER_SIDE)
        if min(patterns[code].shape) < MIN_SYMBOLS or len(np.unique(patterns[code])) == 1:
            raise CdplabError(f"{path} is blank, or has under {MIN_SYMBOLS} symbols a side.")
        if patterns[code].shape != patterns[first].shape:
            this, that = ("{1} by {0}".format(*patterns[c].shape) for c in (code, first))
            raise CdplabError(
                f"{path} has {this} symbols, and {files[first]} has {that}. The templates of one "
                "set must have one size."
            )
    return patterns


def find_duplicates(patterns: Mapping[str, Patterns]) -> dict[str, str]:
    """For each id whose template an earlier id has too, that earlier id."""
    seen: dict[bytes, str] = {}
    firsts = {c: seen.setdefault(np.packbits(p).tobytes(), c) for c, p in patterns.items()}
    return {code: first for code, first in firsts.items() if first != code}


def same_template(duplicate: Path, first: Path) -> str:
    return (
        f"{duplicate} is the same template as {first}, so a code that was trained on could also "
        "be tested on."
    )


def as_on_sheets(folder: Path, templates: Iterable[Path]) -> tuple[float | None, int | None]:
    """The dpi and the dots per symbol of the folder's sheets that have these templates."""
    names = {path.stem for path in templates}
    sheets = map(read_sheet, sorted(folder.glob(MANIFEST_PATTERN)))
    used = (sheet for sheet in sheets if any(code.id in names for code in sheet.codes))
    ways = sorted({(sheet.printer_dpi, sheet.dots_per_symbol) for sheet in used})
    if len(ways) > 1:
        listed = " and ".join(f"{dpi:g} dpi with {dots} per symbol" for dpi, dots in ways)
        raise CdplabError(
            f"{folder}: the originals come from sheets with different dots ({listed}). "
            "Give each kind a folder of its own."
        )
    return ways[0] if ways else (None, None)


# From images to one stack


def _aligned(
    template: Patterns, image: Pixels, px_per_symbol: int | None, registered: bool
) -> Aligned:
    """With `registered`, an image of a whole multiple of the template's size isn't searched."""
    rows, columns = template.shape
    own = len(image) // rows
    if not (registered and image.shape == (rows * own, columns * own) and _shows(template, image)):
        found = register(template, image, px_per_symbol)
        if found.damaged_share > HARMLESS_DAMAGE:
            raise RegistrationError(f"About {found.damaged_share:.0%} of it is covered or damaged.")
        return found
    if px_per_symbol is not None and px_per_symbol != own:
        method = cv2.INTER_AREA if px_per_symbol < own else cv2.INTER_CUBIC
        size = columns * px_per_symbol, rows * px_per_symbol
        image = np.asarray(cv2.resize(image, size, interpolation=method))
    return _Cutout(image, float(own))


def _shows(template: Patterns, image: Pixels) -> bool:
    """Whether an image said to be aligned is darker under the ink, as a misnamed one isn't."""
    means = cell_means(image, len(image) // len(template))
    if np.ptp(means) == 0:
        return False
    correlation = np.corrcoef(means.ravel(), ~template.ravel())[0, 1]
    return bool(correlation * np.sqrt(template.size) > ALIGNED_Z)


def _on_one_scale(cutouts: list[_Cutout], shape: tuple[int, int], share_white: bool) -> Pixels:
    """One stack, of 16 bits if any file has them. Each file's white was judged alone so far."""
    if all(each.pixels.dtype == np.uint8 for each in cutouts):
        return np.array([each.pixels for each in cutouts], np.uint8).reshape(-1, *shape)
    stack = np.empty((len(cutouts), *shape), np.uint16)
    whites = shared_white_levels([each.peak for each in cutouts])
    for scan, cutout, white in zip(stack, cutouts, whites, strict=True):
        gain = 65535 / np.iinfo(cutout.pixels.dtype).max
        if share_white and cutout.pixels.dtype == np.uint16:
            gain *= white_level(cutout.peak) / white
        scan[:] = np.rint(cutout.pixels * gain)
    return stack


def _check_size(count: int, symbols: tuple[int, ...], px_per_symbol: int) -> None:
    check_px_per_symbol(symbols, px_per_symbol)
    if (gb := 2 * count * symbols[0] * symbols[1] * px_per_symbol**2 / 1e9) > MAX_SET_GB:
        raise CdplabError(
            f"{count} scans at {px_per_symbol} px per symbol take {gb:.1f} GB at 16 bits, and the "
            f"limit is {MAX_SET_GB:g}. Use fewer codes, or fewer pixels per symbol."
        )


# Several files at once, in bounded memory


def threads_for(images: Iterable[Path]) -> int:
    if any(pixel_count(path) > LARGE_IMAGE_PX for path in images):
        return 1
    # A container or a cluster's job may use fewer cores than the machine has.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


def in_threads(
    work: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> Iterator[Future[Outcome]]:
    """The work on each item, in order. Unlike `Executor.map`, it runs only a few items ahead."""
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Outcome]] = deque()
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > threads:
                yield ahead.popleft()
        yield from ahead
