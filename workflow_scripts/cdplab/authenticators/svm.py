"""Support vector machines on four similarities, after Chaban et al. (2021).

Similarities spread more over a smaller area, so a model holds a machine for each size of area.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field

from cdplab.authenticators.base import GOOD_ESTIMATES, Authenticator
from cdplab.authenticators.similarities import BER, SSIM, Correlation, Jaccard
from cdplab.config.spec import Fraction
from cdplab.deferred import images, models, np
from cdplab.errors import CdplabError

if TYPE_CHECKING:
    from cdplab.images import Arrays, Fakes, Floats, Patterns, Pixels

# Training grows with the square of the scans, and with `c`. This much takes minutes.
MAX_SCANS, USUAL_C = 50_000, 10


class SimilaritySVM(Authenticator):
    swapped_tracks_below = GOOD_ESTIMATES

    gamma: float = Field(default=0.3, gt=0)
    """Sharpness of the Gaussian kernel, on standardised similarities."""

    def check_count(self, scans: int) -> None:
        c = max(getattr(self, "c", 0), USUAL_C)
        if scans > (most := int(MAX_SCANS * math.sqrt(USUAL_C / c))):
            raise CdplabError(
                f"it would train an SVM on {scans:,} scans, and at most {most:,} are allowed. "
                f"Lower {'c or ' * (c > USUAL_C)}splits.train, or train it on fewer attacks."
            )

    def _fit(self, sources: list[Arrays], machine: Callable[[], Any]) -> Self:
        """The first source is the originals."""
        from sklearn.preprocessing import StandardScaler

        whole = min(sources[0][0].shape[1:])
        sides = [2**power for power in range(3, (whole - 1).bit_length())] + [whole]
        arrays = {"sides": np.array(sides)}
        for side in sides:
            areas = [s if side == whole else images.paired(*s).centre(side).arrays for s in sources]
            scaler = StandardScaler()
            points = scaler.fit_transform(np.concatenate([similarities(*each) for each in areas]))
            fitted = machine().fit(points, np.arange(len(points)) < len(sources[0][0]))
            arrays |= {
                f"{side}.mean": scaler.mean_,
                f"{side}.spread": scaler.scale_,
                f"{side}.vectors": fitted.support_vectors_,
                f"{side}.weights": fitted.dual_coef_[0],
                f"{side}.intercept": fitted.intercept_[0],
            }
        self.learnt = models.Model(arrays)
        return self

    def _terms(self, templates: Patterns, scans: Pixels) -> Iterator[tuple[float, float, float]]:
        """Each probe's kernel sum, the log of that sum without signs, and the intercept."""
        sides = self.learnt.arrays["sides"]
        side = sides[np.abs(np.log(sides / min(templates.shape[1:]))).argmin()]
        mean, spread, vectors, weights, intercept = (
            self.learnt.arrays[f"{side}.{name}"]
            for name in ("mean", "spread", "vectors", "weights", "intercept")
        )
        for point in (similarities(templates, scans) - mean) / spread:
            exponents = -self.gamma * np.square(vectors - point).sum(axis=1)
            nearness = np.logaddexp.reduce(exponents + np.log(np.abs(weights)))
            yield weights @ np.exp(exponents), nearness, float(intercept)


class OneClassSVM(SimilaritySVM):
    """An SVM around the originals' Hamming, SSIM, Jaccard and correlation (Chaban et al. 2021)."""

    nu: Fraction = 0.01
    """The share of training originals that may lie outside."""

    def fit(self, templates: Patterns, scans: Pixels) -> Self:
        from sklearn import svm

        return self._fit(
            [(templates, scans)], lambda: svm.OneClassSVM(gamma=self.gamma, nu=self.nu)
        )

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        # In the same order as the decision function, whose far-off values would all tie.
        return np.array([near - np.log(-bias) for _, near, bias in self._terms(templates, scans)])


class TwoClassSVM(SimilaritySVM):
    """An SVM between originals and fakes, on the same four similarities."""

    c: float = Field(default=10.0, gt=0)
    """The cost of a training error."""

    def fit(self, templates: Patterns, scans: Pixels, fakes: Fakes) -> Self:
        from sklearn.svm import SVC

        return self._fit(
            [(templates, scans), *fakes],
            lambda: SVC(C=self.c, gamma=self.gamma, class_weight="balanced"),
        )

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        # Far from all it has seen, the decision is just the intercept, which may well accept.
        terms = self._terms(templates, scans)
        return np.array([total + bias + min(near, 0) for total, near, bias in terms])


def similarities(templates: Patterns, scans: Pixels) -> Floats:
    """(probes, 4): Hamming, SSIM, Jaccard and correlation."""
    methods = BER(), SSIM(), Jaccard(), Correlation()
    return np.column_stack([each.score(templates, scans) for each in methods])
