"""Calibrated devices, printing the templates of real pairs for comparison with their scans."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cdplab.calibration.study import PIXELS_PER_DOT_OF_WORK, crop
from cdplab.channel.printer import MARGIN_DOTS
from cdplab.channel.simulate import print_and_scan
from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.images import Pairs
from cdplab.seeds import Seed

# A real crop has ink around it and a simulated one has none, so edges are never compared.
BORDER_SYMBOLS = 3
SMALLEST_SIDE_SYMBOLS = 8 + 2 * BORDER_SYMBOLS


@dataclass(frozen=True)
class Simulator:
    printer: PrinterSpec
    scanner: ScannerSpec

    def twins(self, real: Pairs, seed: Seed, copies: int = 1) -> Pairs:
        """`copies` fresh prints of each template in turn, each from a run of its own."""
        templates = real.templates.repeat(copies, axis=0)
        seeds = [seed.child(index) for index in range(len(templates))]
        dots = real.scans.dots_per_symbol
        scans = print_and_scan(templates, self.printer, self.scanner, seeds, dots_per_symbol=dots)
        return Pairs(templates, scans)

    def without_variation(self) -> "Simulator":
        """The same, with every print given the same ink, jitter and focus."""
        steady = dict.fromkeys(("print_amount_sd", "run_amount_sd", "print_jitter_sd"), 0.0)
        scanner = self.scanner.model_copy(update={"scan_blur_sd": 0.0, "shift_um": 0.0})
        return Simulator(self.printer.model_copy(update=steady), scanner)


def affordable(pairs: Pairs, work: float) -> Pairs:
    """The central parts of `pairs`, so small that simulating one takes about `work` dots."""
    k, dots = pairs.scans.px_per_symbol, pairs.scans.dots_per_symbol
    side_dots = math.sqrt(work / (1 + (k / dots) ** 2 / PIXELS_PER_DOT_OF_WORK)) - 2 * MARGIN_DOTS
    side = max(int(side_dots / dots), SMALLEST_SIDE_SYMBOLS)
    rows, columns = pairs.scans.symbols
    return cropped(pairs, (min(rows, side), min(columns, side)))


def cropped(pairs: Pairs, shape: tuple[int, int]) -> Pairs:
    pixels = crop(pairs.scans.pixels, shape, pairs.scans.px_per_symbol)
    return Pairs(crop(pairs.templates, shape), replace(pairs.scans, pixels=pixels))


def trimmed(pairs: Pairs) -> Pairs:
    rows, columns = (n - 2 * BORDER_SYMBOLS for n in pairs.scans.symbols)
    return cropped(pairs, (rows, columns))


def picked(pairs: Pairs, indices: list[int]) -> Pairs:
    return Pairs(pairs.templates[indices], replace(pairs.scans, pixels=pairs.scans.pixels[indices]))


def spread_over(indices: list[int], most: int) -> list[int]:
    """Up to `most` of `indices`, evenly spaced."""
    places = np.linspace(0, len(indices) - 1, min(most, len(indices)))
    return [indices[place] for place in places.round().astype(int)]


def rows_of(pairs: Pairs, start: int, stop: int) -> Pairs:
    """A band of symbols across each code."""
    k = pairs.scans.px_per_symbol
    scans = replace(pairs.scans, pixels=pairs.scans.pixels[:, start * k : stop * k])
    return Pairs(pairs.templates[:, start:stop], scans)
