"""Printing and scanning whole sets of codes, reproducibly."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch

from cdplab.channel.noise import Noise
from cdplab.channel.printer import print_at_size
from cdplab.channel.scanner import quantise, scan_paper
from cdplab.config.devices import UM_PER_INCH, PrinterSpec, ScannerSpec
from cdplab.errors import CdplabError
from cdplab.images import Patterns, Scans, as_patterns
from cdplab.runtime import progress
from cdplab.seeds import Seed

CUDA_BATCH_DOTS = 2**19

Device = TypeVar("Device", PrinterSpec, ScannerSpec)


def print_and_scan(
    patterns: Patterns,
    printer: PrinterSpec,
    scanner: ScannerSpec,
    prints: Sequence[Seed],
    runs: Sequence[Seed] | None = None,
    *,
    scan: str = "",
    dots_per_symbol: int = 1,
    symbols_per_side: int | None = None,
    code_dpi: float | None = None,
    device: torch.device | str = "cpu",
) -> Scans:
    """One scan of one print of each pattern (codes, rows, columns).

    A print is its pattern, its printer and its seeds in `prints` and `runs`; without `runs`, each
    is a run of its own. Another `scan` name scans the same prints afresh. A pattern has one cell
    per symbol, or several if `symbols_per_side` says that it spans fewer symbols than cells.
    `code_dpi` is the resolution that the code was designed for, if not this printer's.
    """
    if patterns.ndim != 3 or len(patterns) != len(prints):
        raise CdplabError(
            f"Patterns are (codes, rows, columns), with a seed for each code. These are "
            f"{patterns.shape}, with {len(prints)} seeds."
        )
    if not 0 <= patterns.min(initial=0) <= patterns.max(initial=0) <= 1:  # as shares of ink are
        patterns = as_patterns(patterns)
    runs, code_dpi = runs or prints, code_dpi or printer.resolution_dpi
    px_per_symbol = scanner.px_per_symbol(UM_PER_INCH / code_dpi, dots_per_symbol)
    cells_per_symbol = patterns.shape[-1] // (symbols_per_side or patterns.shape[-1])
    rows, columns = (n // cells_per_symbol for n in patterns.shape[1:])
    pixels = np.empty(
        (len(patterns), rows * px_per_symbol, columns * px_per_symbol), f"uint{scanner.bit_depth}"
    )
    # On the CPU, one code at a time stays in cache and rounds the same way in any set.
    on_cpu = torch.device(device).type == "cpu"
    sides = rows * dots_per_symbol, columns * dots_per_symbol
    own_dots = sides[0] * sides[1] * max(printer.resolution_dpi / code_dpi, 1) ** 2
    batch = 1 if on_cpu else max(1, int(CUDA_BATCH_DOTS / own_dots))
    starts = range(0, len(patterns), batch)
    with torch.inference_mode(), one_thread():
        for start in progress(starts, len(starts), "prints" if on_cpu else "batches of prints"):
            part = slice(start, start + batch)
            ink = torch.from_numpy(patterns[part].astype(np.float32)).to(device)
            noise = Noise(prints[part]), Noise(runs[part])
            paper = print_at_size(ink, sides, code_dpi, printer, *noise)
            scans = Noise([seed.child("scan", scan) for seed in prints[part]])
            grey = scan_paper(paper, scanner, scans, dots_per_symbol)
            pixels[part] = quantise(grey, scanner.bit_depth)
    return Scans(pixels, px_per_symbol, dots_per_symbol)


def with_gradients(device: Device, *settings: str) -> tuple[Device, dict[str, torch.Tensor]]:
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
