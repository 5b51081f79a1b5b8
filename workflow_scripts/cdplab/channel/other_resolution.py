"""Reprinting a code at its true size on a printer with another dot pitch."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from cdplab.channel.filters import blur
from cdplab.channel.noise import Noise
from cdplab.channel.printer import MARGIN_DOTS, Paper, print_dots, sample_centres
from cdplab.config.devices import UM_PER_INCH, PrinterSpec


def print_at_size(
    pattern: Tensor,
    sides: Sequence[int],
    code_dpi: float,
    printer: PrinterSpec,
    prints: Noise,
    runs: Noise,
) -> Paper:
    """Prints `pattern` over `sides` dots of `code_dpi`, and returns the paper on that grid of dots.

    Each of the printer's dots takes the colour under its centre, so a coarser printer loses some.
    """
    finer = printer.resolution_dpi / code_dpi
    own_sides = [max(1, round(side * finer)) for side in sides]
    own_dots = F.interpolate(pattern[:, None], own_sides, mode="nearest-exact")[:, 0]
    if finer == 1:
        return print_dots(own_dots, printer, prints, runs)
    reflectance = print_dots(own_dots, printer, prints, runs).reflectance
    if finer > 1:  # or detail between the new samples would alias
        reflectance = blur(reflectance, math.sqrt(finer**2 - 1) / 2)

    # The code's edges coincide on the two grids, whose margins differ.
    y, x = (
        sample_centres(side + 2 * MARGIN_DOTS, pattern)
        * _with_margin(side)
        / _with_margin(own_side)
        for side, own_side in zip(sides, own_sides, strict=True)
    )
    grid = torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1).expand(len(pattern), -1, -1, -1)
    sampled = F.grid_sample(reflectance[:, None], grid, padding_mode="border", align_corners=False)
    return Paper(sampled[:, 0], UM_PER_INCH / code_dpi)


def _with_margin(side: int) -> float:
    return (side + 2 * MARGIN_DOTS) / side
