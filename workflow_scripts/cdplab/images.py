"""Templates and registered scans in memory, and reading symbols off a scan.

A template is boolean, True for ink. A scan is uint8 or uint16, black at 0. Both come in stacks
of shape (codes, rows, columns).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdplab.deferred import cv2
from cdplab.errors import CdplabError

Patterns = NDArray[np.bool_]
Pixels = NDArray[np.unsignedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Arrays = tuple[Patterns, Pixels]
"""Templates, and a scan of each."""
Fakes = list[Arrays]
"""For each kind of fake, the templates that it is checked against, and its scans."""


@dataclass(frozen=True)
class Scans:
    """Scans aligned with their templates: each symbol is a square of `px_per_symbol` pixels."""

    pixels: Pixels
    px_per_symbol: int
    dots_per_symbol: int = 1

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, codes: slice | list[int]) -> "Scans":
        return replace(self, pixels=self.pixels[codes])

    @property
    def symbols(self) -> tuple[int, int]:
        _, rows, columns = self.pixels.shape
        return rows // self.px_per_symbol, columns // self.px_per_symbol

    def centre(self, symbols: int | Sequence[int], tiles: int = 1) -> "Scans":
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

    def __getitem__(self, codes: slice | list[int]) -> "Pairs":
        enrolled = None if self.enrolled is None else self.enrolled[codes]
        return Pairs(self.templates[codes], self.scans[codes], enrolled)

    @property
    def arrays(self) -> Arrays:
        """As methods take them."""
        return self.templates, self.scans.pixels

    def holding_back(self, count: int) -> tuple["Pairs", "Pairs"]:
        """All but the last `count`, and those: at least one, at most half. One alone is both."""
        count = min(max(count, 1), len(self) // 2)
        return (self[:-count], self[-count:]) if count else (self, self)

    def centre(self, symbols: int | Sequence[int], tiles: int = 1) -> "Pairs":
        enrolled = None if self.enrolled is None else self.enrolled.centre(symbols, tiles)
        templates = centre(self.templates, symbols, tiles=tiles)
        return Pairs(templates, self.scans.centre(symbols, tiles), enrolled)


def paired(templates: Any, scans: Any, *, like: Pairs | None = None) -> Pairs:
    """From whatever a user may give. They have to be at the resolution of `like`."""
    patterns, pixels = as_templates(templates), as_scans(scans).pixels
    if len(patterns) != len(pixels):
        raise CdplabError(f"There are {len(patterns)} templates, and {len(pixels)} scans.")
    (rows, columns), (height, width) = patterns.shape[1:], pixels.shape[1:]
    if (k := width // columns) < 1 or (height, width) != (rows * k, columns * k):
        raise CdplabError(
            f"Scans of {width} by {height} px aren't a whole multiple of templates of {columns} by "
            f"{rows} symbols. Templates come first, and scans have to be registered."
        )
    if like is not None and k != like.scans.px_per_symbol:
        raise CdplabError(
            f"The originals have {like.scans.px_per_symbol} px per symbol, and other scans {k}."
        )
    return Pairs(patterns, Scans(pixels, k))


def as_templates(codes: Any) -> Patterns:
    """A boolean stack, from one code or a stack in any form that `as_patterns` takes."""
    return as_patterns(_stack(codes, "Templates"))


def as_scans(scans: Any, px_per_symbol: int = 1) -> Scans:
    pixels = _stack(scans, "Scans")
    if pixels.dtype not in (np.uint8, np.uint16):
        advice = "Scale white to 255, round, and convert them with astype('uint8')."
        if pixels.dtype == np.bool_:
            advice = (
                "Those look like templates, which come first and have to be printed to be scans."
            )
        raise CdplabError(f"Scans are uint8 or uint16, and these are {pixels.dtype}. {advice}")
    if any(side % px_per_symbol for side in pixels.shape[1:]):
        raise CdplabError(
            f"Scans of {pixels.shape[2]} by {pixels.shape[1]} px don't have {px_per_symbol} px per "
            "symbol."
        )
    return Scans(pixels, px_per_symbol)


def as_array(values: Any) -> NDArray[Any]:
    """From an array, a tensor, a Pillow image, or a list of any of those."""
    if isinstance(values, Scans):
        return values.pixels
    if hasattr(values, "detach"):
        is_numpys = "bfloat16" not in str(values.dtype)
        return (values if is_numpys else values.float()).detach().cpu().numpy()
    if hasattr(values, "getbands"):  # Pillow's own booleans are True for white
        return np.asarray(values if values.mode.startswith("I;16") else values.convert("L"))
    if isinstance(values, list | tuple) and values and not np.isscalar(values[0]):
        parts = [as_array(each) for each in values]
        if len(shapes := {each.shape for each in parts}) > 1:
            raise CdplabError(f"The images of a stack need one size, not {sorted(shapes)[:3]}.")
        return np.stack(parts)
    return np.asarray(values)


def is_one(images: Any) -> bool:
    """Whether this is one image rather than a stack."""
    if isinstance(images, list | tuple):
        return bool(images) and as_array(images[0]).ndim == 1
    return hasattr(images, "getbands") or getattr(images, "ndim", 0) == 2


def _stack(images: Any, what: str) -> NDArray[Any]:
    if isinstance(images, str | PathLike):
        raise CdplabError(f"{what} are arrays, not paths. cdplab.load_dataset reads a folder.")
    stack = as_array(images)
    if stack.ndim not in (2, 3) or not stack.size or stack.dtype.kind not in "biuf":
        given = f"{stack.dtype} of shape {stack.shape}" if stack.ndim else f"{images!r:.60}"
        raise CdplabError(f"{what} are (codes, rows, columns), or one such image, not {given}.")
    if stack.ndim == 3 and stack.shape[2] in (3, 4) and min(stack.shape[:2]) >= 8:
        raise CdplabError(f"{what} are grey, and a shape of {stack.shape} is a colour image's.")
    return stack if stack.ndim == 3 else stack[None]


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
    if getattr(pixels, "dtype", None) not in (np.uint8, np.uint16):
        given = getattr(pixels, "dtype", type(pixels).__name__)
        raise CdplabError(f"Pixels are an array of uint8 or uint16, not {given}.")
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


def symbol_means(scans: Pixels, px_per_symbol: int) -> NDArray[np.float32]:
    """Each symbol's mean grey from 0 (black) to 1, in the shape of the templates."""
    stack = as_scans(scans, px_per_symbol).pixels
    means = np.stack([cell_means(grey(each), px_per_symbol) for each in stack])
    return means[0] if is_one(scans) else means


def averaged(copies: Iterable[Pixels]) -> Pixels:
    """The rounded mean of several scans of the same codes, which are held one at a time."""
    copies = iter(copies)
    total = first = next(copies)
    count = 1
    for copy in copies:
        total, count = np.add(total, copy, dtype=f"uint{16 * first.itemsize}"), count + 1
    return first if count == 1 else ((total + count // 2) // count).astype(first.dtype)


def centre(
    images: NDArray[Any], symbols: int | Sequence[int], px_per_symbol: int = 1, tiles: int = 1
) -> NDArray[Any]:
    """The central `symbols` a side, or (rows, columns) of them, cut along the symbol grid.

    With `tiles`, up to so many such parts across and down. Each code's then follow one another.
    """

    def spans(length: int, side: int) -> list[slice]:
        whole = min(tiles, length // side) * side
        first = (length - whole) // px_per_symbol // 2 * px_per_symbol
        return [slice(start, start + side) for start in range(first, first + whole, side)]

    size = np.broadcast_to(symbols, 2) * px_per_symbol
    down, across = map(spans, images.shape[-2:], size)
    parts = [images[..., rows, columns] for rows in down for columns in across]
    return parts[0] if len(parts) == 1 else np.stack(parts, axis=1).reshape(-1, *size)


def binarise(scans: Scans, level: int | None) -> Patterns:
    """Ink where most of a symbol's pixels are at `level` (of 255) or darker.

    With no level, Otsu's method picks one for each scan. A tied vote goes by the symbol's mean.
    """
    estimates = np.empty((len(scans), *scans.symbols), dtype=bool)
    for estimate, pixels in zip(estimates, scans.pixels, strict=True):
        # 127 lies half a level below mid grey at either bit depth.
        scale = np.iinfo(pixels.dtype).max // 255
        cut = otsu_level(pixels) if level is None else level * scale + scale // 2
        votes = cell_means(pixels <= cut, scans.px_per_symbol)
        estimate[:] = votes > 0.5
        if (tied := votes == 0.5).any():
            estimate[tied] = cell_means(pixels, scans.px_per_symbol)[tied] <= cut
    return estimates


def otsu_level(pixels: Pixels) -> int:
    """The lightest level that Otsu's method counts as ink."""
    return int(cv2.threshold(pixels, 0, 1, cv2.THRESH_OTSU)[0])


def bit_error_rates(estimates: Patterns, templates: Patterns) -> Floats:
    """The share of each code that is wrong. Estimates may have several cells per symbol."""
    guesses, truth = as_templates(estimates), as_templates(templates)
    cells = max(guesses.shape[-1] // truth.shape[-1], 1)
    if guesses.shape != (len(truth), *(cells * side for side in truth.shape[1:])):
        raise CdplabError(
            f"Estimates of shape {guesses.shape} aren't of templates of {truth.shape}."
        )
    rates = np.abs(cell_means(guesses, cells) - truth).mean(axis=(1, 2), dtype=np.float64)
    return rates[0] if is_one(templates) else rates
