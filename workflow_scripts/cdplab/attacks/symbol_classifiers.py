"""Classical classifiers of symbols: their features, the statistics of those, and the rules.

Statistics are gathered a band at a time, since the features of a set can be far larger than
memory, and a rule is plain arrays, which can be stored without pickling. scikit-learn does neither.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cdplab.errors import CdplabError
from cdplab.images import Floats, Pixels, grey

Features = NDArray[np.float32]

CHUNK_VALUES = 2**23


def symbol_features(family: str, pixels: Pixels, px_per_symbol: int) -> Iterator[Features]:
    """(symbols, features) of one scan, in reading order, a band of rows at a time.

    F4 and F5 are projections of F2, so they start from the same features.
    """
    k = px_per_symbol
    rows, columns = (n // k for n in pixels.shape)
    cells = grey(pixels).reshape(rows, k, columns, k).swapaxes(1, 2).reshape(rows, columns, -1)
    # Centred, so that sums of squares keep their precision in float32.
    cells = cells - np.float32(0.5)
    if family == "f3":
        cells = _moments(cells)
    if family != "f1":
        padded = np.pad(cells, [(1, 1), (1, 1), (0, 0)], mode="edge")
        cells = np.moveaxis(sliding_window_view(padded, (3, 3), axis=(0, 1)), 2, -1)
    band = max(1, CHUNK_VALUES // cells[0].size)
    for top in range(0, rows, band):
        yield cells[top : top + band].reshape(-1, cells[0, 0].size)


def _moments(cells: Features) -> Features:
    """Mean, standard deviation, skewness and kurtosis."""
    mean = cells.mean(axis=-1, keepdims=True)
    deviations = cells - mean
    squares = deviations * deviations
    # One grey level of variance keeps the ratios finite in a flat cell.
    variance = squares.mean(axis=-1) + 255.0**-2
    skewness = (squares * deviations).mean(axis=-1) / variance**1.5
    kurtosis = (squares * squares).mean(axis=-1) / variance**2
    return np.stack([mean[..., 0], np.sqrt(variance), skewness, kurtosis], axis=-1)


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


Rule = dict[str, Floats]

RIDGE = 1e-6
KERNEL_CHUNK = 2048


BASES = {"f4": principal_basis, "f5": partial_least_squares_basis}


def fit_lda(statistics: ClassStatistics) -> Rule:
    paper, ink = statistics.means
    weights = np.linalg.solve(_invertible(statistics.within), ink - paper)
    log_odds = np.log(statistics.priors[1] / statistics.priors[0])
    return {"weights": weights, "bias": np.array(log_odds - weights @ (ink + paper) / 2)}


def fit_qda(statistics: ClassStatistics, independent: bool) -> Rule:
    """A Gaussian for each class. Taking features as independent makes it naive Bayes."""
    covariances = statistics.covariances
    if independent:
        covariances = covariances * np.eye(covariances.shape[-1])
    precisions = np.linalg.inv([_invertible(covariance) for covariance in covariances])
    pulls = np.einsum("cij,cj->ci", precisions, statistics.means)
    log_volumes = np.linalg.slogdet(precisions).logabsdet
    biases = np.log(statistics.priors) + (log_volumes - (pulls * statistics.means).sum(axis=1)) / 2
    return {
        "curvature": (precisions[0] - precisions[1]) / 2,
        "weights": pulls[1] - pulls[0],
        "bias": np.array(biases[1] - biases[0]),
    }


def fit_svm(features: Floats, inked: Floats) -> Rule:
    """A support vector machine with a Gaussian kernel, on standardised features."""
    from sklearn.svm import SVC  # takes a second to import, and the other rules don't need it

    scale = 1 / (np.maximum(features.std(axis=0), 1e-6) * np.sqrt(features.shape[1]))
    machine = SVC(gamma=1.0).fit(features * scale, inked)
    return {
        "scale": scale,
        "support": machine.support_vectors_,
        "dual": machine.dual_coef_[0],
        "bias": machine.intercept_[0],
    }


def decision_values(rule: Rule, features: Floats) -> Floats:
    """Positive for ink."""
    if "support" in rule:
        from sklearn.metrics.pairwise import rbf_kernel

        parts = np.array_split(features * rule["scale"], len(features) // KERNEL_CHUNK + 1)
        sums = [rbf_kernel(part, rule["support"], gamma=1.0) @ rule["dual"] for part in parts]
        return np.concatenate(sums) + rule["bias"]
    values = features @ rule["weights"].astype(features.dtype) + rule["bias"]
    if "curvature" in rule:
        values += (features @ rule["curvature"] * features).sum(axis=1)
    return values


def _invertible(covariance: Floats) -> Floats:
    variances = np.diag(covariance)
    return covariance + np.diag(RIDGE * (variances + variances.mean()) + 1e-12)
