"""What the mismatch detector and the synthetic reference share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cdplab.authenticators.base import Authenticator
from cdplab.config.training import Count, CropSide, LearningRate
from cdplab.deferred import learning
from cdplab.method import NeuralMethod

if TYPE_CHECKING:
    from cdplab.images import Floats, Patterns, Pixels


class SymbolGridAuthenticator(NeuralMethod, Authenticator):
    """A small network on the symbol grid, whose `scorer` gives its scores."""

    crop_symbols: CropSide = 24
    """Side of a training crop."""
    learning_rate: LearningRate = 1e-2
    epochs: Count = 6
    steps_per_epoch: Count | None = 250

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        return learning.for_each_code(self.scorer(), self.device, templates, scans)
