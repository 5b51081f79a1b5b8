"""Where the Neyman-Pearson test operates once its miss rate is fixed."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    """Higher scores are accepted, lower ones rejected, and equal ones left to chance."""
    log_p_fa: float
    """A natural logarithm, because the rate itself can underflow."""
    relative_error: float = math.nan
    """The standard error of P_fa over P_fa, if it was sampled."""
    reliable: bool = True
    """False where the method is used outside the conditions that make it accurate."""

    @property
    def p_fa_columns(self) -> dict[str, float]:
        return {"p_fa": math.exp(self.log_p_fa), "log10_p_fa": self.log_p_fa / math.log(10)}


def randomised_log_p_fa(
    threshold: float, log_rejected: float, log_accepted: float, miss_rate: float
) -> float:
    """Log P_fa of the test that misses exactly `miss_rate`, though scores are discrete.

    Rejecting all scores up to and including `threshold` rejects originals and accepts fakes at
    the given log rates. It rejects too many, so the surplus is accepted at the threshold, where
    a fake is exp(-threshold) times as likely as an original.
    """
    surplus = math.exp(log_rejected) - miss_rate
    log_surplus = math.log(surplus) if surplus > 0 else -math.inf
    # Guessing at random already achieves 1 - miss_rate.
    return min(float(np.logaddexp(log_accepted, log_surplus - threshold)), math.log1p(-miss_rate))
