"""Applying a network to scans of any size in bounded memory."""

import itertools
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from cdplab.images import Patterns, Scans
from cdplab.learning.devices import autocast
from cdplab.learning.tensors import for_each_code

CONTEXT_SYMBOLS = 8
TILE_PX = 768


def decide_symbols(
    decide: Callable[[Tensor], Tensor], scans: Scans, device: torch.device, precision: str
) -> Patterns:
    """Runs `decide`, which maps pixels to ink at one or more cells per symbol, in tiles.

    Each tile sees `CONTEXT_SYMBOLS` beyond the symbols it decides, where the code has them.
    """
    k = scans.px_per_symbol
    down, across = (_spans(n, max(TILE_PX // k, 2 * CONTEXT_SYMBOLS)) for n in scans.symbols)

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
        return for_each_code(whole, device, scans.pixels)


def _spans(length: int, longest: int) -> list[tuple[int, int]]:
    edges = np.linspace(0, length, math.ceil(length / longest) + 1).round().astype(int)
    return list(itertools.pairwise(edges.tolist()))
