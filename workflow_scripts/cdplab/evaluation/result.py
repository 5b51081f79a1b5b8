"""How well a score tells originals from fakes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import ScoreSample, measure
from cdplab.evaluation.rates import Curve, error_curve
from cdplab.images import Floats, as_array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Interval = tuple[float, float]


@dataclass(frozen=True)
class Result:
    """What `evaluate` measures. Rates are fractions."""

    auc: float
    """The chance that an original outscores a fake."""
    eer: float
    """The rate at which as many originals are rejected as fakes are accepted."""
    p_miss: float | None
    """Originals rejected at the threshold, if one was given."""
    p_fa: float | None
    """Fakes accepted at that threshold."""
    intervals: dict[str, Interval]
    """The 95% interval of each of these, by its name."""
    originals: Floats = field(repr=False)
    fakes: Floats = field(repr=False)

    @property
    def curve(self) -> Curve:
        """`p_miss` and `p_fa` at every threshold."""
        return error_curve(self.originals, self.fakes)

    def plot_roc(self, ax: "Axes | None" = None, label: str = "", **style: Any) -> "Axes":
        """Draws the ROC curve on `ax`, or in a new pyplot figure. `style` goes to `ax.plot`."""
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=(4.2, 4), layout="constrained")
        p_miss, p_fa = self.curve
        legend = f"{label} (AUC {self.auc:.3f})" if label else f"AUC {self.auc:.3f}"
        [line] = ax.plot(p_fa, 1 - p_miss, label=legend, **style)
        if self.p_miss is not None and self.p_fa is not None:
            ax.plot(self.p_fa, 1 - self.p_miss, "o", color=line.get_color())
        ax.set(xlabel="Share of fakes accepted", ylabel="Share of originals accepted")
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
        ax.legend(loc="lower right")
        return ax


def evaluate(
    originals: ArrayLike,
    fakes: ArrayLike,
    *,
    threshold: float | None = None,
    runs: ArrayLike | None = None,
) -> Result:
    """From the scores of originals and of fakes, which are higher for a genuine probe.

    A probe is accepted from `threshold` up: set it on other codes than these. `runs` names the
    print run of each code, which widens the intervals where a run's codes are alike. Without it,
    every score counts as independent.
    """
    genuine, forged = _sample(originals, runs, "originals"), _sample(fakes, runs, "fakes")
    found = measure(genuine, forged, 0.0 if threshold is None else threshold)
    rates = ["auc", "eer"] + ["p_miss", "p_fa"] * (threshold is not None)
    p_miss, p_fa = (found[name] if name in rates else None for name in ("p_miss", "p_fa"))
    intervals = {name: (found[f"{name}_low"], found[f"{name}_high"]) for name in rates}
    return Result(
        found["auc"], found["eer"], p_miss, p_fa, intervals, genuine.scores, forged.scores
    )


def _sample(values: ArrayLike, runs: ArrayLike | None, of: str) -> ScoreSample:
    scores = np.atleast_1d(as_array(values))
    if scores.ndim != 1 or scores.dtype.kind not in "biuf":
        raise CdplabError(
            f"evaluate takes a score for each of the {of}, as an authenticator's score gives them. "
            f"It was given {scores.dtype} of shape {scores.shape}."
        )
    names = np.arange(len(scores)) if runs is None else np.asarray(runs)
    if names.shape != scores.shape:
        raise CdplabError(f"There are {len(scores)} scores of {of}, and {names.size} runs.")
    return ScoreSample(scores.astype(np.float64), names)
