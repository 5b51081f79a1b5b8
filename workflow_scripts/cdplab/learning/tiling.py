"""Applying a network to scans of any size in bounded memory."""

import itertools
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from cdplab.images import Patterns, Scans
from cdplab.learning.devices import autocast
from cdplab.learning.patches import network_input
from cdplab.runtime import progress

CONTEXT_SYMBOLS = 8
TILE_PX = 768


def decide_symbols(
    decide: Callable[[Tensor], Tensor], scans: Scans, device: torch.device, precision: str
) -> Patterns:
    """Runs `decide`, which maps pixels (1, 1, px, px) to ink (1, 1, symbols, symbols), in tiles.

    Each tile sees `CONTEXT_SYMBOLS` beyond the symbols it decides, where the code has them.
    """
    k = scans.px_per_symbol
    spans = [_spans(symbols, max(TILE_PX // k, 2 * CONTEXT_SYMBOLS)) for symbols in scans.symbols]
    estimates = np.empty((len(scans), *scans.symbols), dtype=bool)
    with torch.inference_mode(), autocast(device, precision):
        for code in progress(range(len(scans)), len(scans), "codes"):
            for (top, bottom), (left, right) in itertools.product(*spans):
                up, back = min(top, CONTEXT_SYMBOLS), min(left, CONTEXT_SYMBOLS)
                rows = slice((top - up) * k, (bottom + CONTEXT_SYMBOLS) * k)
                columns = slice((left - back) * k, (right + CONTEXT_SYMBOLS) * k)
                ink = decide(network_input(scans.pixels[code : code + 1, rows, columns], device))
                inner = ink[0, 0, up : up + bottom - top, back : back + right - left]
                estimates[code, top:bottom, left:right] = inner.cpu().numpy()
    return estimates


def _spans(length: int, longest: int) -> list[tuple[int, int]]:
    edges = np.linspace(0, length, math.ceil(length / longest) + 1).round().astype(int)
    return list(itertools.pairwise(edges.tolist()))
