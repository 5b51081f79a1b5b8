"""From a rough placement to an exact one, coarse to fine, by Gauss-Newton steps.

Each step fits the homography and the warp together. The warp has a Gaussian prior, whose smoothness
and size are those of the highest marginal likelihood. So a flat code gets no warp, and a wrinkled
one as much as the image can show.
"""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cdplab.images import Floats, Patterns
from cdplab.scans.registration.views import (
    SAMPLES_PER_CELL,
    Guess,
    Placement,
    Pyramid,
    Shape,
    blur,
    bumps,
    centres,
    coarse_texture,
    grid_for,
    ideal_view,
    rectangle,
    texture,
)

MAX_STEPS = 10
SETTLED_CELLS = 0.1
SETTLED_SYMBOLS = 0.02
MIN_CORRELATION_SDS = 3.5
BUMP_COUNTS = (4, 6, 9, 13)
MIN_CELLS_PER_BUMP = 4
NOISE_BLOCK_CELLS = 4
NOISE_LEFT = 0.7  # the share of independent noise that outlasts taking off the neighbours' mean


def refined(
    template: Patterns, pyramid: Pyramid, guess: Guess, shown: Patterns | None = None
) -> Placement | None:
    """The nearby placement that fits best, or None if the likeness fades on the way there.

    Symbols that aren't `shown` take no part.
    """
    placement, coarsest, side = guess.placement, guess.cells, float(np.sqrt(template.size))
    levels = 1 + max(0, int(np.ceil(np.log2(side / coarsest))))
    for level, cells in enumerate(np.geomspace(side, min(coarsest, side), levels)[::-1]):
        last = level == levels - 1
        fitted = _fit_level(
            template, pyramid, placement, shown, cells, last, flat=not (level or last)
        )
        if fitted is None:
            return None
        placement = fitted
    return placement


def _fit_level(
    template: Patterns,
    pyramid: Pyramid,
    placement: Placement,
    shown: Patterns | None,
    cells: float,
    last: bool,
    flat: bool,
) -> Placement | None:
    grid = grid_for(template.shape, cells)
    texture_of = texture if last else coarse_texture
    hidden = np.zeros(grid, bool) if shown is None else ideal_view(shown, grid) > 0.5
    terms = _appearance_terms(texture_of(_blanked(ideal_view(template, grid), hidden)))
    unmix = np.linalg.pinv((terms @ terms.T).astype(np.float64)).astype(np.float32)
    samples_per_symbol = np.divide(grid, template.shape)[::-1].astype(np.float32)
    settled = SETTLED_SYMBOLS if last else SETTLED_CELLS * SAMPLES_PER_CELL / samples_per_symbol[0]
    allowed = [0] if flat else [n for n in BUMP_COUNTS if (n - 2) * MIN_CELLS_PER_BUMP <= cells]

    for steps in range(MAX_STEPS):
        seen = texture_of(_blanked(pyramid.view(placement, grid), hidden))
        likeness = float(terms[0] @ seen.ravel())
        if likeness <= 0:
            return None
        expected = (unmix @ (terms @ seen.ravel()) @ terms).reshape(grid)
        slopes = _slopes(expected, samples_per_symbol) * ~hidden
        slopes, residual = _standardised(slopes, seen - expected)
        # Comparing the grids of bumps is the costly part, and the winner seldom changes.
        counts = allowed if steps % 3 == 0 else [placement.warp.shape[1]]
        before, placement = placement, _step(placement, slopes, residual, counts or [0])
        if not placement.is_plausible():
            return None
        moved_px = np.abs(placement.positions((8, 8)) - before.positions((8, 8))).max()
        if moved_px < settled * placement.px_per_symbol.min():
            break
    correlation = likeness / float(np.linalg.norm(terms[0]) * np.linalg.norm(seen))
    return placement if correlation * cells > MIN_CORRELATION_SDS else None


def _blanked(view: Floats, hidden: Patterns) -> Floats:
    return np.where(hidden, view[~hidden].mean(), view) if hidden.any() else view


def _appearance_terms(ideal: Floats) -> Floats:
    """Images whose weighted sum mimics blur, sharpening and ink spread. None of them shifts."""
    soft = blur(ideal, 1.2)
    terms = np.stack([ideal, soft, blur(ideal, 2.4), ideal * ideal, soft * soft, ideal * soft])
    terms = terms.reshape(len(terms), -1)
    return terms - terms.mean(axis=1, keepdims=True)


def _slopes(expected: Floats, samples_per_symbol: Floats) -> Floats:
    """Change per symbol along x and y. It is zero on the rim, where the surroundings blur in."""
    derivative = np.array([1, -8, 0, 8, -1], np.float32) / 12
    slopes = np.zeros((2, *expected.shape), np.float32)
    for axis, kernel in enumerate([derivative[None, :], derivative[:, None]]):
        slope = cv2.filter2D(expected, -1, kernel)
        slopes[axis, 2:-2, 2:-2] = slope[2:-2, 2:-2] * samples_per_symbol[axis]
    return slopes


def _standardised(slopes: Floats, residual: Floats) -> tuple[Floats, Floats]:
    """Both over the noise, measured on blocks because neighbouring samples err together."""
    block = NOISE_BLOCK_CELLS * SAMPLES_PER_CELL
    pulls = [cv2.blur(slope * residual, (block, block)) for slope in slopes]
    # What neighbouring blocks agree on is misalignment still to be fitted, not noise.
    pulls = [pull - cv2.blur(pull, (2 * block + 1, 2 * block + 1)) for pull in pulls]
    variance = block**2 * np.mean(np.square(pulls)) / (np.mean(slopes * slopes) + 1e-12)
    variance /= NOISE_LEFT
    noise = np.sqrt(variance + 1e-3, dtype=np.float32)
    return slopes / noise, residual / noise


# One step. Its unknowns are 8 parameters of a homography, and then the bumps' heights.

WARP_SDS_SYMBOLS = np.geomspace(0.005, 4, 30)
TILT_COST_NATS = 6.0
WARP_COST_NATS = 2.0
# Fine warps need more evidence. A printer's jitter looks like one, but it belongs to the print and
# must not be straightened.
BUMP_COST_NATS = 0.25

# A small homography moves (x, y) by quadratics. Entries: parameter, axis, power of y, power of x.
HOMOGRAPHY_TERMS = (
    *[(0, 0, 0, 1), (1, 0, 1, 0), (2, 0, 0, 0), (3, 1, 0, 1), (4, 1, 1, 0), (5, 1, 0, 0)],
    *[(6, 0, 0, 2), (6, 1, 1, 1), (7, 0, 1, 1), (7, 1, 2, 0)],
)
POWERS = 3


def _step(
    placement: Placement, slopes: Floats, residual: Floats, bump_counts: Iterable[int]
) -> Placement:
    """The placement that best cancels `residual`, with the best of the given grids of bumps.

    Moving by d symbols adds `slopes` (2, rows, columns) times d to the residual. Both are scaled
    so that the residual's noise counts as independent, with unit variance.
    """
    grid = residual.shape
    # The warp is solved for whole, not as a change, since its prior is about the whole.
    target = (slopes * placement.displacement(grid)).sum(axis=0) - residual
    x, y = slopes
    weights = np.stack([x * x, x * y, y * y], dtype=np.float64)
    pulls = (slopes * target).astype(np.float64)
    solutions = [_solve(placement, weights, pulls, count) for count in bump_counts]
    return max(solutions, key=lambda solution: solution[0])[1]


def _solve(
    placement: Placement, weights: Floats, pulls: Floats, count: int
) -> tuple[float, Placement]:
    """The gain in log marginal likelihood from `count` by `count` bumps, and the placement."""
    matrix, vector = normal_equations(placement.shape, weights, pulls, count)
    covariance = np.linalg.inv(matrix[:8, :8] + 1e-6 * np.eye(8))
    change, coupling = covariance @ vector[:8], matrix[8:, :8] @ covariance
    if count:
        # What the homography can't explain, in directions that are independent of each other.
        precisions, directions = np.linalg.eigh(matrix[8:, 8:] - coupling @ matrix[:8, 8:])
        drive = directions.T @ (vector[8:] - coupling @ vector[:8])
        variances = WARP_SDS_SYMBOLS[:, None] ** 2
        narrowing = 1 + variances * precisions.clip(0)
        means = variances * drive / narrowing
        gains = 0.5 * (means * drive - np.log(narrowing)).sum(axis=1)
        gains -= WARP_COST_NATS + BUMP_COST_NATS * count**2
        if gains[best := gains.argmax()] > 0:
            heights = directions @ means[best]
            nats = 0.5 * (np.log(narrowing[best]) + means[best] ** 2 / variances[best]).sum()
            change -= coupling.T @ heights
            warp = _carried(placement.shape, heights.reshape(2, count, count), change)
            moved = _moved(placement, change, covariance)
            return float(gains[best]), replace(moved, warp=warp, warp_nats=float(nats))
    return 0, _moved(placement, _without_idle_tilt(placement, change, covariance), covariance)


def _without_idle_tilt(placement: Placement, change: Floats, covariance: Floats) -> Floats:
    """The best change to an affine placement, unless the image clearly shows perspective."""
    depth = placement.homography[2] @ _from_unit(placement.shape)
    tilt = change[6:] - max(placement.shape) * depth[:2] / depth[2]
    pull = np.linalg.solve(covariance[6:, 6:], tilt)
    return change if tilt @ pull / 2 > TILT_COST_NATS else change - covariance[:, 6:] @ pull


def _moved(placement: Placement, change: Floats, covariance: Floats) -> Placement:
    shape = placement.shape
    from_unit = _from_unit(shape)
    homography = placement.homography @ _matrix(shape, change)

    levers = _levers(shape, rectangle(shape))
    doubt = float(np.sqrt(np.abs((levers @ covariance * levers).sum(axis=-1)).max()))
    return Placement(shape, homography / (homography[2] @ from_unit[:, 2]), doubt_symbols=doubt)


def _carried(shape: Shape, warp: Floats, change: Floats) -> Floats:
    """The warp that, with the homography applied after it, moves points as their sum would.

    The two can largely cancel, and then the difference between composing and adding matters.
    """
    basis = bumps(2 * len(warp[0]), len(warp[0]))
    y, x = np.meshgrid(*(centres(len(basis)) * side for side in shape), indexing="ij")
    points, field = np.column_stack([x.ravel(), y.ravel()]), basis @ warp @ basis.T
    summed = points + field.reshape(2, -1).T + (_levers(shape, points) @ change).T
    needed = Placement(shape, np.linalg.inv(_matrix(shape, change))).project(summed) - points
    onto_bumps = np.linalg.pinv(basis)
    return onto_bumps @ needed.T.reshape(field.shape) @ onto_bumps.T


def _levers(shape: Shape, points: Floats) -> Floats:
    """(2, points, 8): how far each parameter moves each point, along x and y."""
    x, y = (points - _from_unit(shape)[:2, 2]).T / max(shape)
    levers = np.zeros((2, len(points), 8))
    for parameter, axis, y_power, x_power in HOMOGRAPHY_TERMS:
        levers[axis, :, parameter] = y**y_power * x**x_power
    return levers


def _matrix(shape: Shape, change: Floats) -> Floats:
    """The homography of the 8 parameters, which are in symbols about the code's centre."""
    small = np.append(change * [1, 1, 1, 1, 1, 1, -1, -1], 0).reshape(3, 3) / max(shape)
    return _from_unit(shape) @ (np.eye(3) + small) @ np.linalg.inv(_from_unit(shape))


def _from_unit(shape: Shape) -> Floats:
    return np.array([[max(shape), 0, shape[1] / 2], [0, max(shape), shape[0] / 2], [0, 0, 1]])


def normal_equations(
    shape: Shape, weights: Floats, pulls: Floats, count: int
) -> tuple[Floats, Floats]:
    """From the slopes' products xx, xy and yy, and their `pulls`, for `count` by `count` bumps.

    Every basis function is a function of y times one of x, so the sums over an image are products
    of small matrices, and the design matrix that a library's solver would need is never built.
    """
    down, across = (
        _basis(samples, side / max(shape), count)
        for samples, side in zip(weights.shape[1:], shape, strict=True)
    )
    sums = down.products.T @ weights @ across.products
    heights = np.indices((2, count, count)).reshape(3, -1) + np.array([[0], [POWERS], [POWERS]])
    parameters, *terms = np.transpose(HOMOGRAPHY_TERMS)
    axis, y, x = np.hstack([terms, heights])
    rows = (axis[:, None] + axis) * len(sums[0]) + down.columns[y][:, y]
    matrix = sums.take(rows * sums.shape[2] + across.columns[x][:, x])
    vector = (down.functions.T @ pulls @ across.functions)[axis, y, x]

    def by_unknown(values: Floats) -> Floats:
        summed = np.eye(8)[:, parameters] @ values[: len(parameters)]
        return np.concatenate([summed, values[len(parameters) :]])

    return by_unknown(by_unknown(matrix).T), by_unknown(vector)


class _Basis(NamedTuple):
    functions: Floats
    """(samples, functions) along one axis: the powers, and then the bumps."""
    products: Floats
    """(samples, pairs) for each pair of them that overlaps, after a column of zeros."""
    columns: NDArray[np.intp]
    """(functions, functions): the column of each pair's product."""


@functools.lru_cache(maxsize=64)
def _basis(samples: int, length: float, count: int) -> _Basis:
    powers = np.vander((centres(samples) - 0.5) * length, POWERS, True)
    functions = np.column_stack([powers, bumps(samples, count)])
    first, second = np.nonzero(np.triu(np.abs(functions).T @ np.abs(functions)))
    columns = np.zeros((POWERS + count,) * 2, np.intp)
    columns[first, second] = columns[second, first] = 1 + np.arange(len(first))
    products = np.column_stack([np.zeros(samples), functions[:, first] * functions[:, second]])
    return _Basis(functions, products, columns)
