"""Means and covariances of features by class, gathered without holding the features."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cdplab.errors import CdplabError
from cdplab.images import Floats


@dataclass(frozen=True)
class ClassStatistics:
    """Each array's first axis is (paper, ink)."""

    priors: Floats
    means: Floats
    covariances: Floats

    @property
    def mean(self) -> Floats:
        return self.priors @ self.means

    @property
    def within(self) -> Floats:
        """The pooled covariance."""
        return np.tensordot(self.priors, self.covariances, 1)

    @property
    def total(self) -> Floats:
        gap = self.means[1] - self.means[0]
        return self.within + self.priors.prod() * np.outer(gap, gap)

    def projected(self, basis: Floats) -> "ClassStatistics":
        return ClassStatistics(self.priors, self.means @ basis, basis.T @ self.covariances @ basis)


def gather(chunks: Iterable[tuple[Floats, NDArray[np.bool_]]]) -> ClassStatistics:
    """Statistics of chunks of (features, is ink)."""
    counts, sums, products = np.zeros(2), None, None
    for features, inked in chunks:
        if sums is None or products is None:
            size = features.shape[1]
            sums, products = np.zeros((2, size)), np.zeros((2, size, size))
        for label, members in enumerate([features[~inked], features[inked]]):
            counts[label] += len(members)
            sums[label] += members.sum(axis=0, dtype=np.float64)
            products[label] += members.T @ members
    if sums is None or products is None or counts.min() < 2:
        raise CdplabError("The training codes need both inked and blank symbols.")
    means = sums / counts[:, None]
    products /= counts[:, None, None]
    products -= means[:, :, None] * means[:, None, :]
    return ClassStatistics(counts / counts.sum(), means, products)


def principal_basis(statistics: ClassStatistics, components: int) -> Floats:
    """The directions of largest variance (PCA), as columns."""
    return np.linalg.eigh(statistics.total).eigenvectors[:, ::-1][:, :components]


def partial_least_squares_basis(statistics: ClassStatistics, components: int) -> Floats:
    """The weights of PLS against the class, as columns.

    For one response they span the Krylov space of the covariance and the gap between the class
    means (Helland 1988), so the features themselves aren't needed.
    """
    covariance, direction = statistics.total, statistics.means[1] - statistics.means[0]
    basis = np.empty((len(direction), 0))
    while basis.shape[1] < min(components, len(direction)):
        length = np.linalg.norm(direction)
        for _ in range(2):  # one pass of Gram-Schmidt loses orthogonality
            direction = direction - basis @ (basis.T @ direction)
        if np.linalg.norm(direction) <= 1e-10 * length:
            break
        basis = np.column_stack([basis, direction / np.linalg.norm(direction)])
        direction = covariance @ basis[:, -1]
    return basis
