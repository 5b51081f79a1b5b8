"""Square patches of scans with the matching patches of their templates."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cdplab.images import Pairs
from cdplab.learning.loop import Task
from cdplab.learning.symmetries import Symmetries
from cdplab.learning.tensors import network_input, to_device

# Each row: code, top symbol, left symbol, quarter turns.
Places = NDArray[np.int64]
# Scans (patches, 1, px, px) from -1 to 1, and templates (patches, 1, side, side).
Patch = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Patches:
    """Patches of `side` symbols, at fixed places or, with none given, anywhere."""

    pairs: Pairs
    side: int
    device: torch.device
    places: Places | None = None
    symmetries: Symmetries | None = None

    def __len__(self) -> int:
        if self.places is not None:
            return len(self.places)
        return len(self.pairs) * math.prod(
            math.ceil(n / self.side) for n in self.pairs.scans.symbols
        )

    def batch(self, indices: NDArray[np.int64], generator: np.random.Generator) -> Patch:
        if self.places is None:
            corners = random_corners(self.pairs.scans.symbols, self.side, len(indices), generator)
            places = np.column_stack([indices % len(self.pairs), corners, np.zeros_like(indices)])
        else:
            places = self.places[indices]
        pixels, templates = self._on_device
        k = self.pairs.scans.px_per_symbol
        pixels, ink = cut(pixels, places, self.side, k), cut(templates, places, self.side, 1)
        if self.symmetries:  # while they are bytes, and a quarter of the size
            self.symmetries.apply(pixels, ink, generator)
        return network_input(pixels), network_input(ink)

    @cached_property
    def _on_device(self) -> tuple[Tensor, Tensor]:
        stacks = self.pairs.scans.pixels, self.pairs.templates
        return to_device(stacks[0], self.device), to_device(stacks[1], self.device)


def patch_task(
    training: Pairs,
    validation: Pairs,
    side: int,
    device: torch.device,
    loss: Callable[[Patch, np.random.Generator], Tensor],
    places: Places | None = None,
    augment: bool = False,
) -> Task[Patch]:
    """Trains on patches of at most `side` symbols, and validates on all of `validation`."""
    side = min(side, *training.scans.symbols, *validation.scans.symbols)
    held_out = Patches(validation, side, device, grid_places(validation, side))
    symmetries = Symmetries.of(training) if augment else None
    return Task(Patches(training, side, device, places, symmetries), held_out, loss)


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


def cut(images: Tensor, places: Places, side: int, px_per_symbol: int) -> Tensor:
    """A copy of `side` symbols at each place, turned as the place says."""
    k, (codes, tops, lefts, turns) = px_per_symbol, to_device(places, images.device).T
    patches = images.unfold(1, side * k, k).unfold(2, side * k, k)[codes, tops, lefts]
    if places[:, 3].any():
        turns = turns[:, None, None]
        patches = torch.where((turns == 1) | (turns == 2), patches.flip(2), patches)
        patches = torch.where(turns >= 2, patches.flip(1), patches)
        patches = torch.where(turns % 2 == 1, patches.mT, patches)
    return patches
