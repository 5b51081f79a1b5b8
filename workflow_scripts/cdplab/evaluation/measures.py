"""The figures of one row of metrics.csv."""

import numpy as np

from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import Sample, clopper_pearson, rate_interval
from cdplab.evaluation.rates import error_curve


def measure(originals: Sample, fakes: Sample, threshold: float) -> dict[str, float]:
    """Counts, and each of AUC, EER, P_miss and P_fa with its interval."""
    if np.isnan(threshold):
        raise CdplabError("The threshold is not a number (NaN), so no rate can be measured.")
    missed, accepted = originals.scores < threshold, fakes.scores >= threshold
    rates = separation(originals, fakes) | {
        "p_miss": (missed.mean(), *rate_interval(originals, missed)),
        "p_fa": (accepted.mean(), *rate_interval(fakes, accepted)),
    }
    return {"originals": len(missed), "fakes": len(accepted), "threshold": threshold} | {
        name + suffix: float(value)
        for name, values in rates.items()
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    }


def separation(originals: Sample, fakes: Sample) -> dict[str, tuple[float, float, float]]:
    """The AUC and the EER, each with the ends of its interval.

    They vary no more than a binomial rate on the smaller class does (for the AUC, Birnbaum and
    Klose 1957), so they get that rate's interval. Unlike a bootstrap's, it doesn't shrink to
    nothing when the classes separate.
    """
    curve, worth = error_curve(originals.scores, fakes.scores), min(originals.worth, fakes.worth)
    # Rounding removes the drift of long sums, which could leave a perfect AUC just off 1.
    auc, eer = (np.round([curve.auc, curve.eer], 12) + 0.0).tolist()
    return {"auc": (auc, *clopper_pearson(auc, worth)), "eer": (eer, *clopper_pearson(eer, worth))}
