"""Loading real templates and scans from files, as registered pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.data.image_files import (
    read_scan_and_peak,
    read_template,
    shared_white_levels,
    white_level,
)
from cdplab.errors import CdplabError
from cdplab.images import Pairs, Patterns, Pixels, Scans, cell_means
from cdplab.runtime import progress
from cdplab.scans.registration.single import (
    MIN_SYMBOLS,
    RegistrationError,
    check_px_per_symbol,
    register,
)

MAX_SET_GB = 4.0
# In standard deviations of the correlation between unrelated codes.
_ALIGNED_Z = 5.0
# Experiments use every symbol. Solid ink can hide this share of them in a sound, dark print.
_HARMLESS_DAMAGE = 0.06


@dataclass(frozen=True)
class RealPairs:
    pairs: Pairs
    ids: list[str]
    native_px_per_symbol: float
    """The median over the files, before resampling."""
    left_out: dict[Path, str] = field(default_factory=dict)
    """The images that didn't register or that repeat an earlier template, each with the reason."""


@dataclass
class _Capture:
    pixels: Pixels
    native_px_per_symbol: float
    peak: int
    deep: bool


def load_pairs(
    templates: Mapping[str, Path],
    images: Mapping[str, Path],
    px_per_symbol: int | None = None,
    registered: bool = False,
) -> RealPairs:
    """The ids that have both files, in the order of `templates`.

    Without `px_per_symbol`, it is the whole number nearest to the images' median resolution.
    With `registered`, an image that is a whole multiple of its template's size is taken as aligned.
    """
    patterns = load_templates({code: path for code, path in templates.items() if code in images})
    shape = next(iter(patterns.values())).shape
    if px_per_symbol is not None:
        _check_size(len(patterns), shape, px_per_symbol)
    captures: dict[str, _Capture] = {}
    twins = find_twins(patterns)
    left_out = {
        images[code]: f"{templates[code]} is the same template as {templates[first]}, so a code "
        "that was trained on could also be tested on."
        for code, first in twins.items()
    }
    unique = [code for code in patterns if code not in twins]

    def align(code: str, wanted: int | None) -> None:
        image, peak = read_scan_and_peak(images[code])
        try:
            pixels, native = _aligned(patterns[code], image, wanted, registered)
        except RegistrationError as error:
            captures.pop(code, None)
            left_out[images[code]] = str(error)
        else:
            captures[code] = _Capture(pixels, native, peak, image.dtype == np.uint16)

    for code in progress(unique, len(unique), "images"):
        align(code, px_per_symbol)
        if px_per_symbol is None and len(captures) == 1 and code in captures:
            _check_size(len(patterns), shape, len(captures[code].pixels) // shape[0])
    _check_any(captures, left_out)
    native = median(capture.native_px_per_symbol for capture in captures.values())
    if px_per_symbol is None:
        px_per_symbol = max(1, round(native))
        _check_size(len(captures), shape, px_per_symbol)
        # From the file again, since resampling twice would blur these more than the rest.
        for code in [c for c in captures if len(captures[c].pixels) != shape[0] * px_per_symbol]:
            align(code, px_per_symbol)
        _check_any(captures, left_out)

    ids = list(captures)
    scans = Scans(_on_one_scale(list(captures.values())), px_per_symbol)
    return RealPairs(Pairs(np.stack([patterns[c] for c in ids]), scans), ids, native, left_out)


def load_templates(files: Mapping[str, Path]) -> dict[str, Patterns]:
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


def find_twins(patterns: Mapping[str, Patterns]) -> dict[str, str]:
    """For each id whose template an earlier id has too, that earlier id."""
    seen: dict[bytes, str] = {}
    firsts = {c: seen.setdefault(np.packbits(p).tobytes(), c) for c, p in patterns.items()}
    return {code: first for code, first in firsts.items() if first != code}


def _aligned(
    template: Patterns, image: Pixels, px_per_symbol: int | None, registered: bool
) -> tuple[Pixels, float]:
    """The aligned pixels, and the image's own resolution."""
    rows, columns = template.shape
    own = len(image) // rows
    if not (registered and image.shape == (rows * own, columns * own) and _shows(template, image)):
        found = register(template, image, px_per_symbol)
        if found.damaged_share > _HARMLESS_DAMAGE:
            raise RegistrationError(f"About {found.damaged_share:.0%} of it is covered or damaged.")
        return found.pixels, found.native_px_per_symbol
    if px_per_symbol in (None, own):
        return image, float(own)
    method = cv2.INTER_AREA if px_per_symbol < own else cv2.INTER_CUBIC
    size = columns * px_per_symbol, rows * px_per_symbol
    return np.asarray(cv2.resize(image, size, interpolation=method)), float(own)


def _shows(template: Patterns, image: Pixels) -> bool:
    """Whether an image said to be aligned is darker under the ink, as a misnamed one isn't."""
    means = cell_means(image, len(image) // len(template))
    if np.ptp(means) == 0:
        return False
    correlation = np.corrcoef(means.ravel(), ~template.ravel())[0, 1]
    return bool(correlation * np.sqrt(template.size) > _ALIGNED_Z)


def _on_one_scale(captures: list[_Capture]) -> Pixels:
    """One stack, of 16 bits if any file has them. Each file's white was judged alone so far."""
    if not any(capture.deep for capture in captures):
        return np.stack([capture.pixels for capture in captures])
    stack = np.empty((len(captures), *captures[0].pixels.shape), np.uint16)
    whites = shared_white_levels([capture.peak for capture in captures])
    for scan, capture, white in zip(stack, captures, whites, strict=True):
        gain = 65535 / np.iinfo(capture.pixels.dtype).max
        if capture.deep:
            gain *= white_level(capture.peak) / white
        scan[:] = np.rint(capture.pixels * gain)
    return stack


def _check_any(captures: dict[str, _Capture], left_out: dict[Path, str]) -> None:
    if not captures:
        path, reason = left_out.popitem()
        raise CdplabError(f"No image shows the code of its template. For one, {path}: {reason}")


def _check_size(count: int, symbols: tuple[int, ...], px_per_symbol: int) -> None:
    check_px_per_symbol(symbols, px_per_symbol)
    if (gb := 2 * count * symbols[0] * symbols[1] * px_per_symbol**2 / 1e9) > MAX_SET_GB:
        raise CdplabError(
            f"{count} scans at {px_per_symbol} px per symbol take {gb:.1f} GB at 16 bits, and the "
            f"limit is {MAX_SET_GB:g}. Use fewer codes, or fewer pixels per symbol."
        )
