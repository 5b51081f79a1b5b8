"""Binarising the scan with a selectional auto-encoder, as Yadav et al. (2019) do."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field

from cdplab.attacks.base import NeuralAttack
from cdplab.config.training import Count, LearningRate, Width
from cdplab.deferred import F, learning, models, np, torch
from cdplab.errors import CdplabError

if TYPE_CHECKING:
    from cdplab.images import Arrays, Patterns, Pixels


class SAE(NeuralAttack):
    """The selectional auto-encoder (Calvo-Zaragoza and Gallego 2019)."""

    width: Width = 64
    """Filters in each layer; 64 is the published network."""
    patch_px: int = Field(default=128, ge=64, le=1024, multiple_of=32)
    """Side of a training patch."""
    patches: Literal["random", "grid", "grid_13_fold"] = "random"
    """Patches cut anywhere on the symbol grid; or side by side; or side by side from each scan
    and from the quarters of its three rotations (Yadav et al. 2019)."""
    loss: Literal["cross_entropy", "f_measure"] = "cross_entropy"
    """The loss over pixels."""
    initial_weights: Path | None = None
    """A model file of an SAE of this width to start from."""
    learning_rate: LearningRate = 1e-2
    batch_size: Count = 8

    def fit(self, templates: Patterns, scans: Pixels, *, validation: Arrays | None = None) -> Self:
        network, k = self._network(self._start()), self.px_per_symbol
        side, places = min(max(self.patch_px // k, 1), *templates.shape[1:]), None
        if self.patches != "random":
            places = learning.grid_places(templates, side, self.patches == "grid_13_fold")

        def loss(batch: learning.Patch, _: np.random.Generator) -> torch.Tensor:
            logits, ink = network(batch[0]).float(), F.interpolate(batch[1], scale_factor=k)
            if self.loss == "cross_entropy":
                return F.binary_cross_entropy_with_logits(logits, ink)
            selected = logits.sigmoid()
            return 1 - 2 * (selected * ink).sum() / (selected.sum() + ink.sum())

        task = learning.patch_task(
            (templates, scans), validation, side, network, loss, places, self.augment
        )
        self.learnt = learning.train(network, task, self, self.runtime)
        return self

    def estimate(self, scans: Pixels) -> Patterns:
        network, k = self._network(self.learnt), self.px_per_symbol

        def majority_vote(pixels: torch.Tensor) -> torch.Tensor:
            return F.avg_pool2d((network(pixels) > 0).to(torch.float32), k) > 0.5

        return learning.decide_symbols(majority_vote, scans, k, self.device, self.precision)

    def sample_side(self, symbols: int, px_per_symbol: int) -> tuple[str, int]:
        return "patch_px", min(self.patch_px, symbols * px_per_symbol)

    def _network(self, weights: models.Model | None) -> torch.nn.Module:
        return learning.build(
            lambda: learning.SelectionalAutoEncoder(self.width), self.runtime, weights
        )

    def _start(self) -> models.Model | None:
        start = models.read_model(self.initial_weights) if self.initial_weights else None
        if start and getattr(start.arrays.get("head.weight"), "shape", 0) != (1, self.width, 5, 5):
            raise CdplabError(f"{self.initial_weights} doesn't hold an SAE of width {self.width}.")
        return start
