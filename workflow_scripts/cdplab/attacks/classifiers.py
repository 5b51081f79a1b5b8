"""Classical two-class rules as plain arrays, which can be stored without pickling."""

import numpy as np

from cdplab.attacks.class_statistics import ClassStatistics
from cdplab.images import Floats

Rule = dict[str, Floats]

RIDGE = 1e-6
KERNEL_CHUNK = 2048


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
