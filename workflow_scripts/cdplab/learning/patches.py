"""Square patches of scans with the matching patches of their templates."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cdplab.images import Pairs, Pixels, grey

# Each row: code, top symbol, left symbol, quarter turns.
Places = NDArray[np.int64]


@dataclass(frozen=True)
class Patches:
    """Patches of `side` symbols, at fixed places or, with none given, anywhere.

    A batch is scans (patches, 1, px, px) from -1 to 1, and templates (patches, 1, side, side).
    """

    pairs: Pairs
    side: int
    device: torch.device
    places: Places | None = None

    def __len__(self) -> int:
        if self.places is not None:
            return len(self.places)
        return len(self.pairs) * math.prod(
            math.ceil(n / self.side) for n in self.pairs.scans.symbols
        )

    def batch(
        self, indices: NDArray[np.int64], generator: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        if self.places is None:
            # No turns: printers and scanners treat their two axes differently.
            corners = random_corners(self.pairs.scans.symbols, self.side, len(indices), generator)
            places = np.column_stack([indices % len(self.pairs), corners, np.zeros_like(indices)])
        else:
            places = self.places[indices]
        scans = cut(self.pairs.scans.pixels, places, self.side, self.pairs.scans.px_per_symbol)
        templates = torch.from_numpy(cut(self.pairs.templates, places, self.side, 1))
        return network_input(scans, self.device), templates.to(self.device, torch.float32)[:, None]


def grid_places(pairs: Pairs, side: int, thirteen_fold: bool = False) -> Places:
    """Patches side by side. The 13-fold set adds those of the quarters of three rotations."""
    rows, columns = pairs.scans.symbols
    regions = [(0, 0, rows, columns, 0)]
    if thirteen_fold:
        height, width = max(rows // 2, side), max(columns // 2, side)
        regions += [
            (top, left, height, width, turns)
            for turns in (1, 2, 3)
            for top in (0, rows - height)
            for left in (0, columns - width)
        ]
    return np.array(
        [
            (code, top + down, left + across, turns)
            for code in range(len(pairs))
            for top, left, height, width, turns in regions
            for down in tile_starts(height, side)
            for across in tile_starts(width, side)
        ]
    )


def tile_starts(length: int, side: int) -> list[int]:
    """Starts of the fewest tiles that cover `length`, overlapping evenly where they must."""
    return np.linspace(0, length - side, math.ceil(length / side)).round().astype(int).tolist()


def random_corners(
    symbols: tuple[int, int], side: int, count: int, generator: np.random.Generator
) -> NDArray[np.int64]:
    return generator.integers(np.subtract(symbols, side), size=(count, 2), endpoint=True)


def cut(images: NDArray[Any], places: Places, side: int, px_per_symbol: int) -> NDArray[Any]:
    """The patch of `side` symbols at each place, turned as the place says."""
    k = px_per_symbol
    return np.stack(
        [
            np.rot90(images[code, top * k : (top + side) * k, left * k : (left + side) * k], turns)
            for code, top, left, turns in places
        ]
    )


def network_input(pixels: Pixels, device: torch.device) -> Tensor:
    """(codes, 1, rows, columns), from -1 for black to 1 for white."""
    return torch.from_numpy(grey(pixels)).to(device)[:, None] * 2 - 1
