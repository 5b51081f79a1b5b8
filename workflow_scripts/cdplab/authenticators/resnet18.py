"""The supervised authenticator of Pulfer et al. (2022)."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field

from cdplab.authenticators.base import Authenticator
from cdplab.config.training import Count, CropSide, Width
from cdplab.deferred import F, learning, models, np, torch
from cdplab.method import NeuralMethod

if TYPE_CHECKING:
    from cdplab.images import Fakes, Floats, Patterns, Pixels


class ResNet18(NeuralMethod, Authenticator):
    """ResNet18 on the template and the probe as two channels (Pulfer et al. 2022)."""

    stem_stride = 2

    width: Width = 64
    """Channels of the first stage; 64 is the published network."""
    crop_symbols: CropSide | None = 32
    """Side of a training crop; `null` trains on whole codes. Larger probes are scored in tiles."""
    augment_gamma: bool = True
    """Adds a random gamma of 0.4 to 1.3 to the flips and rotations of each tuple."""
    scoring: Literal["logit", "probability"] = Field(default="logit", alias="score")
    """The scale of the score. Probabilities crowd together near 0 and 1."""
    batch_size: Count = 8
    """Tuples in a batch: a template with all its originals and fakes."""
    steps_per_epoch: Count | None = 50

    def fit(
        self,
        templates: Patterns,
        scans: Pixels,
        fakes: Fakes,
        validation: tuple[Patterns, Pixels, Fakes] | None = None,
    ) -> Self:
        assert validation is not None
        network, side = self._network(None), self._side(*templates.shape[1:])
        device = self.device

        def loss(batch: torch.Tensor, _: np.random.Generator) -> torch.Tensor:
            # Both classes go through together, or batch norm could tell them apart by their batch.
            logits = network(batch.flatten(0, 1)).float().view(batch.shape[:2])
            return balanced_loss(logits[: -len(fakes)], logits[-len(fakes) :])

        task = learning.Task(
            learning.TupleBatches(templates, scans, fakes, side, device, True, self.augment_gamma),
            learning.TupleBatches(*validation, side, device),
            loss,
        )
        self.learnt = learning.train(network, task, self, self.runtime)
        return self

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        return self._scores_and_features(templates, scans)[0]

    def score_with_features(
        self, templates: Patterns, scans: Pixels, enrolled: Pixels | None = None
    ) -> tuple[Floats, Floats]:
        return self._scores_and_features(templates, scans)

    def scorer(self) -> learning.Scorer:
        self._check_fitted()
        network = self._network(self.learnt).requires_grad_(False)
        return lambda ink, pixels: self._logit_and_features(network, ink, pixels)[:, 0]

    def sample_side(self, symbols: int, px_per_symbol: int) -> tuple[str, int]:
        return "crop_symbols", self._side(symbols, symbols) * px_per_symbol

    def _scores_and_features(self, templates: Patterns, scans: Pixels) -> tuple[Floats, Floats]:
        apply = partial(self._logit_and_features, self._network(self.learnt))
        outputs = learning.for_each_code(apply, self.device, templates, scans)
        scores = torch.from_numpy(outputs[:, 0]).double()
        return (scores if self.scoring == "logit" else scores.sigmoid()).numpy(), outputs[:, 1:]

    def _logit_and_features(
        self, network: learning.ResidualClassifier, ink: torch.Tensor, pixels: torch.Tensor
    ) -> torch.Tensor:
        """(codes, 1 + features): their means over tiles of the size that it was trained on."""
        rows, columns = ink.shape[2:]
        side, k = self._side(rows, columns), pixels.shape[-1] // columns
        pairs = learning.two_channels(ink, pixels)
        tiles = [
            pairs[:, :, top * k : (top + side) * k, left * k : (left + side) * k]
            for top in learning.tile_starts(rows, side)
            for left in learning.tile_starts(columns, side)
        ]
        with learning.autocast(ink.device, self.precision):
            pooled = network.backbone(torch.cat(tiles)).float()
        # The head stays in float32: bfloat16 logits would tie.
        outputs = torch.cat([network.head(pooled), pooled], dim=1)
        return outputs.view(len(tiles), len(ink), -1).mean(dim=0)

    def _network(self, weights: models.Model | None) -> learning.ResidualClassifier:
        return learning.build(
            lambda: learning.ResidualClassifier(self.width), self.runtime, weights
        )

    def _side(self, rows: int, columns: int) -> int:
        return min(self.crop_symbols or rows, rows, columns)


def balanced_loss(original_logits: torch.Tensor, fake_logits: torch.Tensor) -> torch.Tensor:
    """The mean cross-entropy of originals plus that of fakes, however many there are of each."""
    return F.softplus(-original_logits).mean() + F.softplus(fake_logits).mean()
