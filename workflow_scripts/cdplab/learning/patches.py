"""What networks train on: patches of scans and of their templates, mirrored and turned alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from cdplab.errors import CdplabError
from cdplab.images import Arrays, Fakes, Floats, Pairs, Patterns, Pixels, paired
from cdplab.learning.loop import Task, device_of
from cdplab.learning.tensors import network_input, to_device

SAMPLED_CODES = 64
SAMPLED_SYMBOLS = 48
# Symbols by which a turned patch may lie off the place that real ones have.
MOST_MISPLACED = 0.08


@dataclass(frozen=True)
class Symmetries:
    """Scans often lie a fixed part of a symbol off their templates, and a mirror reverses that.

    So a turned scan is moved back, and a turn is left out if no whole number of pixels does so.
    """

    offsets_px: tuple[float, float]
    """How far down and across the scans would have to move to lie on their templates."""
    px_per_symbol: int

    @classmethod
    def of(cls, pairs: Pairs) -> "Symmetries":
        sample = pairs[:SAMPLED_CODES].centre(min(SAMPLED_SYMBOLS, *pairs.scans.symbols))
        k, pixels = sample.scans.px_per_symbol, sample.scans.pixels
        white = np.float32(sample.templates.mean()) - sample.templates
        return cls((_offset_down(pixels, white, k), _offset_down(pixels.mT, white.mT, k)), k)

    def apply(self, pixels: Tensor, ink: Tensor, generator: np.random.Generator) -> None:
        """Turns patches (patches, rows, columns) in place, each in its own random way."""
        down, across = self.offsets_px
        turns: list[tuple[Callable[[Tensor], Tensor], tuple[float, float]]] = [
            (lambda x: x.flip(1), (-2 * down, 0.0)),
            (lambda x: x.flip(2), (0.0, -2 * across)),
            (lambda x: x.mT, (across - down, down - across)),
        ]
        for turn, back in turns:
            whole = [round(length) for length in back]
            if np.abs(np.subtract(back, whole)).max() <= MOST_MISPLACED * self.px_per_symbol:
                chosen = to_device(np.flatnonzero(generator.random(len(ink)) < 0.5), ink.device)
                turned = turn(pixels[chosen])
                pixels[chosen] = turned.roll(whole, (1, 2)) if any(whole) else turned
                ink[chosen] = turn(ink[chosen])


def _offset_down(pixels: Pixels, white: Floats, k: int) -> float:
    # A symbol's colour is the same all across it, so its columns can be summed first.
    strips = pixels.reshape(*pixels.shape[:2], -1, k).sum(axis=3, dtype=np.float32)
    white, lags = white.repeat(k, axis=1), np.arange(-k, k + 1)
    match = np.array([(np.roll(strips, lag, 1) * white).mean() for lag in lags])
    near_peak = np.maximum(match - match.max() / 2, 0)
    return float(lags @ near_peak / near_peak.sum()) if near_peak.any() else 0.0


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
    training: Arrays,
    validation: Arrays | None,
    side: int,
    network: nn.Module,
    loss: Callable[[Patch, np.random.Generator], Tensor],
    places: Places | None = None,
    augment: bool = False,
) -> Task[Patch]:
    """Trains on patches of at most `side` symbols, and validates on all of `validation`."""
    assert validation is not None  # a method that asks for it is always given it
    taught, checked, device = paired(*training), paired(*validation), device_of(network)
    side = min(side, *taught.scans.symbols, *checked.scans.symbols)
    held_out = Patches(checked, side, device, grid_places(checked.templates, side))
    symmetries = Symmetries.of(taught) if augment else None
    return Task(Patches(taught, side, device, places, symmetries), held_out, loss)


def grid_places(templates: Patterns, side: int, thirteen_fold: bool = False) -> Places:
    """Patches side by side. The 13-fold set adds those of the quarters of three rotations."""
    codes, rows, columns = templates.shape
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
            for code in range(codes)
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


GAMMA_RANGE = (0.4, 1.3)


@dataclass(frozen=True)
class TupleBatches:
    """Crops of `side` symbols from a template, its originals and its fakes, all treated alike.

    A batch is (sources, tuples, 2, px, px), originals first. The originals of several printers
    follow one another in `scans`.
    """

    templates: Patterns
    scans: Pixels
    fakes: Fakes
    side: int
    device: torch.device
    turn: bool = False
    """Applies one of the square's eight flips and rotations to each tuple."""
    gamma: bool = False

    def __post_init__(self) -> None:
        shapes = {templates.shape for templates, _ in self.fakes}
        if len(self.templates) % len(self) or shapes != {(len(self), *self.templates.shape[1:])}:
            raise CdplabError(
                "This network learns from tuples: give each code a fake of each kind."
            )

    def __len__(self) -> int:
        return len(self.fakes[0][0])

    def batch(self, indices: NDArray[np.int64], generator: np.random.Generator) -> Tensor:
        like, count = paired(self.templates, self.scans).scans, len(indices)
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
        sources = [(self.templates, self.scans), *self.fakes]
        stacks = {id(stack): stack for source in sources for stack in source}
        moved = {key: to_device(stack, self.device) for key, stack in stacks.items()}
        (templates, scans), *fakes = [(moved[id(ink)], moved[id(seen)]) for ink, seen in sources]
        return [*zip(templates.split(len(self)), scans.split(len(self)), strict=True), *fakes]


def two_channels(ink: Tensor, probes: Tensor) -> Tensor:
    """(codes, 2, px, px): the template, enlarged, and the probe, both from -1 (black) to 1."""
    white = F.interpolate(1 - 2 * ink, probes.shape[2:], mode="nearest-exact")
    return torch.cat([white, probes], dim=1)
