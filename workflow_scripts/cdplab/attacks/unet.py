"""Estimating the template with a U-Net, as Chaban et al. (2021) do."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field

from cdplab.attacks.base import NeuralAttack
from cdplab.config.training import Count, LearningRate, Width
from cdplab.deferred import F, learning, np, torch

if TYPE_CHECKING:
    from cdplab.images import Arrays, Patterns, Pixels


class UNet(NeuralAttack):
    """The U-Net of Chaban et al. (2021), by default with their recipe."""

    width: Width = 64
    """Filters of the first level; 64 is the published network."""
    patch_px: int = Field(default=256, ge=32, le=1024, multiple_of=16)
    """Side of a training patch."""
    optimiser: Literal["adamw", "adam", "sgd"] = "adam"
    learning_rate: LearningRate = 1e-4
    schedule: Literal["one_cycle", "constant"] = "constant"
    batch_size: Count = 8

    def fit(self, templates: Patterns, scans: Pixels, *, validation: Arrays | None = None) -> Self:
        network = learning.build(lambda: learning.PixelUNet(self.width), self.runtime)
        k = self.px_per_symbol

        def loss(batch: learning.Patch, _: np.random.Generator) -> torch.Tensor:
            pixels, ink = batch
            return F.mse_loss(network(pixels), F.interpolate(ink, scale_factor=k))

        side = max(self.patch_px // k, 1)
        task = learning.patch_task(
            (templates, scans), validation, side, network, loss, augment=self.augment
        )
        self.learnt = learning.train(network, task, self, self.runtime)
        return self

    def estimate(self, scans: Pixels) -> Patterns:
        network = learning.build(lambda: learning.PixelUNet(self.width), self.runtime, self.learnt)
        k, device = self.px_per_symbol, self.device
        return learning.decide_symbols(
            lambda pixels: F.avg_pool2d(network(pixels), k) > 0.5, scans, k, device, self.precision
        )

    def sample_side(self, symbols: int, px_per_symbol: int) -> tuple[str, int]:
        return "patch_px", min(self.patch_px, symbols * px_per_symbol)
