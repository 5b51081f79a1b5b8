"""Printing and scanning whole sets of codes, reproducibly."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from cdplab.channel.channel import Channel
from cdplab.channel.noise import Noise
from cdplab.channel.printer import print_at_size
from cdplab.channel.scanner import quantise, scan_paper
from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.errors import CdplabError
from cdplab.images import Patterns, Pixels, Scans, as_patterns, as_templates
from cdplab.learning.devices import choose_device
from cdplab.runtime import progress
from cdplab.seeds import Seed

CUDA_BATCH_DOTS = 2**19

Device = TypeVar("Device", PrinterSpec, ScannerSpec)
Streams = Sequence[Seed]


def render(
    ink: Tensor, channel: Channel, cells: int, prints: Streams, runs: Streams, scans: Streams
) -> Tensor:
    """Grey from 0 to 1, for `ink` (codes, rows, columns) of `cells` along each symbol."""
    sides = [n // cells * channel.dots_per_symbol for n in ink.shape[1:]]
    paper = print_at_size(ink, sides, channel.code_dpi, channel.printer, Noise(prints), Noise(runs))
    return scan_paper(paper, channel.scanner, Noise(scans), channel.dots_per_symbol)


def levels(ink: Tensor, channel: Channel, cells: int, *seeds: Streams) -> Tensor:
    """`render` on the scale of the scanner's pixels."""
    return render(ink, channel, cells, *seeds) * (2**channel.scanner.bit_depth - 1)


def pixels(patterns: Patterns, channel: Channel, cells: int, *seeds: Streams) -> Pixels:
    """`render` as the scanner stores it, in bounded memory."""
    rows, columns = (n // cells for n in patterns.shape[1:])
    k, bits, device = (
        channel.px_per_symbol,
        channel.scanner.bit_depth,
        choose_device(channel.device),
    )
    scans = np.empty((len(patterns), rows * k, columns * k), f"uint{bits}")
    # On the CPU, one code at a time stays in cache and rounds the same way in any set.
    on_cpu = device.type == "cpu"
    own_dots = rows * columns * (channel.dots_per_symbol * max(channel.finer, 1)) ** 2
    batch = 1 if on_cpu else max(1, int(CUDA_BATCH_DOTS / own_dots))
    starts = range(0, len(patterns), batch)
    with torch.inference_mode(), one_thread():
        for start in progress(starts, len(starts), "prints" if on_cpu else "batches of prints"):
            part = slice(start, start + batch)
            ink = torch.from_numpy(patterns[part].astype(np.float32)).to(device)
            scans[part] = quantise(render(ink, channel, cells, *(s[part] for s in seeds)), bits)
    return scans


def as_ink(codes: Tensor) -> Tensor:
    """A stack of floats. Only floats can be between ink and none."""
    if not codes.is_floating_point():
        return torch.from_numpy(as_templates(codes)).to(codes.device, torch.float32)
    if codes.ndim not in (2, 3) or not codes.numel():
        raise CdplabError(f"Codes are (codes, rows, columns), and these are {tuple(codes.shape)}.")
    if not (codes.min() >= -1 and codes.max() <= 2):  # which leaves room for a step of a derivative
        raise CdplabError(
            f"A tensor holds ink from 0 to 1, and this one is from {codes.min():g} to "
            f"{codes.max():g}."
        )
    stack = codes.reshape(-1, *codes.shape[-2:])
    return stack if stack.dtype == torch.float64 else stack.float()


def print_and_scan(
    patterns: Patterns,
    printer: PrinterSpec,
    scanner: ScannerSpec,
    prints: Streams,
    runs: Streams | None = None,
    *,
    scan: str = "",
    dots_per_symbol: int = 1,
    symbols_per_side: int | None = None,
    code_dpi: float | None = None,
    device: torch.device | str = "cpu",
) -> Scans:
    """What `Channel` does, with a seed for each print and run. Patterns may be shares of ink."""
    if patterns.ndim != 3 or len(patterns) != len(prints):
        raise CdplabError(
            f"Patterns are (codes, rows, columns), with a seed for each code. These are "
            f"{patterns.shape}, with {len(prints)} seeds."
        )
    if not 0 <= patterns.min(initial=0) <= patterns.max(initial=0) <= 1:
        patterns = as_patterns(patterns)
    channel = Channel(
        printer, scanner, dots_per_symbol=dots_per_symbol, code_dpi=code_dpi, device=str(device)
    )
    cells = patterns.shape[-1] // (symbols_per_side or patterns.shape[-1])
    scans = [seed.child("scan", scan) for seed in prints]
    images = pixels(patterns, channel, cells, prints, runs or prints, scans)
    return Scans(images, channel.px_per_symbol, dots_per_symbol)


def with_gradients(device: Device, *settings: str) -> tuple[Device, dict[str, Tensor]]:
    """A copy of a printer or scanner whose named settings are tensors that collect gradients."""
    tensors = {
        name: torch.tensor(float(getattr(device, name)), dtype=torch.float64, requires_grad=True)
        for name in settings
    }
    return device.model_copy(update=tensors), tensors


@contextmanager
def one_thread() -> Iterator[None]:
    """How work is split among threads changes rounding, and so now and then a pixel."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
