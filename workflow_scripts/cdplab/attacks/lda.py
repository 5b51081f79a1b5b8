"""LDA and its alternatives on features of each symbol (Diong et al. 2012)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, Self

from cdplab.attacks.base import Attack
from cdplab.config.training import Count
from cdplab.deferred import models, np
from cdplab.deferred import symbol_classifiers as classifiers
from cdplab.errors import CdplabError
from cdplab.runtime import progress

if TYPE_CHECKING:
    from cdplab.images import Floats, Patterns, Pixels

# An SVM's cost grows with the square of its sample, so it learns from about this many symbols.
SVM_SYMBOLS = 8000
MAX_FEATURES = 5200
# Each is set against thousands of support vectors. This much takes half a minute a code.
MAX_SVM_FEATURES_PER_CODE = 2**26


class LDA(Attack):
    """A classical classifier on features of each symbol (Diong et al. 2012)."""

    features: Literal["f1", "f2", "f3", "f4", "f5"] = "f3"
    """F1: the symbol's pixels. F2: those of its 3x3 neighbourhood. F3: four moments of each of
    those nine cells. F4: PCA of F2. F5: PLS of F2."""
    components: Count = 100
    """The most components that F4 and F5 keep."""
    classifier: Literal["lda", "qda", "svm", "naive_bayes"] = "lda"
    """What decides from the features."""
    training_codes: Count | None = 5

    def fit(self, templates: Patterns, scans: Pixels) -> Self:
        statistics, projection = classifiers.gather(self._labelled(templates, scans)), {}
        if self.features in classifiers.BASES:
            projection["basis"] = classifiers.BASES[self.features](statistics, self.components)
            statistics = statistics.projected(projection["basis"])
        if self.classifier == "svm":
            generator, sample, labels = self.generator("svm sample"), [], []
            for features, inked in self._labelled(templates, scans):
                kept = generator.random(len(inked)) < SVM_SYMBOLS / templates.size
                sample.append(_projected(features[kept], projection))
                labels.append(inked[kept])
            rule = classifiers.fit_svm(np.concatenate(sample), np.concatenate(labels))
        elif self.classifier == "lda":
            rule = classifiers.fit_lda(statistics)
            if projection:  # a linear rule absorbs the projection, which saves doing it
                rule["weights"] = projection.pop("basis") @ rule["weights"]
        else:
            rule = classifiers.fit_qda(statistics, independent=self.classifier == "naive_bayes")
        self.learnt = models.Model(rule | projection)
        return self

    def estimate(self, scans: Pixels) -> Patterns:
        rule, k = self.learnt.arrays, self.px_per_symbol
        inked = [
            classifiers.decision_values(rule, _projected(features, rule)) > 0
            for pixels in progress(scans, len(scans), "codes")
            for features in classifiers.symbol_features(self.features, pixels, k)
        ]
        return np.concatenate(inked).reshape(len(scans), scans.shape[1] // k, -1)

    def check_size(self, symbols: int, px_per_symbol: int) -> None:
        if self.features == "f3":
            return
        if (count := px_per_symbol**2 * (1 if self.features == "f1" else 9)) > MAX_FEATURES:
            raise CdplabError(
                f"{self.features} has {count} features at {px_per_symbol} px per symbol, and at "
                f"most {MAX_FEATURES} are allowed. Use f3."
            )
        kept = min(count, self.components) if self.features in ("f4", "f5") else count
        if self.classifier == "svm" and (per_code := kept * symbols**2) > MAX_SVM_FEATURES_PER_CODE:
            raise CdplabError(
                f"an SVM would read {per_code:,} features in each code, and at most "
                f"{MAX_SVM_FEATURES_PER_CODE:,} are allowed. Use f3, or LDA."
            )

    def _labelled(self, templates: Patterns, scans: Pixels) -> Iterator[tuple[Floats, Patterns]]:
        for template, pixels in zip(templates, scans, strict=True):
            remaining = template.ravel()
            for features in classifiers.symbol_features(self.features, pixels, self.px_per_symbol):
                yield features, remaining[: len(features)]
                remaining = remaining[len(features) :]


def _projected(features: Floats, arrays: dict[str, Floats]) -> Floats:
    return features @ arrays["basis"] if "basis" in arrays else features
