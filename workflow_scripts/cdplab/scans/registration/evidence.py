"""Whether the symbols read at a placement are the template's, over the whole of the code."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cdplab.images import Floats, Patterns
from cdplab.scans.registration.texture import even_contrast, local_mean

MIN_MATCH = 5.5
SMALLEST_WINDOW = 6
MANY_WINDOWS = 50
GAP_SHARE = 0.4  # a part is missing if it has less than this share of the usual correlation,
GAP_SDS = 5.0  # and falls short of it by more than chance allows
CLEAR_LEVEL = 0.5
MANY_CLEAR_ERRORS = 0.12
ISLAND_SIDES = (7, 8, 10, 13)
ISLAND_ERRORS = 0.05
ISLAND_NATS = 4.0


@dataclass(frozen=True)
class Evidence:
    """`match` is in standard deviations above chance. `flaw` says how a match is only partial."""

    match: float
    correlation: float
    flaw: str | None


def detail(symbols: Floats) -> Floats:
    """One level a symbol, less the shading, at unit contrast."""
    return even_contrast(symbols - local_mean(symbols, 5), 9)


def template_detail(template: Patterns) -> Floats:
    return detail((~template).astype(np.float32))


def weigh(template: Patterns, seen: Floats, freedom_nats: float) -> Evidence:
    """Judges a `detail`, read at a placement that was the best of exp(`freedom_nats`) or so.

    For n random symbols, an unrelated image reaches a correlation r with probability below
    exp(-n r^2 / 2). The choice of placement multiplies that by the number of choices.
    """
    wanted = template_detail(template)
    products = np.stack([wanted * seen, wanted * wanted, seen * seen])
    correlation = float(_correlation(*products.sum(axis=(1, 2))))
    match = np.sqrt(
        max(0, _effective_symbols(template) * max(0, correlation) ** 2 - 2 * freedom_nats)
    )
    flaw = (_island(wanted, seen) or _gap(products)) if match >= MIN_MATCH else None
    return Evidence(float(match), correlation, flaw)


def _effective_symbols(template: Patterns) -> float:
    """Fewer if ink or paper is rare: the ratio of a symbol's variance to its sub-Gaussian proxy."""
    p = float(template.mean())
    if abs(p - 0.5) < 0.01:
        return template.size
    return template.size * 2 * p * (1 - p) * math.log((1 - p) / p) / (1 - 2 * p)


def _island(wanted: Floats, seen: Floats) -> str | None:
    """Names a part that is flawless in a clear image whose other symbols are often wrong.

    Codes of one family share whole blocks. A reprint's errors are scattered, and spare no block.
    """
    wrong = wanted * seen <= 0
    if np.mean(wrong & (np.abs(seen) > CLEAR_LEVEL)) < MANY_CLEAR_ERRORS:
        return None
    rate = float(wrong.mean())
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
                f"but {rate:.0%} of all differ. It is another code with parts in common, or is "
                "partly covered."
            )
    return None


def _gap(products: Floats) -> str | None:
    """Names the part that most clearly fails to match as the rest does."""
    totals = np.array([cv2.integral(each, sdepth=cv2.CV_64F) for each in products], np.float64)
    rows, columns = products[0].shape
    quarters, _, _ = _windows(totals, max(1, rows // 3), max(1, columns // 3))
    usual = float(np.quantile(quarters, 0.75))
    worst, place = GAP_SDS, None
    for height, width in _window_shapes(rows, columns):
        local, tops, lefts = _windows(totals, height, width)
        row, column = np.unravel_index(local.argmin(), local.shape)
        lowest = float(local[row, column])
        chance = 1 / np.sqrt(height * width)
        if rows * columns >= MANY_WINDOWS * height * width:
            # A mottled print varies more than chance alone would make it, and shows by how much.
            low, high = np.quantile(local, [0.25, 0.75])
            chance = max(chance, (_fisher(high) - _fisher(low)) / 1.35)
        shortfall = (_fisher(usual) - _fisher(lowest)) / chance
        if lowest < GAP_SHARE * usual and shortfall > worst:
            worst = shortfall
            place = f"row {tops[row] + height // 2}, column {lefts[column] + width // 2}"
    return place and (
        f"Only part of the code matches: the symbols around {place} don't. It is covered, damaged "
        "or sharply creased there, or is another code with parts in common."
    )


def _window_shapes(rows: int, columns: int) -> Iterator[tuple[int, int]]:
    """Squares of every size, and the strips that a cut or a fold would take."""
    side = SMALLEST_WINDOW
    while side <= 0.7 * min(rows, columns):
        yield side, side
        side = side * 3 // 2
    for thickness in (2, 4):
        yield thickness, columns
        yield rows, thickness


def _windows(totals: Floats, height: int, width: int) -> tuple[Floats, Floats, Floats]:
    """The correlation in overlapping windows, and their tops and lefts."""
    tops, lefts = (
        np.unique(np.r_[0 : n - side : max(1, side // 3), n - side - 1])
        for n, side in zip(totals.shape[1:], (height, width), strict=True)
    )
    bands = totals[:, tops + height] - totals[:, tops]
    both, wanted, seen = bands[:, :, lefts + width] - bands[:, :, lefts]
    # A window that is nearly all ink or all paper in the template has nothing to show.
    return np.where(wanted > 0.4 * height * width, _correlation(both, wanted, seen), 1), tops, lefts


def _correlation(both: Floats, first: Floats, second: Floats) -> Floats:
    return both / np.sqrt(np.abs(first * second) + 1e-3)


def _fisher(correlation: float) -> float:
    return float(np.arctanh(np.clip(correlation, -0.99, 0.99)))
