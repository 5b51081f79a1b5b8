"""The compact estimator: one logit for each symbol, from a network on the symbol grid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from cdplab.attacks.base import NeuralAttack
from cdplab.config.training import Count, CropSide, LearningRate
from cdplab.deferred import F, learning, np, torch

if TYPE_CHECKING:
    from cdplab.images import Arrays, Patterns, Pixels


class Compact(NeuralAttack):
    """A small network that works on the symbol grid rather than on pixels."""

    crop_symbols: CropSide = 24
    """Side of a training crop."""
    conditioned: bool = True
    """Lets what it sees of the whole scan, such as its position and ink, adjust each reading."""
    learning_rate: LearningRate = 1e-2
    steps_per_epoch: Count | None = 200
    augment: bool = True

    def fit(
        self,
        templates: Patterns,
        scans: Pixels,
        *,
        validation: Arrays | None = None,
        start: Compact | None = None,
    ) -> Self:
        """Trains from fresh weights, or on from those of `start`."""
        network = learning.build(
            lambda: learning.SymbolNet(self.px_per_symbol, self.width, self.conditioned),
            self.runtime,
            start.learnt if start else None,
        )

        def loss(batch: learning.Patch, _: np.random.Generator) -> torch.Tensor:
            pixels, ink = batch
            return F.binary_cross_entropy_with_logits(network(pixels), ink)

        task = learning.patch_task(
            (templates, scans), validation, self.crop_symbols, network, loss, augment=self.augment
        )
        self.learnt = learning.train(network, task, self, self.runtime)
        return self

    def estimate(self, scans: Pixels) -> Patterns:
        k, learnt = self.px_per_symbol, self.learnt
        network = learning.build(
            lambda: learning.SymbolNet.shaped_for(learnt.arrays, k), self.runtime, learnt
        )
        return learning.decide_symbols(
            lambda x: network(x) > 0, scans, k, self.device, self.precision
        )
