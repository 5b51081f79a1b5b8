"""The least-squares problem of a step: 8 parameters of a homography, and then the bumps' heights.

Every basis function is a function of y times one of x, so the sums over an image are products of
small matrices.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdplab.images import Floats
from cdplab.scans.registration.placement import bumps, centres

# A small homography moves (x, y) by quadratics. Entries: parameter, axis, power of y, power of x.
HOMOGRAPHY_TERMS = (
    *[(0, 0, 0, 1), (1, 0, 1, 0), (2, 0, 0, 0), (3, 1, 0, 1), (4, 1, 1, 0), (5, 1, 0, 0)],
    *[(6, 0, 0, 2), (6, 1, 1, 1), (7, 0, 1, 1), (7, 1, 2, 0)],
)
POWERS = 3


class _Basis(NamedTuple):
    functions: Floats
    """(samples, functions) along one axis: the powers, and then the bumps."""
    products: Floats
    """(samples, pairs) for each pair of them that overlaps, after a column of zeros."""
    columns: NDArray[np.intp]
    """(functions, functions): the column of each pair's product."""


def normal_equations(
    shape: tuple[int, int], weights: Floats, pulls: Floats, count: int
) -> tuple[Floats, Floats]:
    """From the slopes' products xx, xy and yy, and their `pulls`, for `count` by `count` bumps."""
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


@functools.lru_cache(maxsize=64)
def _basis(samples: int, length: float, count: int) -> _Basis:
    powers = np.vander((centres(samples) - 0.5) * length, POWERS, True)
    functions = np.column_stack([powers, bumps(samples, count)])
    first, second = np.nonzero(np.triu(np.abs(functions).T @ np.abs(functions)))
    columns = np.zeros((POWERS + count,) * 2, np.intp)
    columns[first, second] = columns[second, first] = 1 + np.arange(len(first))
    products = np.column_stack([np.zeros(samples), functions[:, first] * functions[:, second]])
    return _Basis(functions, products, columns)
