"""Templates and registered scans in memory.

A template is boolean, True for ink. A scan is uint8 or uint16, black at 0. Both come in stacks
of shape (codes, rows, columns).
"""

from dataclasses import dataclass, replace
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

    def centre(self, symbols: int) -> "Scans":
        return replace(self, pixels=centre(self.pixels, symbols, self.px_per_symbol))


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

    def centre(self, symbols: int) -> "Pairs":
        enrolled = None if self.enrolled is None else self.enrolled.centre(symbols)
        return Pairs(centre(self.templates, symbols), self.scans.centre(symbols), enrolled)


@dataclass(frozen=True)
class Tuples:
    """Templates, with one scan of each from every source of originals and of fakes."""

    templates: Patterns
    originals: list[Scans]
    fakes: list[Scans]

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


def centre(images: NDArray[Any], symbols: int, px_per_symbol: int = 1) -> NDArray[Any]:
    """The central square of `symbols` a side, cut along the symbol grid."""
    top, left = ((n // px_per_symbol - symbols) // 2 * px_per_symbol for n in images.shape[-2:])
    side = symbols * px_per_symbol
    return images[..., top : top + side, left : left + side]
