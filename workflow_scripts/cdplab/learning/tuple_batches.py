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

        def crop(images: Tensor, px_per_symbol: int) -> Tensor:
            return network_input(cut(images, places, self.side, px_per_symbol))

        k = like.px_per_symbol
        batch = torch.stack([two_channels(crop(t, 1), crop(s, k)) for t, s in self._on_device])

        if self.turn:
            mirrored = to_device(generator.random((count, 1, 1, 1)) < 0.5, self.device)
            batch = torch.where(mirrored, batch.flip(-1), batch)
        if self.gamma:
            gamma = to_device(generator.uniform(*GAMMA_RANGE, (count, 1, 1)), self.device).float()
            batch[:, :, 1] = ((batch[:, :, 1] + 1) / 2) ** gamma * 2 - 1
        return batch

    @cached_property
    def _on_device(self) -> list[tuple[Tensor, Tensor]]:
        """The templates and scans of each source. Those that sources share are moved once."""
        pairs = self.tuples.authentic + self.tuples.forged
        sources = [(each.templates, each.scans.pixels) for each in pairs]
        stacks = {id(stack): stack for source in sources for stack in source}
        moved = {key: to_device(stack, self.device) for key, stack in stacks.items()}
        return [(moved[id(templates)], moved[id(pixels)]) for templates, pixels in sources]


def two_channels(ink: Tensor, probes: Tensor) -> Tensor:
    """(codes, 2, px, px): the template, enlarged, and the probe, both from -1 (black) to 1."""
    white = F.interpolate(1 - 2 * ink, probes.shape[2:], mode="nearest-exact")
    return torch.cat([white, probes], dim=1)
