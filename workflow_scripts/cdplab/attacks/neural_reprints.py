"""Networks that choose the dots of a reprint, trained through the differentiable channel.

One network serves every code, so a fake costs one pass rather than an optimisation of its own.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from cdplab.attacks.base import Reprint
from cdplab.attacks.compact import Compact
from cdplab.config.training import Count, CropSide, LearningRate
from cdplab.deferred import learning, models, np, simulate, torch
from cdplab.method import NeuralMethod
from cdplab.seeds import Seed

if TYPE_CHECKING:
    from cdplab.authenticators.base import Authenticator
    from cdplab.channel.channel import Channel
    from cdplab.images import Arrays, Patterns, Pixels


class NeuralReprint(NeuralMethod, Reprint):
    """Chooses each dot of the reprint. The estimator has to be a `compact` one."""

    builds_on = Compact

    crop_symbols: CropSide = 16
    """Side of a training crop."""
    learning_rate: LearningRate = 1e-2
    epochs: Count = 5
    batch_size: Count = 8

    def estimate(self, scans: Pixels) -> Patterns:
        learnt = self.learnt
        cells = math.isqrt(len(learnt.arrays["correction.head.weight"]))
        network = learning.build(
            lambda: self._network(cells, learnt, "estimator."), self.runtime, learnt
        )
        k, device = self.px_per_symbol, self.device
        return learning.decide_symbols(lambda x: network(x) > 0, scans, k, device, self.precision)

    def _train(
        self,
        training: Arrays,
        validation: Arrays | None,
        estimator: Compact,
        channel: Channel,
        cost: Callable[[learning.Patch, torch.Tensor], torch.Tensor],
    ) -> Self:
        """Lowers the `cost` of a patch of the attacker's own codes and of its reprint's scan."""
        cells = max(1, round(channel.dots_per_symbol * channel.finer))
        network = learning.build(lambda: self._network(cells, estimator.learnt), self.runtime)
        learning.load_weights(network.estimator, estimator.learnt.arrays)
        device = self.device

        def loss(batch: learning.Patch, generator: np.random.Generator) -> torch.Tensor:
            chance = network(batch[0])[:, 0].sigmoid()
            draws = generator.random(chance.shape, np.float32)
            dots = chance > (learning.to_device(draws, device) if network.training else 0.5)
            # A printer has no grey: it prints the dots, and their gradient goes to their chances.
            ink = dots + chance - chance.detach()
            seeds = [Seed(int(root)) for root in generator.integers(2**62, size=len(ink))]
            with torch.autocast(device.type, enabled=False):
                reprint = simulate.render(ink, channel, cells, seeds, seeds, seeds)
            return cost(batch, reprint[:, None] * 2 - 1)

        task = learning.patch_task(training, validation, self.crop_symbols, network, loss)
        self.learnt = learning.train(network, task, self, self.runtime, tuned=True)
        return self

    def _network(self, cells: int, model: models.Model, prefix: str = "") -> learning.Reprinter:
        """`model` holds the estimator's weights, under names that start with `prefix`."""
        estimator = learning.SymbolNet.shaped_for(model.arrays, self.px_per_symbol, prefix)
        return learning.Reprinter(estimator, cells, self.width, sees_scan=not self.is_adaptive())


class Imitation(NeuralReprint):
    """Imitates the look of the very original that it scanned. Give it finer `fake_printers`."""

    def fit(
        self,
        templates: Patterns,
        scans: Pixels,
        *,
        estimator: Compact,
        channel: Channel,
        validation: Arrays | None = None,
    ) -> Self:
        # A patch is reprinted on bare paper, so its rim lacks the ink that lay around the original.
        rim = self.px_per_symbol

        def unlikeness(batch: learning.Patch, reprint: torch.Tensor) -> torch.Tensor:
            return (reprint - batch[0])[..., rim:-rim, rim:-rim].square().mean()

        return self._train((templates, scans), validation, estimator, channel, unlikeness)


class DetectorAware(NeuralReprint):
    """Optimises the reprint through the channel, against a copy of a detector.

    The attacker's own codes stand for draws from its posterior: given what the estimator believes
    of one, its template is such a draw. So training raises the score expected under the posterior,
    and a victim's code is then reprinted from that belief alone.
    """

    def fit(
        self,
        templates: Patterns,
        scans: Pixels,
        *,
        estimator: Compact,
        detector: Authenticator,
        verifier: Channel,
        validation: Arrays | None = None,
    ) -> Self:
        score = detector.scorer()

        def suspicion(batch: learning.Patch, reprint: torch.Tensor) -> torch.Tensor:
            return -score(batch[1], reprint).mean()

        return self._train((templates, scans), validation, estimator, verifier, suspicion)
