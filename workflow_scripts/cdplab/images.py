"""Templates and registered scans in memory.

A template is boolean, True for ink. A scan is uint8 or uint16, black at 0. Both come in stacks
of shape (codes, rows, columns).
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdplab.errors import CdplabError

Patterns = NDArray[np.bool_]
Pixels = NDArray[np.unsignedinteger[Any]]
Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Scans:
    """Scans aligned with their templates: each symbol is a square of `px_per_symbol` pixels."""

    pixels: Pixels
    px_per_symbol: int
    dots_per_symbol: int = 1

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, codes: slice) -> "Scans":
        return replace(self, pixels=self.pixels[codes])

    @property
    def symbols(self) -> tuple[int, int]:
        _, rows, columns = self.pixels.shape
        return rows // self.px_per_symbol, columns // self.px_per_symbol

    def centre(self, symbols: int, tiles: int = 1) -> "Scans":
        return replace(self, pixels=centre(self.pixels, symbols, self.px_per_symbol, tiles))


@dataclass(frozen=True)
class Pairs:
    """Templates, and one scan of each."""

    templates: Patterns
    scans: Scans
    enrolled: Scans | None = None
    """The factory's scan of each genuine item, for an authenticator that compares with it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "templates", as_patterns(self.templates))

    def __len__(self) -> int:
        return len(self.templates)

    def __getitem__(self, codes: slice) -> "Pairs":
        enrolled = None if self.enrolled is None else self.enrolled[codes]
        return Pairs(self.templates[codes], self.scans[codes], enrolled)

    def centre(self, symbols: int, tiles: int = 1) -> "Pairs":
        enrolled = None if self.enrolled is None else self.enrolled.centre(symbols, tiles)
        templates = centre(self.templates, symbols, tiles=tiles)
        return Pairs(templates, self.scans.centre(symbols, tiles), enrolled)


@dataclass(frozen=True)
class Tuples:
    """Templates, with one scan of each from every source of originals and of fakes."""

    templates: Patterns
    originals: list[Scans]
    fakes: list[Scans]
    estimates: list[Patterns] = field(default_factory=list)
    """Forgers' estimates of the templates. Checked against these, the originals are fakes."""

    @property
    def authentic(self) -> list[Pairs]:
        return [Pairs(self.templates, scans) for scans in self.originals]

    @property
    def forged(self) -> list[Pairs]:
        """Each source of fakes, with the templates that it is checked against."""
        swapped = [Pairs(estimates, self.originals[0]) for estimates in self.estimates]
        return [Pairs(self.templates, scans) for scans in self.fakes] + swapped

    def __post_init__(self) -> None:
        object.__setattr__(self, "templates", as_patterns(self.templates))

    @property
    def genuine(self) -> Pairs:
        """The first source of originals: the only one, for a model that sees no fakes."""
        return Pairs(self.templates, self.originals[0])


def as_patterns(templates: NDArray[Any]) -> Patterns:
    """From booleans, from 1 for ink, or from pixels as files hold them, with ink black."""
    if templates.dtype == np.bool_:
        return templates
    for ink, paper in ((1, 0), (0, 255), (0, 65535)):
        if np.isin(templates, (ink, paper)).all():
            return np.equal(templates, ink)
    raise CdplabError(
        "Templates are True or 1 for ink, or else 0 for ink and 255 or 65535 for paper. These have "
        f"{len(np.unique(templates))} values, from {templates.min():g} to {templates.max():g}."
    )


def grey(pixels: Pixels) -> NDArray[np.float32]:
    """Pixels of either bit depth as 0 (black) to 1 (white)."""
    return np.divide(pixels, np.iinfo(pixels.dtype).max, dtype=np.float32)


def enlarge(images: NDArray[Any], factor: int) -> NDArray[Any]:
    """Each pixel repeated over a square of `factor` pixels."""
    return images.repeat(factor, axis=-1).repeat(factor, axis=-2)


def cell_means(images: NDArray[Any], side: int) -> NDArray[np.float32]:
    """The mean of each square of `side` pixels."""
    *stack, rows, columns = images.shape
    # Two passes: numpy is slow to reduce over two separated axes at once.
    bands = images.reshape(*stack, rows // side, side, columns).sum(axis=-2, dtype=np.float32)
    return bands.reshape(*stack, rows // side, columns // side, side).sum(axis=-1) / side**2


def centre(
    images: NDArray[Any], symbols: int, px_per_symbol: int = 1, tiles: int = 1
) -> NDArray[Any]:
    """The central square of `symbols` a side, cut along the symbol grid.

    With `tiles`, up to so many such squares across and down. Each code's then follow one another.
    """
    side = symbols * px_per_symbol

    def starts(length: int) -> range:
        span = min(tiles, length // side) * side
        first = (length - span) // px_per_symbol // 2 * px_per_symbol
        return range(first, first + span, side)

    tops, lefts = map(starts, images.shape[-2:])
    squares = [images[..., top : top + side, left : left + side] for top in tops for left in lefts]
    return squares[0] if len(squares) == 1 else np.stack(squares, axis=1).reshape(-1, side, side)
