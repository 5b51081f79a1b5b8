"""Moving templates and scans to a device, and applying a function to them there."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cdplab.images import Patterns, Pixels
from cdplab.learning.devices import autocast
from cdplab.runtime import progress

CUDA_BATCH_PX = 2**22
CUDA_BATCH_CODES = 128
# Only small areas are worth batching on a CPU, where a call's overhead would outweigh its work.
CPU_BATCH_PX = 2**15
CPU_BATCH_CODES = 16

# Maps ink and pixels, as `network_input` gives them, to one score for each code.
Scorer = Callable[[Tensor, Tensor], Tensor]


def to_device(values: NDArray[Any], device: torch.device) -> Tensor:
    # Torch can do little with unsigned 16-bit integers, so they travel as signed ones.
    values = values.view(np.int16) if values.dtype == np.uint16 else values
    return torch.from_numpy(np.require(values, requirements=["C", "W"])).to(
        device, non_blocking=True
    )


def network_input(images: Tensor) -> Tensor:
    """(codes, 1, rows, columns): a template as 1 for ink and 0, a scan from -1 (black) to 1."""
    if images.dtype == torch.bool:
        return images[:, None].float()
    white = 0xFF
    if images.dtype == torch.int16:
        images, white = images.int() & 0xFFFF, 0xFFFF
    return images[:, None].float().div_(white / 2).sub_(1)


def cells_as_channels(pixels: Tensor, px_per_symbol: int) -> Tensor:
    """`pixel_unshuffle`, straight into the channels-last layout that convolutions work in."""
    cells = pixels[:, 0].unflatten(2, (-1, px_per_symbol)).unflatten(1, (-1, px_per_symbol))
    return cells.transpose(2, 3).flatten(3).movedim(3, 1)


def for_each_code(
    function: Callable[..., Tensor], device: torch.device, *stacks: NDArray[Any]
) -> NDArray[Any]:
    """Applies `function` to the network inputs of templates or scans, in bounded memory.

    Rounding depends on the size of a batch, so all batches have one size: a code's result is then
    the same in any set.
    """
    on_gpu = device.type == "cuda"
    px, most = (CUDA_BATCH_PX, CUDA_BATCH_CODES) if on_gpu else (CPU_BATCH_PX, CPU_BATCH_CODES)
    count, size = len(stacks[0]), min(max(px // stacks[-1][0].size, 1), most)
    starts, results = range(0, count, size), []
    with torch.inference_mode():
        for start in progress(starts, len(starts), "codes" if size == 1 else "batches of codes"):
            codes = np.minimum(np.arange(start, start + size), count - 1)
            results.append(function(*(network_input(to_device(s[codes], device)) for s in stacks)))
        return torch.cat(results)[:count].cpu().numpy()


CONTEXT_SYMBOLS = 8
TILE_PX = 768


def decide_symbols(
    decide: Callable[[Tensor], Tensor], scans: Pixels, k: int, device: torch.device, precision: str
) -> Patterns:
    """Runs `decide`, which maps pixels to ink at one or more cells per symbol, in tiles.

    Scans have `k` px per symbol. Each tile sees `CONTEXT_SYMBOLS` beyond what it decides.
    """
    down, across = (_spans(n // k, max(TILE_PX // k, 2 * CONTEXT_SYMBOLS)) for n in scans.shape[1:])

    def tile(pixels: Tensor, top: int, bottom: int, left: int, right: int) -> Tensor:
        up, back = min(top, CONTEXT_SYMBOLS), min(left, CONTEXT_SYMBOLS)
        rows = slice((top - up) * k, (bottom + CONTEXT_SYMBOLS) * k)
        seen = pixels[:, :, rows, (left - back) * k : (right + CONTEXT_SYMBOLS) * k]
        ink = decide(seen)[:, 0]
        cells = ink.shape[-1] * k // seen.shape[-1]
        inner = ink[:, up * cells :, back * cells :]
        return inner[:, : (bottom - top) * cells, : (right - left) * cells]

    def whole(pixels: Tensor) -> Tensor:
        bands = [torch.cat([tile(pixels, *rows, *span) for span in across], 2) for rows in down]
        return torch.cat(bands, 1)

    with autocast(device, precision):
        return for_each_code(whole, device, scans)


def _spans(length: int, longest: int) -> list[tuple[int, int]]:
    edges = np.linspace(0, length, math.ceil(length / longest) + 1).round().astype(int)
    return list(itertools.pairwise(edges.tolist()))
