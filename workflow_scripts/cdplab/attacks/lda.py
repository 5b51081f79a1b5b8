"""LDA and its alternatives on features of each symbol (Diong et al. 2012)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cdplab.attacks import class_statistics, classifiers
from cdplab.attacks.symbol_features import Features, symbol_features
from cdplab.config.attacks import LdaSpec
from cdplab.images import Floats, Pairs, Patterns, Scans
from cdplab.runtime import Runtime, progress
from cdplab.storage.models import Model

# An SVM's cost grows with the square of its sample, so it learns from about this many symbols.
SVM_SYMBOLS = 8000

_BASES = {
    "f4": class_statistics.principal_basis,
    "f5": class_statistics.partial_least_squares_basis,
}


def fit(spec: LdaSpec, training: Pairs, validation: Pairs, runtime: Runtime) -> Model:
    statistics = class_statistics.gather(_labelled_features(spec, training))
    projection = {}
    if spec.features in _BASES:
        projection["basis"] = _BASES[spec.features](statistics, spec.components)
        statistics = statistics.projected(projection["basis"])

    if spec.classifier == "svm":
        generator = runtime.seed.child("svm sample").generator()
        sample, labels = [], []
        for features, inked in _labelled_features(spec, training):
            kept = generator.random(len(inked)) < SVM_SYMBOLS / training.templates.size
            sample.append(_project(features[kept], projection))
            labels.append(inked[kept])
        rule = classifiers.fit_svm(np.concatenate(sample), np.concatenate(labels))
    elif spec.classifier == "lda":
        rule = classifiers.fit_lda(statistics)
        if projection:  # a linear rule absorbs the projection, which saves doing it
            rule["weights"] = projection.pop("basis") @ rule["weights"]
    else:
        rule = classifiers.fit_qda(statistics, independent=spec.classifier == "naive_bayes")
    return Model(rule | projection)


def estimate(spec: LdaSpec, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
    inked = [
        classifiers.decision_values(model.arrays, _project(features, model.arrays)) > 0
        for pixels in progress(scans.pixels, len(scans), "codes")
        for features in symbol_features(spec.features, pixels, scans.px_per_symbol)
    ]
    return np.concatenate(inked).reshape(len(scans), *scans.symbols)


def _labelled_features(spec: LdaSpec, pairs: Pairs) -> Iterator[tuple[Features, NDArray[np.bool_]]]:
    for template, pixels in zip(pairs.templates, pairs.scans.pixels, strict=True):
        remaining = template.ravel()
        for features in symbol_features(spec.features, pixels, pairs.scans.px_per_symbol):
            yield features, remaining[: len(features)]
            remaining = remaining[len(features) :]


def _project(features: Features, arrays: dict[str, Floats]) -> Floats:
    return features @ arrays["basis"] if "basis" in arrays else features
