"""How many independent codes it takes to show that a rate is within its target."""

import itertools
import math
from typing import NamedTuple

from scipy.special import bdtr, bdtrin

POWER = 0.8


class SamplingPlan(NamedTuple):
    """The target is shown to be met if at most `errors` of this many `codes` go wrong."""

    codes: int
    errors: int


def sampling_plan(target: float, expected: float, risk: float) -> SamplingPlan:
    """The fewest codes for an exact binomial test.

    A rate at the target passes with a chance of at most `risk`, and the `expected` one with at
    least `POWER`.
    """
    if not 0 <= expected < target:
        raise ValueError("only a rate under the target can be shown to be so")
    for errors in itertools.count():
        codes = max(math.ceil(bdtrin(errors, risk, target)), errors + 1)
        if bdtr(errors, codes, expected) >= POWER:
            break
    return SamplingPlan(codes, errors)
