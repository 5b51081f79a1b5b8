"""One Gauss-Newton step for the homography and the warp.

The warp has a Gaussian prior. Its smoothness and its size are those of the highest marginal
likelihood, so a flat code gets no warp and a wrinkled one as much as the image can show.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from cdplab.images import Floats
from cdplab.scans.registration.normal_equations import HOMOGRAPHY_TERMS, normal_equations
from cdplab.scans.registration.placement import Placement, bumps, centres, rectangle

WARP_SDS_SYMBOLS = np.geomspace(0.005, 4, 30)
TILT_COST_NATS = 6.0
WARP_COST_NATS = 2.0
# Fine warps need more evidence. A printer's jitter looks like one, but it belongs to the print and
# must not be straightened.
BUMP_COST_NATS = 0.25


@dataclass(frozen=True)
class _Solution:
    gain_nats: float
    placement: Placement


def step(
    placement: Placement, slopes: Floats, residual: Floats, bump_counts: Iterable[int]
) -> Placement:
    """The placement that best cancels `residual`, with the best of the given grids of bumps.

    Moving by d symbols adds `slopes` (2, rows, columns) times d to the residual. Both are scaled
    so that the residual's noise counts as independent, with unit variance.
    """
    grid = (residual.shape[0], residual.shape[1])
    # The warp is solved for whole, not as a change, since its prior is about the whole.
    target = (slopes * placement.displacement(grid)).sum(axis=0) - residual
    x, y = slopes
    weights = np.stack([x * x, x * y, y * y], dtype=np.float64)
    pulls = (slopes * target).astype(np.float64)
    solutions = [_solve(placement, weights, pulls, count) for count in bump_counts]
    return max(solutions, key=lambda solution: solution.gain_nats).placement


def _solve(placement: Placement, weights: Floats, pulls: Floats, count: int) -> _Solution:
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
            fitted = replace(moved, warp=warp, warp_nats=float(nats))
            return _Solution(float(gains[best]), fitted)
    return _Solution(
        0, _moved(placement, _without_idle_tilt(placement, change, covariance), covariance)
    )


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


def _carried(shape: tuple[int, int], warp: Floats, change: Floats) -> Floats:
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


def _levers(shape: tuple[int, int], points: Floats) -> Floats:
    """(2, points, 8): how far each parameter moves each point, along x and y."""
    x, y = (points - _from_unit(shape)[:2, 2]).T / max(shape)
    levers = np.zeros((2, len(points), 8))
    for parameter, axis, y_power, x_power in HOMOGRAPHY_TERMS:
        levers[axis, :, parameter] = y**y_power * x**x_power
    return levers


def _matrix(shape: tuple[int, int], change: Floats) -> Floats:
    """The homography of the 8 parameters, which are in symbols about the code's centre."""
    small = np.append(change * [1, 1, 1, 1, 1, 1, -1, -1], 0).reshape(3, 3) / max(shape)
    return _from_unit(shape) @ (np.eye(3) + small) @ np.linalg.inv(_from_unit(shape))


def _from_unit(shape: tuple[int, int]) -> Floats:
    return np.array([[max(shape), 0, shape[1] / 2], [0, max(shape), shape[0] / 2], [0, 0, 1]])
