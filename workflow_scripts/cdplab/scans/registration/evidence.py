"""Whether the symbols read at a placement are the template's, over the whole of the code."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cdplab.images import Floats, Patterns
from cdplab.scans.registration.texture import even_contrast, local_mean

MIN_MATCH = 5.5
SMALLEST_WINDOW = 6
GAP_SHARE = 0.4  # a part is missing if it has less than this share of the usual correlation,
GAP_SDS = 5.0  # and falls short of it by more than chance allows


@dataclass(frozen=True)
class Evidence:
    """`match` is in standard deviations above chance. `gap` is the centre of a part that differs."""

    match: float
    correlation: float
    gap: tuple[int, int] | None


def detail(symbols: Floats) -> Floats:
    """One level a symbol, less the shading, at unit contrast."""
    return even_contrast(symbols - local_mean(symbols, 5), 9)


def weigh(wanted: Floats, seen: Floats, freedom_nats: float) -> Evidence:
    """Compares two `detail`s, where the placement was the best of exp(`freedom_nats`) or so.

    For n random symbols, an unrelated image reaches a correlation r with probability below
    exp(-n r^2 / 2). The choice of placement multiplies that by the number of choices.
    """
    products = [wanted * seen, wanted * wanted, seen * seen]
    correlation = float(_correlation(*(np.sum(product) for product in products)))
    match = np.sqrt(max(0, wanted.size * max(0, correlation) ** 2 - 2 * freedom_nats))
    return Evidence(float(match), correlation, _gap(products) if match >= MIN_MATCH else None)


def _gap(products: list[Floats]) -> tuple[int, int] | None:
    """The row and column of the window that most clearly fails to match as the rest does."""
    totals = np.stack([cv2.integral(product, sdepth=cv2.CV_64F) for product in products])
    rows, columns = products[0].shape
    quarters, _, _ = _windows(totals, max(1, rows // 3), max(1, columns // 3))
    usual = float(np.quantile(quarters, 0.75))
    worst, place = GAP_SDS, None
    for height, width in _window_shapes(rows, columns):
        local, tops, lefts = _windows(totals, height, width)
        row, column = np.unravel_index(local.argmin(), local.shape)
        lowest = float(local[row, column])
        shortfall = (_fisher(usual) - _fisher(lowest)) * np.sqrt(height * width)
        if lowest < GAP_SHARE * usual and shortfall > worst:
            worst = shortfall
            place = (int(tops[row]) + height // 2, int(lefts[column]) + width // 2)
    return place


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
