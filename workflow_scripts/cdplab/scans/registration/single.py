"""Registering one code."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from cdplab.config.consistency import MAX_SCAN_PX
from cdplab.errors import CdplabError
from cdplab.images import Patterns, Pixels, cell_means
from cdplab.scans.registration import refine as refinement
from cdplab.scans.registration.aligned import (
    ALIGNED_SYMBOLS,
    is_clearly_aligned,
    whole_px_per_symbol,
)
from cdplab.scans.registration.evidence import MIN_MATCH, Evidence, detail, template_detail, weigh
from cdplab.scans.registration.guesses import Guess
from cdplab.scans.registration.placement import Placement
from cdplab.scans.registration.sampling import Pyramid, resample
from cdplab.scans.registration.search import guesses
from cdplab.scans.registration.texture import grid_for

MIN_SYMBOLS = 8
MIN_NATIVE_PX_PER_SYMBOL = 0.8
SEARCH_NATS = 25.0  # a search stands for about 10^11 distinct homographies
MAX_MISSES = 4  # fits that find the code and are refused
MAX_DOUBT_SYMBOLS = 0.25
OVERHANG_SYMBOLS = 0.3  # how far the centre of an outer symbol may lie off the image


class RegistrationError(CdplabError):
    """The code wasn't found, or the capture is too poor. The message says which."""


class CodeNotFoundError(RegistrationError):
    """Nothing in the image matches the template beyond chance."""


class CutOffError(RegistrationError):
    """The code is there, but runs past the edge of the image."""


@dataclass(frozen=True)
class Registered:
    """A code cut out of an image, with the image's bit depth and grey levels.

    `native_px_per_symbol` is how finely the image sampled the code, along the coarser axis.
    `match` is the evidence that it is the template's code, in standard deviations above chance
    once the search and the warp are allowed for. It is no measure of authenticity: fakes match too.
    `damaged_share` of the code is blotted out. It is 0 unless that leaves a clear gap in the match.
    """

    pixels: Pixels
    px_per_symbol: int
    native_px_per_symbol: float
    match: float
    correlation: float
    placement: Placement
    resampled: bool
    damaged_share: float


@dataclass(frozen=True)
class Located:
    placement: Placement
    evidence: Evidence

    @property
    def native_px_per_symbol(self) -> float:
        return float(self.placement.px_per_symbol.min())


def register(
    template: Patterns, image: Pixels, px_per_symbol: int | None = None, *, refine: bool = False
) -> Registered:
    """The template's code in `image`, at `px_per_symbol` or else the nearest to its own scale.

    An image that is already cropped and aligned keeps its pixels, unless `refine` asks for the
    last fraction of a symbol to be corrected too.
    """
    check_template(template, px_per_symbol)
    _check_image(template, image)
    pyramid = Pyramid(image)
    k = whole_px_per_symbol(template.shape, image.shape)
    as_it_is = _as_it_is(template, image, k) if k else None
    if as_it_is is None:
        return cut_out(image, locate(template, pyramid, guesses(template, pyramid)), px_per_symbol)

    located, clearly_aligned = as_it_is
    start = Guess(located.placement, max(template.shape) / 2)
    if refine or (not clearly_aligned and _is_displaced(template, pyramid, start)):
        # The code is known to be here, so there is no search to allow for.
        return cut_out(image, locate(template, pyramid, [start], search_nats=0), px_per_symbol)
    return cut_out(image, located, px_per_symbol, untouched=px_per_symbol in (None, k))


def locate(
    template: Patterns,
    pyramid: Pyramid,
    tried: Iterable[Guess],
    search_nats: float = SEARCH_NATS,
) -> Located:
    """The first guess that refines to the whole of the template's code."""
    grid = grid_for(template.shape, max(template.shape))
    refusal: RegistrationError = CodeNotFoundError(
        "The code was not found. The image shows another code or none, or is too blurred."
    )
    misses, match_to_beat = 0, MIN_MATCH
    for guess in tried:
        placement = refinement.refine(template, pyramid, guess)
        if placement is None:
            continue
        view = pyramid.view(placement, grid)
        located = Located(placement, weigh(template, view, search_nats + placement.warp_nats))
        misses += located.evidence.match >= MIN_MATCH
        # A poorer fit of something already refused must not slip through by hiding the flaw.
        if located.evidence.match >= match_to_beat:
            if (fault := _fault(located, pyramid.image.shape)) is None:
                return located
            refusal, match_to_beat = fault, located.evidence.match
        if misses == MAX_MISSES:
            break
    raise refusal


def cut_out(
    image: Pixels, located: Located, px_per_symbol: int | None, untouched: bool = False
) -> Registered:
    placement, evidence = located.placement, located.evidence
    native = round(located.native_px_per_symbol, 4)
    k = px_per_symbol or nearest_px_per_symbol(placement.shape, native)
    pixels = image if untouched else resample(image, placement, k)
    match, correlation, damaged = evidence.match, evidence.correlation, evidence.damaged_share
    return Registered(pixels, k, native, match, correlation, placement, not untouched, damaged)


def check_px_per_symbol(shape: tuple[int, ...], px_per_symbol: int | None) -> None:
    most = MAX_SCAN_PX // max(shape)
    if px_per_symbol is not None and not 1 <= px_per_symbol <= most:
        raise CdplabError(
            f"A code of {max(shape)} symbols can be written at 1 to {most} px per symbol, "
            f"not {px_per_symbol}."
        )


def nearest_px_per_symbol(shape: tuple[int, ...], native: float) -> int:
    return max(1, min(round(native), MAX_SCAN_PX // max(shape)))


def check_template(template: Patterns, px_per_symbol: int | None) -> None:
    if template.ndim != 2 or template.dtype != bool:
        raise CdplabError("A template is a 2-D boolean array, True for ink.")
    if min(template.shape) < MIN_SYMBOLS:
        raise CdplabError(f"A template needs at least {MIN_SYMBOLS} symbols a side.")
    if template.all() or not template.any():
        raise CdplabError("The template is blank, so there is no pattern to look for.")
    check_px_per_symbol(template.shape, px_per_symbol)


def _check_image(template: Patterns, image: Pixels) -> None:
    if image.ndim != 2 or image.dtype not in (np.uint8, np.uint16):
        raise CdplabError("An image is a 2-D array of uint8 or uint16.")
    if min(image.shape) < MIN_NATIVE_PX_PER_SYMBOL * min(template.shape):
        raise RegistrationError(
            f"The capture is too small: {image.shape[1]} by {image.shape[0]} pixels can't hold "
            f"{template.shape[1]} by {template.shape[0]} symbols."
        )
    if image.min() == image.max():
        raise CodeNotFoundError("The code was not found. The image is blank.")


def _as_it_is(template: Patterns, image: Pixels, k: int) -> tuple[Located, bool] | None:
    """If the image matches with no alignment: that placement, and whether it is clearly right."""
    grid = grid_for(template.shape, max(template.shape))
    view = cv2.resize(image.astype(np.float32), grid[::-1], interpolation=cv2.INTER_AREA)
    evidence = weigh(template, np.asarray(view, np.float32), freedom_nats=0)
    if evidence.match < MIN_MATCH or evidence.flaw:
        return None
    seen = detail(cell_means(image, k))
    placement = Placement((template.shape[0], template.shape[1]), np.diag([k, k, 1.0]))
    return Located(placement, evidence), is_clearly_aligned(template_detail(template), seen)


def _fault(located: Located, image_shape: tuple[int, ...]) -> RegistrationError | None:
    """Why a placement that matches beyond chance is still no good."""
    placement, native = located.placement, located.native_px_per_symbol
    if native < MIN_NATIVE_PX_PER_SYMBOL:
        return RegistrationError(
            f"The capture is too small: it has {native:.2f} px per symbol, and needs about 1."
        )
    x, y = placement.positions(placement.shape)
    overhang_px = max(-x.min(), -y.min(), x.max() - image_shape[1], y.max() - image_shape[0])
    if overhang_px > (OVERHANG_SYMBOLS + 2 * placement.doubt_symbols) * native:
        return CutOffError(
            "The capture is incomplete: part of the code is cut off by the edge of the image."
        )
    if placement.doubt_symbols > MAX_DOUBT_SYMBOLS:
        return RegistrationError(
            "The capture is too poor: the code is there, but too faint to be aligned exactly."
        )
    return RegistrationError(located.evidence.flaw) if located.evidence.flaw else None


def _is_displaced(template: Patterns, pyramid: Pyramid, start: Guess) -> bool:
    """Whether the best fit lies further from `start` than counts as aligned, beyond its doubt."""
    best = refinement.refine(template, pyramid, start)
    if best is None:
        return False
    apart_px = best.positions((16, 16)) - start.placement.positions((16, 16))
    apart = apart_px / start.placement.px_per_symbol.min()
    common, furthest = np.abs(apart.mean(axis=(1, 2))).max(), np.abs(apart).max()
    doubt = best.doubt_symbols
    return bool(max(common - doubt / 2, furthest - 3 * doubt) > ALIGNED_SYMBOLS)
