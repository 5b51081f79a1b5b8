"""Printing: from dots to the reflectance of the paper."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from cdplab.channel.filters import blur, blur_and_sample, smooth_noise
from cdplab.channel.noise import Noise
from cdplab.config.devices import UM_PER_INCH, PrinterSpec
from cdplab.errors import CdplabError

SAMPLES_PER_DOT = 8
GRAINS_PER_DOT = 4
MARGIN_DOTS = 4


@dataclass(frozen=True)
class Paper:
    """Physical prints, which any scanner can scan any number of times."""

    reflectance: Tensor
    """(codes, rows, columns) at `SAMPLES_PER_DOT`, with `MARGIN_DOTS` of bare paper all round."""
    dot_pitch_um: float


def print_dots(dots: Tensor, printer: PrinterSpec, prints: Noise, runs: Noise) -> Paper:
    """Prints `dots`: (codes, rows, columns), 1 for ink and 0 for none, or anything between.

    `prints` has a seed for each print, and `runs` the seed of the print run that it belongs to.
    """
    if (most := dots.max()) > 2:  # grey levels, rather than a step past 1 for a derivative
        raise CdplabError(f"Dots are 1 for ink and 0 for none, and these reach {most:g}.")
    dots = F.pad(dots, (MARGIN_DOTS,) * 4)
    rows, columns = dots.shape[1:]
    pitch_um = printer.dot_pitch_um

    ink = dots * prints.factor("dot amount", printer.dot_amount_sd, dots, rows, columns)
    ink = ink * prints.factor("print amount", printer.print_amount_sd, dots, 1, 1)
    ink = ink * runs.factor("run amount", printer.run_amount_sd, dots, 1, 1)
    if isinstance(printer.mottle_sd, Tensor) or printer.mottle_sd:
        white = prints.normal("mottle", dots, rows, columns)
        mottle = smooth_noise(white, printer.mottle_size_um / pitch_um, 1)
        ink = ink * torch.exp(printer.mottle_sd * mottle)

    spread = printer.dot_spread_um / pitch_um
    field = blur_and_sample(ink, (spread, spread), 1, SAMPLES_PER_DOT)
    field = _misplace(field, printer, prints)

    grains = prints.normal("grain", dots, rows * GRAINS_PER_DOT, columns * GRAINS_PER_DOT)
    grain_size = printer.grain_size_um / pitch_um * GRAINS_PER_DOT
    grain = smooth_noise(grains, grain_size, SAMPLES_PER_DOT // GRAINS_PER_DOT)
    grain = grain.mul_(printer.grain_sd).exp_()

    coverage = field.mul_(grain).sub_(printer.threshold).div_(printer.softness).sigmoid_()
    # Light crosses the ink, scatters in the paper, and crosses it again (Yule-Nielsen).
    transmittance = (coverage * -printer.ink_absorption).add_(1)
    scattered = blur(transmittance, printer.light_scatter_um / pitch_um * SAMPLES_PER_DOT)
    return Paper(scattered.mul_(transmittance).mul_(printer.paper_white), pitch_um)


def sample_centres(dots: int, like: Tensor) -> Tensor:
    """Where the samples along a side of `dots` lie, on grid_sample's scale of -1 to 1."""
    samples = dots * SAMPLES_PER_DOT
    return (torch.arange(samples).to(like) + 0.5) * (2 / samples) - 1


def _misplace(field: Tensor, printer: PrinterSpec, prints: Noise) -> Tensor:
    """Warps the ink by a smooth random displacement."""
    rows, columns = (n // SAMPLES_PER_DOT for n in field.shape[1:])
    size_dots = printer.jitter_size_um / printer.dot_pitch_um
    jitter_dots = printer.jitter_um / printer.dot_pitch_um
    amount = jitter_dots * prints.factor("print jitter", printer.print_jitter_sd, field, 1, 1)

    # On grid_sample's scale of -1 to 1.
    across = prints.normal("jitter across", field, rows, columns) * (amount * 2 / columns)
    down = prints.normal("jitter down", field, rows, columns) * (amount * 2 / rows)
    grid = smooth_noise(torch.cat([across, down]), size_dots, SAMPLES_PER_DOT).unflatten(0, (2, -1))
    grid[0].add_(sample_centres(columns, field))
    grid[1].add_(sample_centres(rows, field)[:, None])
    return F.grid_sample(field[:, None], grid.movedim(0, -1), align_corners=False)[:, 0]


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
