"""Support vector machines on four similarities, after Chaban et al. (2021).

Similarities spread more over a smaller area, so a model holds a machine for each size of area.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdplab.authenticators import ber, correlation, jaccard, ssim
from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import (
    BerSpec,
    CorrelationSpec,
    JaccardSpec,
    OneClassSvmSpec,
    SsimSpec,
    TwoClassSvmSpec,
)
from cdplab.images import Floats, Pairs, Tuples
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

SvmSpec = OneClassSvmSpec | TwoClassSvmSpec


def fit(spec: SvmSpec, training: Tuples, validation: Tuples, runtime: Runtime) -> Model:
    whole = min(training.genuine.scans.symbols)
    sides = [2**power for power in range(3, (whole - 1).bit_length())] + [whole]

    def of(sources: list[Pairs], side: int) -> list[Floats]:
        return [similarities(s if side == whole else s.centre(side), runtime) for s in sources]

    arrays = {"sides": np.array(sides)}
    for side in sides:
        machine = _machine(spec, of(training.authentic, side), of(training.forged, side))
        arrays |= {f"{side}.{name}": values for name, values in machine.items()}
    return Model(arrays)


def score(spec: SvmSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    sides = model.arrays["sides"]
    side = sides[np.abs(np.log(sides / min(probes.scans.symbols))).argmin()]
    mean, spread, vectors, weights, intercept = (
        model.arrays[f"{side}.{name}"]
        for name in ("mean", "spread", "vectors", "weights", "intercept")
    )
    scores = []
    for point in (similarities(probes, runtime) - mean) / spread:
        exponents = -spec.gamma * np.square(vectors - point).sum(axis=1)
        nearness = np.logaddexp.reduce(exponents + np.log(np.abs(weights)))
        if isinstance(spec, OneClassSvmSpec):
            # In the same order as the decision function, whose far-off values would all tie.
            scores.append(nearness - np.log(-intercept))
        else:
            # Far from all it has seen, the decision is just the intercept, which may well accept.
            scores.append(weights @ np.exp(exponents) + intercept + min(nearness, 0))
    return Scored(np.array(scores))


def similarities(probes: Pairs, runtime: Runtime) -> Floats:
    """(probes, 4): Hamming, SSIM, Jaccard and correlation."""
    given = Model(), probes, runtime
    scored = [
        ber.score(BerSpec(), *given),
        ssim.score(SsimSpec(), *given),
        jaccard.score(JaccardSpec(), *given),
        correlation.score(CorrelationSpec(), *given),
    ]
    return np.column_stack([each.scores for each in scored])


def _machine(
    spec: SvmSpec, originals: list[Floats], fakes: list[Floats]
) -> dict[str, NDArray[Any]]:
    # Imported here, since scoring needs numpy alone.
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC, OneClassSVM

    scaler = StandardScaler()
    points = scaler.fit_transform(np.concatenate(originals + fakes))
    if isinstance(spec, OneClassSvmSpec):
        machine = OneClassSVM(gamma=spec.gamma, nu=spec.nu).fit(points)
    else:
        genuine = np.arange(len(points)) < sum(map(len, originals))
        machine = SVC(C=spec.c, gamma=spec.gamma, class_weight="balanced").fit(points, genuine)
    return {
        "mean": scaler.mean_,
        "spread": scaler.scale_,
        "vectors": machine.support_vectors_,
        "weights": machine.dual_coef_[0],
        "intercept": machine.intercept_[0],
    }
