"""Whether the symbols read at a placement are the template's, over the whole of the code.

A match beyond chance isn't enough: part of the code may be hidden, or be another code's, and the
whole capture may be faulty. Each is told apart, so that a refusal can name its cause.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cdplab.images import Floats, Patterns, Pixels, cell_means
from cdplab.scans.registration.views import (
    SAMPLES_PER_CELL,
    Shape,
    even_contrast,
    floats,
    local_mean,
    middle,
)

MIN_MATCH = 5.5
MATCHED_SHARE = 0.5
LINE_SYMBOLS = 25

_BACKGROUNDS: tuple[Callable[[Floats], cv2.typing.MatLike], ...] = (
    lambda levels: local_mean(levels, 5),
    lambda levels: cv2.blur(levels, (LINE_SYMBOLS, 1)),
    lambda levels: cv2.blur(levels, (1, LINE_SYMBOLS)),
)


@dataclass(frozen=True)
class Evidence:
    """`match` is in standard deviations above chance. `flaw` says how a match is only partial.

    Only where the match is uneven are `shown` and `matched` worked out, for each symbol.
    """

    match: float
    correlation: float
    blurred: bool = False
    flaw: str | None = None
    shown: Patterns | None = None
    matched: Patterns | None = None

    @property
    def damaged_share(self) -> float:
        """Solid ink where it belongs shows nothing either, but its surroundings match."""
        if self.shown is None or self.matched is None:
            return 0.0
        return float(np.mean(~self.shown & ~self.matched))


def weigh(template: Patterns, view: Floats, freedom_nats: float) -> Evidence:
    """The evidence in a view, read at a placement that was the best of exp(`freedom_nats`) or so.

    For n random symbols, an unrelated image reaches a correlation r with probability below
    exp(-n r^2 / 2). The choice of placement multiplies that by the number of choices.
    """
    levels = cell_means(view, SAMPLES_PER_CELL)
    wanted, seen = template_detail(template), detail(levels)
    correlation = float(_correlation(*_products(wanted, seen).sum(axis=(1, 2))))
    match = math.sqrt(
        max(0, _effective_symbols(template) * max(0, correlation) ** 2 - 2 * freedom_nats)
    )
    spread = _point_spread(template, levels)
    if match < MIN_MATCH or _is_echo(spread):
        return Evidence(0, correlation)
    everywhere = np.ones_like(template)
    if not (_island(wanted, seen, everywhere) or _gap(_products(wanted, seen), everywhere)):
        return Evidence(match, correlation, _is_blurred(spread))

    # Damage hides symbols, while another code or a wrong placement shows other ones.
    matched = _matched(wanted, seen)
    shown = ~(_featureless(view) | _out_of_range(levels, matched))
    # By rank, what is left of a bright scratch can't outweigh the symbols around it.
    ranks = np.searchsorted(np.sort(levels[shown]), levels).astype(np.float32)
    rest = template_detail(template, shown)
    flaw = _island(wanted, seen, shown) or _gap(_products(rest, detail(ranks, shown)), shown)
    return Evidence(match, correlation, _is_blurred(spread), flaw, shown, matched)


def detail(symbols: Floats, shown: Patterns | None = None) -> Floats:
    """One level a symbol, less the shading and the lines along its axes, at unit contrast.

    Paper blurs into the outer rows and columns. Beside a dark print that makes a line far stronger
    than the symbols in it, as do a printer's bands. Symbols not `shown` are 0 and affect no others.
    """
    weights = np.ones_like(symbols) if shown is None else shown.astype(np.float32)
    fine = symbols
    for mean in _BACKGROUNDS:
        fine = weights * (fine - mean(weights * fine) / (mean(weights) + 1e-6))
    return even_contrast(fine, 9) * np.sqrt(local_mean(weights, 9).clip(0))


def template_detail(template: Patterns, shown: Patterns | None = None) -> Floats:
    return detail((~template).astype(np.float32), shown)


def _effective_symbols(template: Patterns) -> float:
    """Fewer if ink or paper is rare: the ratio of a symbol's variance to its sub-Gaussian proxy."""
    p = float(template.mean())
    if abs(p - 0.5) < 0.01:
        return template.size
    return template.size * 2 * p * (1 - p) * math.log((1 - p) / p) / (1 - 2 * p)


def _matched(wanted: Floats, seen: Floats) -> Patterns:
    """Where the surroundings match about as well as is usual in this code."""
    local = _correlation(*(local_mean(each, 5) for each in _products(wanted, seen)))
    return local > MATCHED_SHARE * np.quantile(local, 0.75)


def _products(wanted: Floats, seen: Floats) -> Floats:
    return np.stack([wanted * seen, wanted * wanted, seen * seen])


def _correlation(both: Floats, first: Floats, second: Floats) -> Floats:
    return both / np.sqrt(np.abs(first * second) + 1e-3)


# Parts that match unlike the rest

SMALLEST_WINDOW = 6
MANY_WINDOWS = 50
GAP_SHARE = 0.4  # a part is missing if it has less than this share of the usual correlation,
GAP_SDS = 5.0  # and falls short of it by more than chance allows
CLEAR_LEVEL = 0.5
MANY_CLEAR_ERRORS = 0.12
ISLAND_SIDES = (7, 8, 10, 13)
ISLAND_ERRORS = 0.05
ISLAND_NATS = 4.0


def _island(wanted: Floats, seen: Floats, shown: Patterns) -> str | None:
    """Names a part that is flawless in a clear image whose other symbols are often wrong.

    Codes of one family share whole blocks. A reprint's errors are scattered, and spare no block.
    """
    wrong = wanted * seen <= 0
    if np.sum(wrong & shown & (np.abs(seen) > CLEAR_LEVEL)) <= MANY_CLEAR_ERRORS * shown.sum():
        return None
    rate = float(wrong[shown].mean())
    for side in ISLAND_SIDES:
        whole = slice(side // 2, -((side - 1) // 2))
        local = cv2.blur(wrong.astype(np.float32), (side, side))[whole, whole]
        if not local.size or (least := float(local.min())) > ISLAND_ERRORS:
            continue
        surprise = (1 - least) * np.log((1 - least) / (1 - rate))
        surprise += least * np.log(max(least, 1e-9) / rate)
        if side**2 * surprise > np.log(wrong.size) + ISLAND_NATS:
            row, column = np.add(np.unravel_index(local.argmin(), local.shape), side // 2)
            return (
                f"Only part of the code matches: the symbols around row {row}, column {column} do, "
                f"but {rate:.0%} of all differ. It is another code with parts in common."
            )
    return None


def _gap(products: Floats, shown: Patterns) -> str | None:
    """Names the part that most clearly fails to match as the rest does."""
    layers = [*products, shown.astype(np.float32)]
    totals = np.array([cv2.integral(each, sdepth=cv2.CV_64F) for each in layers], np.float64)
    rows, columns = shown.shape
    quarters, counts, _, _ = _windows(totals, max(1, rows // 3), max(1, columns // 3))
    if not counts.any():
        return None
    usual = float(np.quantile(quarters[counts > 0], 0.75))
    worst, place = GAP_SDS, None
    for height, width in _window_shapes(rows, columns):
        local, counts, tops, lefts = _windows(totals, height, width)
        shortfalls = (_fisher(usual) - _fisher(local)) * np.sqrt(counts)
        if counts.any() and shown.size >= MANY_WINDOWS * height * width:
            # A mottled print varies more than chance alone would make it, and shows by how much.
            low, high = np.quantile(shortfalls[counts > 0], [0.25, 0.75])
            shortfalls /= max(1, (high - low) / 1.35)
        shortfalls[local >= GAP_SHARE * usual] = 0
        row, column = np.unravel_index(shortfalls.argmax(), local.shape)
        if shortfalls[row, column] > worst:
            worst = shortfalls[row, column]
            place = f"row {tops[row] + height // 2}, column {lefts[column] + width // 2}"
    return place and (
        f"Only part of the code matches: the symbols around {place} don't. It is another code with "
        "parts in common, or is torn, sharply creased or overprinted there."
    )


def _window_shapes(rows: int, columns: int) -> Iterator[Shape]:
    """Squares of every size, and the strips that a cut or a fold would take."""
    side = SMALLEST_WINDOW
    while side <= 0.7 * min(rows, columns):
        yield side, side
        side = side * 3 // 2
    for thickness in (2, 4):
        yield thickness, columns
        yield rows, thickness


def _windows(totals: Floats, height: int, width: int) -> tuple[Floats, Floats, Floats, Floats]:
    """In overlapping windows, the correlation and the symbols behind it. Then tops and lefts."""
    tops, lefts = (
        np.unique(np.r_[0 : n - side : max(1, side // 3), n - side - 1])
        for n, side in zip(totals.shape[1:], (height, width), strict=True)
    )
    bands = totals[:, tops + height] - totals[:, tops]
    both, wanted, seen, shown = bands[:, :, lefts + width] - bands[:, :, lefts]
    # A window that is half hidden, or nearly all ink or paper in the template, tells nothing.
    counts = np.where((wanted > 0.4 * shown) & (shown > 0.5 * height * width), shown, 0)
    return _correlation(both, wanted, seen), counts, tops, lefts


def _fisher(correlation: Floats | float) -> Floats:
    return np.asarray(np.arctanh(np.clip(correlation, -0.99, 0.99)))


# Damage: where an image shows no symbols at all, whichever code it is

RUN_SYMBOLS = 21
PATCH_SYMBOLS = 6
DIRECTIONS = 32
STILL_SHARE = 0.03  # of the usual squared slope
RARE_SHARE = 0.03
BLACK_SHARE = 0.02  # of the range of greys: keeps the root from magnifying noise


def _featureless(view: Floats) -> Patterns:
    """For each symbol, whether it touches a patch or a straight run of nearly one grey.

    A code varies along every direction. Glare, a blot or solid ink varies along none, and a pen
    line, a scratch or the paper's edge not along itself.
    """
    # The root brings out the faint symbols in the shadows of a dark print.
    tones = np.sqrt(view - view.min() + BLACK_SHARE * np.ptp(view))
    across, down = (cv2.Sobel(tones, cv2.CV_32F, *axis, ksize=1) for axis in ((1, 0), (0, 1)))
    power = (across * across + down * down) / 2
    patch = np.ones((PATCH_SYMBOLS * SAMPLES_PER_CELL - 1,) * 2, np.uint8)
    # The upper quartile is the code's own, even if much of it is covered.
    least = STILL_SHARE * np.quantile(cv2.blur(power, (16, 16)), 0.75)

    def still(squared_slope: Floats, shape: cv2.typing.MatLike) -> cv2.typing.MatLike:
        mean = cv2.filter2D(squared_slope, cv2.CV_32F, shape / shape.sum())
        return cv2.dilate((mean < least).view(np.uint8), shape)

    found = still(power, patch)
    for angle in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
        slope = np.cos(angle) * across + np.sin(angle) * down
        found = cv2.bitwise_or(found, still(slope * slope, _run(angle)))
    return cell_means(cv2.dilate(found, np.ones((3, 3))), SAMPLES_PER_CELL) > 0


@functools.cache
def _run(angle: float) -> cv2.typing.MatLike:
    reach = RUN_SYMBOLS * SAMPLES_PER_CELL // 2
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    blank = np.zeros((2 * reach + 1,) * 2, np.uint8)
    return cv2.line(blank, (reach - x, reach - y), (reach + x, reach + y), 1)


def _out_of_range(levels: Floats, sound: Patterns) -> Patterns:
    """Symbols lighter or darker than nearly all `sound` ones, as under a scribble of any shape."""
    darkest, lightest = np.quantile(levels[sound], [RARE_SHARE, 1 - RARE_SHARE])
    return (levels < darkest) | (levels > lightest)


# Faults of a whole capture, which would otherwise be taken for damage or for another code

REACH_SYMBOLS = 3
BLURRED_SHARE = 0.45  # of a symbol's mark, left two symbols away
SMOOTH_RATIO = 3.3  # 1 for sharp symbols, and 4 for none
COMB_PATCH_PX = 192
COMB_REACH_PX = 24
COMB_LIKENESS = 0.7
COMB_GAIN = 0.05  # what a shift of about a third of a symbol costs in likeness


def _point_spread(template: Patterns, levels: Floats) -> Floats:
    """The mean mark that a symbol leaves on the levels around its place, which is the centre."""
    wanted = np.where(template, template.mean() - 1, template.mean()).astype(np.float32)
    inner = slice(REACH_SYMBOLS, -REACH_SYMBOLS)
    seen = (levels[inner, inner] - local_mean(levels[inner, inner], 15)).astype(np.float32)
    return floats(cv2.matchTemplate(wanted, seen, cv2.TM_CCORR))[::-1, ::-1]


def _is_echo(spread: Floats) -> bool:
    """Whether the symbols lie beside the placement: sharpening gives a negative a light halo."""
    return bool(-spread.min() > spread[REACH_SYMBOLS, REACH_SYMBOLS])


def _is_blurred(spread: Floats) -> bool:
    """Whether symbols run into their second neighbours, on both sides along some direction."""
    near = spread[REACH_SYMBOLS - 2 : REACH_SYMBOLS + 3, REACH_SYMBOLS - 2 : REACH_SYMBOLS + 3]
    both_sides = np.minimum(near, near[::-1, ::-1])
    both_sides[1:-1, 1:-1] = 0
    return bool(both_sides.max() > BLURRED_SHARE * near[2, 2])


def is_smooth(levels: Floats) -> bool:
    """A blur told without an exact placement: greys change steadily from symbol to symbol."""
    inner = middle(levels, 8)
    return any(
        np.var(each[2:] - each[:-2]) > SMOOTH_RATIO * np.var(each[1:] - each[:-1])
        for each in (inner, inner.T)
    )


def shifted_lines(image: Pixels, centre: Floats) -> str | None:
    """Whether every other "column" or "row" is displaced along itself, around (x, y) `centre`."""
    left, top = (centre - COMB_PATCH_PX / 2).clip(0).astype(int)
    patch = image[top : top + COMB_PATCH_PX, left : left + COMB_PATCH_PX].astype(np.float32)
    return "column" if _is_combed(patch) else "row" if _is_combed(patch.T) else None


def _is_combed(patch: Floats) -> bool:
    """Whether odd columns are far more like their two neighbours once moved up or down."""
    reach = min(COMB_REACH_PX, len(patch) // 4)
    if min(patch.shape) < COMB_REACH_PX:
        return False
    odd, between = patch[reach:-reach, 1:-1:2], (patch[:, :-2:2] + patch[:, 2::2]) / 2
    likeness = cv2.matchTemplate(between, odd, cv2.TM_CCOEFF_NORMED).ravel()
    return bool(likeness.max() > max(COMB_LIKENESS, likeness[reach] + COMB_GAIN))
