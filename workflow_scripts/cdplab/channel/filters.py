"""Gaussian blur and resampling in one step, as banded matrix products.

Every filter here is separable and repeats with a short period, so one small matrix serves all
tiles of an axis. The matrices are built from tensors, which makes widths and shifts
differentiable. Images are (codes, rows, columns), and lengths are in samples of the input.
"""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

REACH_SIGMAS = 4.5
TILE_SAMPLES = 32

# A length for the whole batch, or one for each code.
Length = float | Tensor
# Maps distances (outputs, inputs) and the axis (0 down, 1 across) to weights (codes or 1, ...).
Kernel = Callable[[Tensor, int], Tensor]


def blur(images: Tensor, sigma: Length) -> Tensor:
    """A sampled Gaussian blur."""
    width = _per_code(sigma, images)

    def kernel(distance: Tensor, axis: int) -> Tensor:
        return torch.softmax(-0.5 * (distance / width) ** 2, dim=-1)

    return _filter(images, kernel, 1, 1, _reach(width))


def smooth_noise(white: Tensor, sigma: Length, zoom: int) -> Tensor:
    """White noise blurred onto a grid `zoom` times finer, with unit variance at every sample."""
    width = _per_code(sigma, white)

    def kernel(distance: Tensor, axis: int) -> Tensor:
        return F.normalize(torch.softmax(-0.5 * (distance / width) ** 2, dim=-1), dim=-1)

    # Repeating the edge would add one draw many times over, and swell the noise near the border.
    return _filter(white, kernel, 1, zoom, _reach(width), wrap=True)


def blur_and_sample(
    images: Tensor,
    sigma: tuple[Length, Length],
    samples_in: int,
    samples_out: int,
    shift: tuple[Length, Length] = (0.0, 0.0),
    origin: int = 0,
    shape: tuple[int, int] | None = None,
) -> Tensor:
    """Blurs an image of uniform squares, then averages it over the squares of another grid.

    `samples_out` new samples span `samples_in` old ones. The new grid has `shape`, and its corner
    is `origin` plus `shift` into the image. Pairs are (down, across).
    """
    widths = [_per_code(length, images) for length in sigma]
    shifts = [_per_code(length, images) for length in shift]
    cell = samples_in / samples_out

    def kernel(distance: Tensor, axis: int) -> Tensor:
        # A box, a Gaussian and a box in turn: the second difference of a softened ramp.
        centre, width = distance - shifts[axis], widths[axis]
        outer, inner = (cell + 1) / 2, (cell - 1) / 2
        ramps = [_soft_ramp((centre + edge) / width) for edge in (outer, -outer, inner, -inner)]
        weights = ramps[0] + ramps[1] - ramps[2] - ramps[3]
        return weights / weights.sum(dim=-1, keepdim=True)

    reach = max(map(_reach, widths)) + max(float(s.detach().abs().max()) for s in shifts)
    return _filter(images, kernel, samples_in, samples_out, reach, origin, shape)


def _filter(
    images: Tensor,
    kernel: Kernel,
    samples_in: int,
    samples_out: int,
    reach: float,
    origin: int = 0,
    shape: tuple[int, int] | None = None,
    wrap: bool = False,
) -> Tensor:
    """Applies `kernel` along both axes. Beyond its border an image repeats its edge, or wraps."""
    periods = max(1, TILE_SAMPLES // max(samples_in, samples_out))
    tile_in, tile_out, halo = periods * samples_in, periods * samples_out, math.ceil(reach)
    inputs = torch.arange(-halo, tile_in + halo, dtype=torch.float64, device=images.device)
    outputs = torch.arange(tile_out, dtype=torch.float64, device=images.device)
    distance = (inputs + 0.5) - (outputs[:, None] + 0.5) * (samples_in / samples_out)
    sizes = shape or [n * samples_out // samples_in for n in images.shape[1:]]

    for axis in (1, 0):
        weights = kernel(distance, axis)
        # Denormal weights would slow the product down many times.
        weights = weights.where(weights.abs() > 1e-9, 0).to(images.dtype)
        weights = F.pad(weights, (0, -len(inputs) % tile_in if axis else 0))
        length = (math.ceil(sizes[axis] / tile_out) - 1) * tile_in + weights.shape[-1]
        stretch = _stretch(images, axis + 1, origin - halo, length, wrap)
        images = (_down, _across)[axis](stretch, weights, tile_in).narrow(axis + 1, 0, sizes[axis])
    return images


def _down(images: Tensor, weights: Tensor, tile: int) -> Tensor:
    return (weights[:, None] @ images.unfold(1, weights.shape[-1], tile).mT).flatten(1, 2)


def _across(images: Tensor, weights: Tensor, tile: int) -> Tensor:
    """The product as a convolution whose channels are a tile's samples, which transposes nothing.

    `weights` spans a whole number of tiles. If each code has its own, each is a group of channels.
    """
    groups, (codes, rows, _) = len(weights), images.shape
    tiles = images.view(codes // groups, groups, rows, -1, tile).movedim(1, 3)
    # Flattening gives even axes of length 1 the strides by which torch knows channels-last.
    tiles = tiles.flatten().view(codes // groups, rows, -1, groups * tile)
    kernels = weights.reshape(-1, 1, weights.shape[-1] // tile, tile)
    # On a GPU, a convolution would otherwise keep only 10 bits of each factor.
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        sums = F.conv2d(tiles.movedim(3, 1), kernels.movedim(3, 1), groups=groups)
    return sums.unflatten(1, (groups, -1)).movedim(2, 4).reshape(codes, rows, -1)


def _stretch(images: Tensor, dim: int, start: int, length: int, wrap: bool) -> Tensor:
    """`length` samples along `dim`, which may start and end beyond the image."""
    size, places = images.shape[dim], torch.arange(start, start + length, device=images.device)
    places = places % size if wrap else places.clamp(0, size - 1)
    # Copying the inside whole is several times faster than indexing it, or than torch's padding.
    first, stop = max(start, 0), min(start + length, size)
    before = images.index_select(dim, places[: first - start])
    after = images.index_select(dim, places[stop - start :])
    return torch.cat([before, images.narrow(dim, first, stop - first), after], dim)


def _soft_ramp(x: Tensor) -> Tensor:
    """The integral of the normal distribution function."""
    return x * torch.special.ndtr(x) + torch.exp(-0.5 * x**2) / math.sqrt(2 * math.pi)


def _per_code(length: Length, images: Tensor) -> Tensor:
    return torch.as_tensor(length, dtype=torch.float64, device=images.device).reshape(-1, 1, 1)


def _reach(sigma: Tensor) -> float:
    return REACH_SIGMAS * float(sigma.detach().max())
