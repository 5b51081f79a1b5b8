"""Batches of whole tuples, augmented so that every scan of a tuple is treated alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from cdplab.images import Tuples
from cdplab.learning.patches import cut, random_corners
from cdplab.learning.tensors import network_input, to_device

GAMMA_RANGE = (0.4, 1.3)


@dataclass(frozen=True)
class TupleBatches:
    """Crops of `side` symbols. A batch is (sources, tuples, 2, px, px), originals first."""

    tuples: Tuples
    side: int
    device: torch.device
    turn: bool = False
    """Applies one of the square's eight flips and rotations to each tuple."""
    gamma: bool = False

    def __len__(self) -> int:
        return len(self.tuples.templates)

    def batch(self, indices: NDArray[np.int64], generator: np.random.Generator) -> Tensor:
        like, count = self.tuples.originals[0], len(indices)
        corners = random_corners(like.symbols, self.side, count, generator)
        turns = generator.integers(4 if self.turn else 1, size=count)
        places = np.column_stack([indices, corners, turns])
        templates, *sources = self._on_device
        ink = network_input(cut(templates, places, self.side, 1))
        crops = (cut(pixels, places, self.side, like.px_per_symbol) for pixels in sources)
        batch = torch.stack([two_channels(ink, network_input(crop)) for crop in crops])

        if self.turn:
            mirrored = to_device(generator.random((count, 1, 1, 1)) < 0.5, self.device)
            batch = torch.where(mirrored, batch.flip(-1), batch)
        if self.gamma:
            gamma = to_device(generator.uniform(*GAMMA_RANGE, (count, 1, 1)), self.device).float()
            batch[:, :, 1] = ((batch[:, :, 1] + 1) / 2) ** gamma * 2 - 1
        return batch

    @cached_property
    def _on_device(self) -> list[Tensor]:
        sources = [scans.pixels for scans in (*self.tuples.originals, *self.tuples.fakes)]
        return [to_device(stack, self.device) for stack in (self.tuples.templates, *sources)]


def two_channels(ink: Tensor, probes: Tensor) -> Tensor:
    """(codes, 2, px, px): the template, enlarged, and the probe, both from -1 (black) to 1."""
    white = F.interpolate(1 - 2 * ink, probes.shape[2:], mode="nearest-exact")
    return torch.cat([white, probes], dim=1)
