"""The real scans of an enrolment: reading them, and holding some out for the threshold."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cdplab.data.dataset import ScanSet
from cdplab.data.layouts import Listing, list_dataset
from cdplab.errors import CdplabError
from cdplab.evaluation.splits import Quota, deal_runs, fewest_for_threshold, grouped, interleaved
from cdplab.scans.loading import MAX_SET_GB, Loader
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture, align
from cdplab.verification.settings import Settings

FEWEST_SYMBOLS = 16
MOST_PX_PER_SYMBOL = 8
MOST_RESCANS = 200
# An aligned scan and its levelled copy, at 16 bits.
BYTES_PER_PX = 4

FEWEST_TRAINING, FEWEST_VALIDATION = 3, 2
FEWEST_LEARNING = FEWEST_TRAINING + FEWEST_VALIDATION
MOST_LEARNING, MOST_VALIDATION = 120, 24
VALIDATION_SHARE = 0.25
FEWEST_RUNS_TO_HOLD_OUT_WHOLE = 4


@dataclass(frozen=True)
class EnrolmentSet:
    """A folder's scans, aligned as `verify` aligns a capture."""

    folder: Path
    originals: list[Capture]
    paths: list[Path]
    runs: list[str]
    rescans: list[tuple[Capture, Capture]]
    """Originals, each with another scan of the same print."""
    fakes: dict[str, list[Capture | None]]
    """By kind. None is a fake whose code wasn't found, which `verify` refuses too."""
    unregistered: int
    left_out: dict[Path, str]
    printer_dpi: float | None
    dots_per_symbol: int | None
    """None, as for the dpi, if the folder doesn't record it."""

    def parts(self, *places: list[int]) -> list[list[Capture]]:
        return [[self.originals[place] for place in part] for part in places]


def survey(folder: Path, settings: Settings) -> Listing:
    """Reads names only, and refuses too few originals."""
    listing = list_dataset(folder)
    if settings.printer is None and len(listing.originals) > 1:
        raise CdplabError(
            f"{folder} has originals from {' and '.join(listing.originals)}. A model is for one "
            "printer: choose it with --printer."
        )
    files = listing.originals[listing.choose_printer(settings.printer)]
    check_enough(len(files), settings.miss_rate, folder)
    return listing


def read_scans(folder: Path, settings: Settings) -> EnrolmentSet:
    """By the steps of `load_dataset`, so that what can fail does so before the slow ones."""
    listing = survey(folder, settings)
    loader = Loader(listing, settings.printer, align=align)
    files, (rows, columns), (dpi, dots) = loader.files, loader.symbols, loader.how_printed()
    check_enough(len(files), settings.miss_rate, folder)
    if min(rows, columns) < FEWEST_SYMBOLS:
        raise CdplabError(f"{folder}: a code needs {FEWEST_SYMBOLS} symbols a side to be enrolled.")
    k = settings.px_per_symbol or min(loader.usual_px_per_symbol(), MOST_PX_PER_SYMBOL)
    again = listing.repeats.get(loader.printer, {}) | listing.enrolled.get(loader.printer, {})
    count = len(files) + sum(map(len, loader.fake_files.values())) + min(len(again), MOST_RESCANS)
    if (gb := count * rows * columns * k**2 * BYTES_PER_PX / 1e9) > MAX_SET_GB:
        raise CdplabError(
            f"{folder}: {count} scans at {k} px per symbol take {gb:.1f} GB, and the limit is "
            f"{MAX_SET_GB:g}. Use fewer codes, or a lower --px-per-symbol."
        )

    genuine = loader.originals(k)
    originals = _captures(genuine)
    if lost := [path for code, path in files.items() if code not in originals]:
        why = f" {len(lost)} didn't register, such as {lost[0]}: {genuine.left_out[lost[0]]}"
        check_enough(len(originals), settings.miss_rate, folder, why)
    second = loader.second_scans(genuine, again, k, MOST_RESCANS)
    fakes = {kind: _captures(found) for kind, found in loader.fakes(k).items()}
    return EnrolmentSet(
        folder,
        originals=list(originals.values()),
        paths=[files[code] for code in originals],
        runs=[listing.runs[code] for code in originals],
        rescans=[(originals[code], each) for code, each in _captures(second).items()],
        fakes={
            kind: list(map(fakes[kind].get, codes)) for kind, codes in loader.fake_files.items()
        },
        unregistered=len(lost),
        left_out=listing.left_out | genuine.left_out | second.left_out,
        printer_dpi=dpi,
        dots_per_symbol=dots,
    )


def _captures(found: ScanSet) -> dict[str, Capture]:
    captures = map(Capture, found.templates, found.scans, found.native_px_per_symbol.tolist())
    return dict(zip(found.ids.tolist(), captures, strict=True))


def check_enough(count: int, miss_rate: float, whose: Path | str, why: str = "") -> None:
    """`why` ends the message, with what became of the other originals."""
    held_out = fewest_for_threshold(miss_rate)
    if count >= held_out + FEWEST_LEARNING:
        return
    advice = f"Add {held_out + FEWEST_LEARNING - count}"
    if count > FEWEST_LEARNING:
        advice += f", or use --miss-rate {math.ceil(1000 / (count - FEWEST_LEARNING + 1)) / 1000:g}"
    raise CdplabError(
        f"{whose} has {count} usable original{'s' * (count != 1)}. A miss rate of "
        f"{100 * miss_rate:g}% needs at least {held_out + FEWEST_LEARNING}: {held_out} held out "
        f"for the threshold, and {FEWEST_LEARNING} to learn from. {advice}.{why}"
    )


@dataclass(frozen=True)
class Split:
    """Places in the list of originals."""

    training: list[int]
    validation: list[int]
    """These stop the training."""
    held_out: list[int]
    """These set the threshold, and nothing else."""
    whole_runs: bool

    def without(self, outliers: Collection[int], miss_rate: float) -> "Split":
        """The others keep their parts as far as they can, so that an outlier changes little."""
        training, validation, held_out = (
            [index for index in part if index not in outliers]
            for part in (self.training, self.validation, self.held_out)
        )
        fewest, whole_runs = fewest_for_threshold(miss_rate), self.whole_runs
        while len(held_out) < fewest:
            held_out.append((training or validation).pop())
            whole_runs = False
        learning = validation + training
        while len(learning) < FEWEST_LEARNING:
            learning.append(held_out.pop())
            whole_runs = False
        checking = int(np.clip(len(validation), FEWEST_VALIDATION, len(learning) - FEWEST_TRAINING))
        return Split(learning[checking:], learning[:checking], held_out, whole_runs)


def split_originals(runs: Sequence[str], miss_rate: float, seed: Seed) -> Split:
    """Holds out about half: whole print runs if there are enough, or else some of every run."""
    count, generator = len(runs), seed.generator()
    check_enough(count, miss_rate, "The set")
    fewest = fewest_for_threshold(miss_rate)
    wanted = max(fewest, count // 2, count - MOST_LEARNING)
    order = interleaved(generator.permutation(count).tolist(), runs.__getitem__)

    # Whole runs serve only if two or more can be spared, and still leave enough to learn from.
    groups = grouped(range(count), runs.__getitem__)
    most = count - max(FEWEST_LEARNING, (count - wanted) // 2)
    quotas = {"held out": Quota(wanted, most=most, fewest_runs=2), "rest": Quota(count - wanted)}
    held_out = deal_runs(groups, quotas, int(generator.integers(2**63)))["held out"]
    whole_runs = (
        len(groups) >= FEWEST_RUNS_TO_HOLD_OUT_WHOLE
        and len(held_out) >= fewest
        and len({runs[place] for place in held_out}) >= 2
    )
    taken = set(held_out if whole_runs else order[:wanted])
    held_out = [place for place in order if place in taken]
    learning = [place for place in order if place not in taken][:MOST_LEARNING]
    checking = int(np.clip(VALIDATION_SHARE * len(learning), FEWEST_VALIDATION, MOST_VALIDATION))
    return Split(learning[checking:], learning[:checking], held_out, whole_runs)
