"""Registering one code: finding it in an image and cutting it out, or saying why that fails."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cdplab.config.devices import MAX_SCAN_PX
from cdplab.errors import CdplabError
from cdplab.images import Floats, Patterns, Pixels, cell_means
from cdplab.scans.registration.evidence import (
    MIN_MATCH,
    Evidence,
    detail,
    is_smooth,
    shifted_lines,
    template_detail,
    weigh,
)
from cdplab.scans.registration.refine import refined
from cdplab.scans.registration.search import SWEPT_CELLS, guesses
from cdplab.scans.registration.views import (
    Guess,
    Placement,
    Pyramid,
    Shape,
    blur,
    grid_for,
    resample,
    shrunk,
)

MIN_SYMBOLS = 8
MIN_NATIVE_PX_PER_SYMBOL = 0.8
SEARCH_NATS = 25.0  # a search stands for about 10^11 distinct homographies
MAX_MISSES = 4  # fits that find the code and are refused
MAX_DOUBT_SYMBOLS = 0.25
OVERHANG_SYMBOLS = 0.3  # how far the centre of an outer symbol may lie off the image
MAX_DAMAGED_SHARE = 0.35
FEWEST_SHOWN = 0.3  # the share of the symbols that a fit needs
BLURRED_LIKENESS = 0.35  # of thumbnails: about five times what chance gives
BLURRED = "The capture is too blurred to show the symbols: it is out of focus or shaken."
NEGATIVE = (
    "The image is a negative: it is light where the template has ink. Capture it as a positive, "
    "or check that the template's ink is black."
)


class RegistrationError(CdplabError):
    """The code wasn't found, or the capture is too poor. The message says which."""


class CodeNotFoundError(RegistrationError):
    """Nothing in the image matches the template beyond chance."""


class CutOffError(RegistrationError):
    """The code is there, but runs past the edge of the image."""


class NegativeError(RegistrationError):
    """The code is there, with ink and paper exchanged."""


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
    try:
        located, in_place = _find(template, image, refine)
    except RegistrationError as error:
        _check_lines(image, np.divide(image.shape[::-1], 2))
        if isinstance(error, CodeNotFoundError) and _registers(template, ~image):
            raise NegativeError(NEGATIVE) from None
        raise

    placement, evidence = located.placement, located.evidence
    own = _whole_px_per_symbol(template.shape, image.shape)
    resampled = not (in_place and px_per_symbol in (None, own))
    native = round(located.native_px_per_symbol, 4)
    k = px_per_symbol or nearest_px_per_symbol(template.shape, native)
    pixels = resample(image, placement, k) if resampled else image
    match, correlation, damaged = evidence.match, evidence.correlation, evidence.damaged_share
    return Registered(pixels, k, native, match, correlation, placement, resampled, damaged)


def nearest_px_per_symbol(shape: Shape, native: float) -> int:
    return max(1, min(round(native), MAX_SCAN_PX // max(shape)))


def _find(template: Patterns, image: Pixels, refine: bool) -> tuple[Located, bool]:
    """Where the code is, and whether that is the image just as it lies."""
    pyramid = Pyramid(image)
    k = _whole_px_per_symbol(template.shape, image.shape)
    as_it_is = _as_it_is(template, image, k) if k else None
    if as_it_is is None:
        return locate(template, pyramid, guesses(template, pyramid)), False

    located, clearly_aligned = as_it_is
    start = Guess(located.placement, max(template.shape) / 2)
    if refine or (not clearly_aligned and _is_displaced(template, pyramid, start)):
        # The code is known to be here, so there is no search to allow for.
        return locate(template, pyramid, [start], search_nats=0), False
    _check_lines(image, located.placement.corners.mean(axis=0))
    return located, True


def _registers(template: Patterns, image: Pixels) -> bool:
    try:
        _find(template, image, refine=False)
    except RegistrationError:
        return False
    return True


def locate(
    template: Patterns,
    pyramid: Pyramid,
    tried: Iterable[Guess],
    search_nats: float = SEARCH_NATS,
) -> Located:
    """The first guess that refines to the template's code, wherever the image shows symbols."""
    refusal: RegistrationError = CodeNotFoundError(
        "The code was not found. The image shows another code or none, or is too blurred."
    )
    misses, match_to_beat = 0, MIN_MATCH
    for guess in tried:
        located = _fitted(template, pyramid, guess, search_nats)
        if located is None:
            if not misses and _is_blurred_likeness(template, pyramid, guess):
                refusal = RegistrationError(BLURRED)
            continue
        _check_lines(pyramid.image, located.placement.corners.mean(axis=0))
        located = _refitted_around_damage(template, pyramid, located, search_nats)
        # A poorer fit of something already refused must not slip through by hiding the flaw.
        if located.evidence.match >= match_to_beat:
            if (fault := _fault(located, pyramid.image.shape)) is None:
                return located
            refusal, match_to_beat = fault, located.evidence.match
        if (misses := misses + 1) == MAX_MISSES:
            break
    raise refusal


def _fitted(
    template: Patterns,
    pyramid: Pyramid,
    guess: Guess,
    search_nats: float,
    shown: Patterns | None = None,
) -> Located | None:
    """The guess refined, if it then matches beyond chance."""
    placement = refined(template, pyramid, guess, shown)
    if placement is None:
        return None
    view = pyramid.view(placement, grid_for(template.shape, max(template.shape)))
    evidence = weigh(template, view, search_nats + placement.warp_nats)
    return Located(placement, evidence) if evidence.match >= MIN_MATCH else None


def _refitted_around_damage(
    template: Patterns, pyramid: Pyramid, located: Located, search_nats: float
) -> Located:
    """The edge of a blot can drag the warp far off. Starts again from the part that matches."""
    evidence = located.evidence
    if evidence.shown is None or evidence.matched is None:
        return located
    if evidence.damaged_share > MAX_DAMAGED_SHARE or evidence.shown.mean() < FEWEST_SHOWN:
        return located
    start = Guess(located.placement.flattened(evidence.matched), np.sqrt(template.size) / 2)
    again = _fitted(template, pyramid, start, search_nats, evidence.shown)
    return again if again and again.evidence.match > evidence.match else located


# Refusals


def check_template(template: Patterns, px_per_symbol: int | None) -> None:
    if template.ndim != 2 or template.dtype != bool:
        raise CdplabError("A template is a 2-D boolean array, True for ink.")
    if min(template.shape) < MIN_SYMBOLS:
        raise CdplabError(f"A template needs at least {MIN_SYMBOLS} symbols a side.")
    if template.all() or not template.any():
        raise CdplabError("The template is blank, so there is no pattern to look for.")
    check_px_per_symbol(template.shape, px_per_symbol)


def check_px_per_symbol(shape: Shape, px_per_symbol: int | None) -> None:
    if not isinstance(px_per_symbol, int | np.integer | None):
        raise CdplabError(f"px_per_symbol is a whole number, not {px_per_symbol!r}.")
    most = MAX_SCAN_PX // max(shape)
    if px_per_symbol is not None and not 1 <= px_per_symbol <= most:
        raise CdplabError(
            f"A code of {max(shape)} symbols can be written at 1 to {most} px per symbol, "
            f"not {px_per_symbol}."
        )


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


def _check_lines(image: Pixels, centre: Floats) -> None:
    if line := shifted_lines(image, centre):
        raise RegistrationError(
            f"The capture is faulty: every other {line} of pixels is shifted, as by a scanner's "
            "staggered sensor or by interlaced video. Capture it again."
        )


def _fault(located: Located, image_shape: Shape) -> RegistrationError | None:
    """Why a placement that matches beyond chance is still no good. Causes precede their effects."""
    placement, evidence, native = located.placement, located.evidence, located.native_px_per_symbol
    if native < MIN_NATIVE_PX_PER_SYMBOL:
        return RegistrationError(
            f"The capture is too small: it has {native:.2f} px per symbol, and needs about 1."
        )
    if evidence.blurred:
        return RegistrationError(BLURRED)
    if _is_cut_off(located, image_shape):
        return CutOffError(
            "The capture is incomplete: part of the code is cut off by the edge of the image."
        )
    if evidence.damaged_share > MAX_DAMAGED_SHARE:
        return RegistrationError(
            f"Too little of the code is left: about {evidence.damaged_share:.0%} of it is covered, "
            f"damaged or lost in glare, and at most {MAX_DAMAGED_SHARE:.0%} may be."
        )
    if placement.doubt_symbols > MAX_DOUBT_SYMBOLS:
        return RegistrationError(
            "The capture is too poor: the code is there, but too faint to be aligned exactly."
        )
    return RegistrationError(evidence.flaw) if evidence.flaw else None


def _is_cut_off(located: Located, image_shape: Shape) -> bool:
    placement, evidence = located.placement, located.evidence
    allowed_px = (OVERHANG_SYMBOLS + 2 * placement.doubt_symbols) * located.native_px_per_symbol
    if evidence.flaw and evidence.matched is not None:
        # A part that doesn't match may have wandered off the image.
        placement = placement.flattened(evidence.matched)
    x, y = placement.positions(placement.shape)
    overhang_px = max(-x.min(), -y.min(), x.max() - image_shape[1], y.max() - image_shape[0])
    return bool(overhang_px > allowed_px)


def _is_blurred_likeness(template: Patterns, pyramid: Pyramid, guess: Guess) -> bool:
    """Whether an outline has the code's coarse pattern, and nothing as fine as a symbol."""
    # The sweep's correlations are the best of so many that chance makes them high.
    if guess.cells <= SWEPT_CELLS or guess.correlation < BLURRED_LIKENESS:
        return False
    return is_smooth(pyramid.view(guess.placement, template.shape))


# A scan that is cropped and aligned already, which takes only milliseconds to recognise

# Under half a symbol, every cell is still mostly its own symbol. Scanners' offsets of a quarter
# of a symbol, which vary from scan to scan, belong to the channel and are left in.
ALIGNED_SYMBOLS = 0.45
EVEN_SYMBOLS = 0.12
BLOCK_SYMBOLS = 24


def _whole_px_per_symbol(shape: Shape, image_shape: Shape) -> int | None:
    """k, if the image is exactly k times the template's size."""
    k = image_shape[0] // shape[0]
    return k if image_shape == (shape[0] * k, shape[1] * k) else None


def _as_it_is(template: Patterns, image: Pixels, k: int) -> tuple[Located, bool] | None:
    """If the image matches with no alignment: that placement, and whether it is clearly right."""
    view = shrunk(image, grid_for(template.shape, max(template.shape)))
    evidence = weigh(template, view, freedom_nats=0)
    located = Located(Placement(template.shape, np.diag([k, k, 1.0])), evidence)
    if evidence.match < MIN_MATCH or _fault(located, image.shape):
        return None
    seen = detail(cell_means(image, k))
    return located, _is_clearly_aligned(template_detail(template), seen)


def _is_clearly_aligned(wanted: Floats, seen: Floats) -> bool:
    """Whether every block of two `detail`s shows the same small shift. A no may be wrong."""
    blocks = tuple(int(np.clip(n // BLOCK_SYMBOLS, 2, 4)) for n in wanted.shape)
    # Smoothing makes the correlation's peak Gaussian, so that three lags locate it.
    inner, smooth = wanted[1:-1, 1:-1], blur(seen, 0.8)
    rows, columns = inner.shape
    peak, left, right, up, down = (
        shrunk(inner * smooth[y : y + rows, x : x + columns], blocks)
        for y, x in ((1, 1), (1, 0), (1, 2), (0, 1), (2, 1))
    )
    lags = np.array([[left, peak, right], [up, peak, down]])
    if lags.min() <= 0 or (lags.argmax(axis=1) != 1).any():
        return False
    before, at, after = np.log(lags).swapaxes(0, 1)
    shifts = (after - before) / (2 * (2 * at - before - after))
    common = shifts.mean(axis=(1, 2), keepdims=True)
    return bool(
        np.abs(common).max() < ALIGNED_SYMBOLS and np.abs(shifts - common).max() < EVEN_SYMBOLS
    )


def _is_displaced(template: Patterns, pyramid: Pyramid, start: Guess) -> bool:
    """Whether the best fit lies further from `start` than counts as aligned, beyond its doubt."""
    best = refined(template, pyramid, start)
    if best is None:
        return False
    apart_px = best.positions((16, 16)) - start.placement.positions((16, 16))
    apart = apart_px / start.placement.px_per_symbol.min()
    common, furthest = np.abs(apart.mean(axis=(1, 2))).max(), np.abs(apart).max()
    doubt = best.doubt_symbols
    return bool(max(common - doubt / 2, furthest - 3 * doubt) > ALIGNED_SYMBOLS)
