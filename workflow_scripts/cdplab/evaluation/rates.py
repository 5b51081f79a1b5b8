"""Error rates of a score. A probe is accepted if its score is at least the threshold."""

import math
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


def error_curve(originals: Floats, fakes: Floats) -> Curve:
    thresholds = np.append(np.union1d(originals, fakes), np.inf)
    missed, rejected = (np.sort(scores).searchsorted(thresholds) for scores in (originals, fakes))
    return Curve(missed / len(originals), 1 - rejected / len(fakes))


def threshold_for_miss_rate(originals: Floats, miss_rate: float) -> float:
    """The highest of these scores that is expected to reject at most `miss_rate` of new ones.

    A new score falls below the k-th lowest of n with probability k / (n + 1).
    """
    rank = math.floor(round(miss_rate * (len(originals) + 1), 6))
    if rank < 1:
        raise CdplabError(f"{len(originals)} originals are too few for a miss rate of {miss_rate}.")
    return float(np.sort(originals)[min(rank, len(originals)) - 1])
