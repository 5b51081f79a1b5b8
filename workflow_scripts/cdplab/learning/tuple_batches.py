"""Batches of whole tuples, augmented so that every scan of a tuple is treated alike."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from cdplab.images import Patterns, Pixels, Tuples
from cdplab.learning.patches import cut, network_input, random_corners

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
        sources, count = [*self.tuples.originals, *self.tuples.fakes], len(indices)
        corners = random_corners(sources[0].symbols, self.side, count, generator)
        turns = generator.integers(4 if self.turn else 1, size=count)
        places = np.column_stack([indices, corners, turns])
        templates = cut(self.tuples.templates, places, self.side, 1)
        crops = [cut(scans.pixels, places, self.side, scans.px_per_symbol) for scans in sources]
        batch = torch.stack([two_channels(templates, crop, self.device) for crop in crops])

        if self.turn:
            mirrored = torch.from_numpy(generator.random(count) < 0.5).to(self.device)
            batch[:, mirrored] = batch[:, mirrored].flip(-1)
        if self.gamma:
            gamma = torch.from_numpy(generator.uniform(*GAMMA_RANGE, (count, 1, 1))).to(batch)
            batch[:, :, 1] = ((batch[:, :, 1] + 1) / 2) ** gamma * 2 - 1
        return batch


def two_channels(templates: Patterns, pixels: Pixels, device: torch.device) -> Tensor:
    """(codes, 2, px, px): the template, enlarged, and the probe, both from -1 (black) to 1."""
    probes = network_input(pixels, device)
    white = 1 - 2 * torch.from_numpy(templates).to(probes)[:, None]
    return torch.cat([F.interpolate(white, probes.shape[2:], mode="nearest-exact"), probes], dim=1)
