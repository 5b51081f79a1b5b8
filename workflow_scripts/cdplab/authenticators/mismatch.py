"""The mismatch detector, which learns from originals alone.

A fake is a faithful print of a slightly wrong template. Flipping a few symbols of an original's
template makes just such a pair, so a network can learn to find them with no fake to see. Both
classes share their scans, which leaves it no shortcut through the printer's look.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Self

from cdplab.authenticators.symbol_grid import SymbolGridAuthenticator
from cdplab.config.spec import Fraction
from cdplab.deferred import F, learning, models, np, torch

if TYPE_CHECKING:
    from cdplab.images import Arrays, Floats, Patterns, Pixels

# No one symbol, such as one under a speck of dust, counts for more than this many nats.
STRONGEST_EVIDENCE = 10.0


class Mismatch(SymbolGridAuthenticator):
    """Finds symbols that weren't printed from the template, having learnt from originals alone."""

    swapped_tracks_below = 0.35

    flip_rate: Fraction = 0.05
    """The share of a template's symbols that training flips."""
    expected_error_rate: Fraction = 0.02
    """The share of wrong symbols that the score expects of a fake."""

    def fit(
        self,
        templates: Patterns,
        scans: Pixels,
        *,
        validation: Arrays | None = None,
        start: Mismatch | None = None,
    ) -> Self:
        """Trains from fresh weights, or on from those of `start`."""
        network = self._network(self.px_per_symbol, start.learnt if start else None)
        device = self.device
        if start is None:
            torch.nn.init.constant_(network.get_parameter("head.bias"), _logit(self.flip_rate))

        def loss(batch: learning.Patch, generator: np.random.Generator) -> torch.Tensor:
            pixels, ink = batch
            flips = generator.random(ink.shape) < self.flip_rate
            flipped = learning.to_device(flips, device).float()
            logits = network.logits((ink - flipped).abs(), pixels)
            return F.binary_cross_entropy_with_logits(logits, flipped)

        task = learning.patch_task((templates, scans), validation, self.crop_symbols, network, loss)
        self.learnt = learning.train(network, task, self, self.runtime, tuned=start is not None)
        return self

    def scorer(self) -> learning.Scorer:
        """The mean log-likelihood ratio of original to fake, in nats for each symbol."""
        evidence, rate = self._evidence(), self.expected_error_rate
        return lambda ink, pixels: -torch.log1p(rate * evidence(ink, pixels).expm1()).mean((1, 2))

    def suspect_map(self, templates: Patterns, scans: Pixels) -> Floats:
        evidence, prior = self._evidence(), _logit(self.expected_error_rate)
        return learning.for_each_code(
            lambda *probes: (evidence(*probes) + prior).sigmoid(), self.device, templates, scans
        )

    def _evidence(self) -> learning.Scorer:
        """Each symbol's log-likelihood ratio of wrong to right: its logit, less the prior."""
        self._check_fitted()
        k = math.isqrt(self.learnt.arrays["stem.0.weight"].shape[1] - 1)
        network = self._network(k, self.learnt).requires_grad_(False)

        def evidence(ink: torch.Tensor, pixels: torch.Tensor) -> torch.Tensor:
            with learning.autocast(ink.device, self.precision):
                logits = network.logits(ink, pixels)[:, 0]
            return (logits - _logit(self.flip_rate)).clamp(max=STRONGEST_EVIDENCE)

        return evidence

    def _network(self, k: int, weights: models.Model | None) -> learning.MismatchNet:
        return learning.build(lambda: learning.MismatchNet(k, self.width), self.runtime, weights)


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
