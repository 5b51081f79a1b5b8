"""Symbol-by-symbol maximum likelihood, the best decoder of a memoryless channel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from cdplab.attacks.base import Attack
from cdplab.deferred import memoryless, models

if TYPE_CHECKING:
    from cdplab.images import Patterns, Pixels


class MaximumLikelihood(Attack):
    """Reads each symbol as the colour under which its mean grey is the more likely."""

    def fit(self, templates: Patterns, scans: Pixels) -> Self:
        table = memoryless.learn_probabilities([(templates, scans)])
        self.learnt = models.Model({"probabilities": table})
        return self

    def estimate(self, scans: Pixels) -> Patterns:
        is_ink = memoryless.read_as_ink(self.learnt.arrays["probabilities"]) > 0.5
        return is_ink[memoryless.symbol_levels(scans, self.px_per_symbol)]
