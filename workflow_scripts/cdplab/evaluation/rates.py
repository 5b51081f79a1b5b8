"""Error rates of a score. A probe is accepted if its score is at least the threshold."""

from typing import NamedTuple

import numpy as np

from cdplab.errors import CdplabError
from cdplab.images import Floats


class Curve(NamedTuple):
    """Rates at every threshold, from accepting all probes to accepting none."""

    p_miss: Floats
    p_fa: Floats

    @property
    def auc(self) -> float:
        """The chance that an original outscores a fake, with ties counted half."""
        return float(np.trapezoid(self.p_miss - 1, self.p_fa))

    @property
    def eer(self) -> float:
        """The rate at which the two errors are equal, on straight lines between thresholds."""
        return float(np.interp(0, self.p_miss - self.p_fa, self.p_miss))


def check_scores(scores: Floats, of: str) -> None:
    """Infinities have a rank, and minus infinity is the score of a capture that was refused."""
    if not len(scores):
        raise CdplabError(f"There are no scores of {of}, so no rate can be measured.")
    if count := np.isnan(scores).sum():
        raise CdplabError(f"{count} of the {len(scores)} scores of {of} are not numbers (NaN).")


def error_curve(originals: Floats, fakes: Floats) -> Curve:
    check_scores(originals, "originals")
    check_scores(fakes, "fakes")
    thresholds = np.union1d(originals, fakes)
    missed, rejected = (np.sort(scores).searchsorted(thresholds) for scores in (originals, fakes))
    return Curve(np.append(missed / len(originals), 1), np.append(1 - rejected / len(fakes), 0))
