"""Comparing the probe with the scan that a network predicts from the template.

After Pulfer et al. (2022) and Chaban et al. (2024).
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal, Self

from cdplab.authenticators.base import GOOD_ESTIMATES
from cdplab.authenticators.similarities import pearson
from cdplab.authenticators.symbol_grid import SymbolGridAuthenticator
from cdplab.deferred import F, filters, learning, models, np, torch

if TYPE_CHECKING:
    from torch import Tensor

    from cdplab.images import Arrays, Patterns, Pixels

# A fake is far off in a few symbols, and a rough original a little off in all of them.
RESIDUAL_POWER = 6
FOCUS_SYMBOLS = 0.5
TINY = 1e-9


class SyntheticReference(SymbolGridAuthenticator):
    """Compares the probe with the scan that a network predicts from the template."""

    swapped_tracks_below = GOOD_ESTIMATES

    comparison: Literal["adapted", "correlation"] = "adapted"
    """Fits the prediction to the probe's tone, position and focus, and weighs the symbols that
    stay furthest off; or simply correlates the two."""

    def fit(self, templates: Patterns, scans: Pixels, *, validation: Arrays | None = None) -> Self:
        k = self.px_per_symbol
        network = self._network(k, None)

        def loss(batch: learning.Patch, _: np.random.Generator) -> Tensor:
            pixels, ink = batch
            return F.mse_loss(network(2 * ink - 1), F.pixel_unshuffle(pixels, k))

        task = learning.patch_task((templates, scans), validation, self.crop_symbols, network, loss)
        self.learnt = learning.train(network, task, self, self.runtime)
        return self

    def scorer(self) -> learning.Scorer:
        self._check_fitted()
        k = math.isqrt(len(self.learnt.arrays["head.weight"]))
        network = self._network(k, self.learnt).requires_grad_(False)

        def compare(ink: Tensor, pixels: Tensor) -> Tensor:
            with learning.autocast(ink.device, self.precision):
                reference = F.pixel_shuffle(network(2 * ink - 1), k)
            reference, probes = reference[:, 0].double(), pixels[:, 0].double()
            likeness = pearson(reference, probes)
            if self.comparison == "correlation":
                return likeness
            centred = probes - probes.mean(dim=(1, 2), keepdim=True)
            # A negative of the code would fit as well as the code.
            residual = torch.where(
                likeness[:, None, None] > 0, _unexplained(centred, reference, k), centred
            )
            size = F.avg_pool2d(residual, k).pow(RESIDUAL_POWER).mean(dim=(1, 2))
            contrast = centred.var(dim=(1, 2)) ** (RESIDUAL_POWER / 2)
            return ((contrast + TINY**3) / (size + TINY**3)).log() / RESIDUAL_POWER

        return compare

    def _network(self, k: int, weights: models.Model | None) -> learning.GridNet:
        return learning.build(lambda: learning.GridNet(1, k**2, self.width), self.runtime, weights)


def _unexplained(probes: Tensor, reference: Tensor, px_per_symbol: int) -> Tensor:
    """What is left once the reference has taken on each probe's tone, position and focus."""
    terms = [
        *(reference**power for power in range(4)),
        *torch.gradient(reference, dim=(1, 2)),
        filters.blur(reference, FOCUS_SYMBOLS * px_per_symbol),
    ]
    basis, values = torch.stack(terms, dim=1).flatten(2), probes.flatten(1)[:, :, None]
    ridge = TINY * basis.shape[2] * torch.eye(len(terms)).to(basis)
    weights = torch.linalg.solve(basis @ basis.mT + ridge, basis @ values)
    return (values - basis.mT @ weights).view_as(probes)
