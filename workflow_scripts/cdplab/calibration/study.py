"""Crops of the real scans, and simulated twins of them that reuse their random numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from cdplab.calibration.statistics import Gauge, Measured
from cdplab.calibration.unknowns import PRINTER, REPEATS, SCANNER, Unknowns
from cdplab.channel.noise import Noise
from cdplab.channel.printer import MARGIN_DOTS, Paper, print_dots
from cdplab.channel.scanner import scan_paper
from cdplab.errors import CdplabError
from cdplab.images import Floats, Pairs, Patterns, Scans, enlarge, grey
from cdplab.seeds import Seed
from cdplab.studies.presets.problem import Values, settings_of

# Ink outside a crop reaches this far into it.
BORDER_DOTS = 3
SMALLEST_SIDE_DOTS, SMALLEST_SIDE_SYMBOLS = 20, 7
BATCH_DOTS = 8000
# Scanning and measuring this many pixels takes as long as printing a dot.
PIXELS_PER_DOT_OF_WORK = 90
BLOCKS_WANTED = 400
MOST_TWINS = 3
STRANGERS = 5

# What sets one print or scan apart from the others. The first two belong to the print.
INK, JITTER, FOCUS, DOWN, ACROSS = range(5)
QUIRKS = 5

# For each view, (prints, QUIRKS): logarithms of factors, and shifts in dots.
Quirks = Mapping[str, Floats]


@dataclass(frozen=True)
class View:
    """Scans by one scanner, and which of the prints they show."""

    scans: Scans
    prints: list[int]


@dataclass(frozen=True)
class _KeptNoise(Noise):
    _draws: dict[str, Tensor] = field(default_factory=dict)

    def normal(self, purpose: str, like: Tensor, *shape: int) -> Tensor:
        if purpose not in self._draws:
            self._draws[purpose] = super().normal(purpose, like, *shape)
        return self._draws[purpose]


class Study:
    """The first `prints` prints, cropped so that simulating them takes about `work` dots."""

    def __init__(
        self,
        templates: Patterns,
        views: Mapping[str, View],
        unknowns: Unknowns,
        seed: Seed,
        prints: int,
        work: int,
    ) -> None:
        self.unknowns = unknowns
        dots_per_symbol = views[SCANNER].scans.dots_per_symbol
        border = math.ceil(BORDER_DOTS / dots_per_symbol)
        shown = {name: [p for p in view.prints if p < prints] for name, view in views.items()}
        self.prints = {name: each for name, each in shown.items() if each}
        count = len(self.prints[SCANNER])

        pixels = sum(len(shown[n]) * view.scans.px_per_symbol**2 for n, view in views.items())
        dots = work / (count + pixels / dots_per_symbol**2 / PIXELS_PER_DOT_OF_WORK)
        side_dots = max(math.sqrt(dots) - 2 * MARGIN_DOTS, SMALLEST_SIDE_DOTS)
        side = max(side_dots / dots_per_symbol, SMALLEST_SIDE_SYMBOLS)
        shape = _shape_within(templates.shape[1:], round(side))
        # With few real symbols, several twins of each keep the simulation's own luck small.
        self._twins = int(np.clip(side**2 / math.prod(shape), 1, MOST_TWINS))
        inner = [n - 2 * border for n in shape]
        block_dots = np.clip(
            math.sqrt(count * math.prod(inner) / BLOCKS_WANTED) * dots_per_symbol, 4, 8
        )
        block = int(np.clip(block_dots // dots_per_symbol, 1, min(inner) // 2))
        shape = [n // block * block + 2 * border for n in inner]

        self.shape = (shape[0], shape[1])
        crops = crop(templates[:count], self.shape)
        self._dots = torch.from_numpy(enlarge(crops, dots_per_symbol)).float()
        self._dots_per_symbol, self._seed = dots_per_symbol, seed
        self.gauges, real = {}, {}
        for name, members in self.prints.items():
            scans = views[name].scans[: len(members)]
            scans = replace(scans, pixels=crop(scans.pixels, self.shape, scans.px_per_symbol))
            self.gauges[name] = Gauge(Pairs(crops[members], scans), border, block)
            real[name] = grey(scans.pixels)
        self.real = {name: self._measure(name, real) for name in real}
        self._noise: dict[tuple[str, int, int], Noise] = {}
        self._printed: tuple[object, list[Tensor]] = (None, [])
        self._scanned: dict[str, tuple[object, list[Floats], Measured]] = {}

    def no_quirks(self) -> Quirks:
        return {name: np.zeros((len(members), QUIRKS)) for name, members in self.prints.items()}

    def simulate(self, values: Values, quirks: Quirks) -> dict[str, Measured]:
        """The twins' statistics. Only what has changed since the last call is done again."""
        printing = (settings_of(PRINTER, values), quirks[SCANNER][:, :FOCUS].tolist())
        if printing != self._printed[0]:
            papers = [self._print(values, quirks[SCANNER], twin) for twin in range(self._twins)]
            self._printed, self._scanned = (printing, papers), {}
        for name in self.prints:
            owners = [name, SCANNER] if name == REPEATS else [name]
            scanning = [(settings_of(each, values), quirks[each].tolist()) for each in owners]
            if name in self._scanned and self._scanned[name][0] == scanning:
                continue
            scans = [
                self._scan(name, paper, values, quirks[name], twin)
                for twin, paper in enumerate(self._printed[1])
            ]
            earlier = self._scanned[SCANNER][1] if name == REPEATS else scans
            each = [
                self._measure(name, {SCANNER: b, name: a})
                for a, b in zip(scans, earlier, strict=True)
            ]
            mean = Measured(
                np.mean([m.levels for m in each], axis=0), np.mean([m.powers for m in each], axis=0)
            )
            self._scanned[name] = (scanning, scans, mean)
        return {name: self._scanned[name][2] for name in self.prints}

    def luck(self, values: Values, quirks: Quirks) -> dict[str, Floats]:
        """By view, samples of how far chance alone sets a print's statistics from its twins'."""
        found: dict[str, list[Floats]] = {name: [] for name in self.prints}
        for twin in range(self._twins, self._twins + STRANGERS):
            papers = self._print(values, quirks[SCANNER], twin)
            scans = {name: self._scan(name, papers, values, quirks[name], twin) for name in found}
            for name in found:
                found[name].append(self._measure(name, scans).by_print())
        scale = math.sqrt((1 + 1 / self._twins) * STRANGERS / (STRANGERS - 1))
        return {
            name: scale * np.concatenate(each - np.mean(each, axis=0))
            for name, each in found.items()
        }

    def _measure(self, view: str, scans: Mapping[str, Floats]) -> Measured:
        earlier = scans[SCANNER][self.prints[view]] if view == REPEATS else None
        measured = self.gauges[view].measure(scans[view], earlier)
        if not np.isfinite(measured.by_print()).all():
            raise CdplabError(
                "The fit diverged: its statistics aren't numbers. Check --printer-dpi and "
                "--dots-per-symbol, or try another --seed."
            )
        return measured

    def _print(self, values: Values, quirks: Floats, twin: int) -> Tensor:
        printer = self.unknowns.printer(values)
        factors = torch.from_numpy(np.exp(quirks)).float()[..., None, None]
        papers = []
        for part, noise in self._batches(PRINTER, twin, len(quirks)):
            own = printer.model_copy(
                update={"jitter_um": printer.jitter_um * factors[part, JITTER]}
            )
            ink = self._dots[part] * factors[part, INK]
            papers.append(print_dots(ink, own, noise, noise).reflectance)
        return torch.cat(papers)

    def _scan(self, view: str, papers: Tensor, values: Values, quirks: Floats, twin: int) -> Floats:
        scanner, pitch_um = self.unknowns.scanner(values, view), self.unknowns.pitch_um
        offset = np.array([values[f"{view}.down"], values[f"{view}.across"]])
        shifts_um = torch.from_numpy((quirks[:, DOWN:] + offset) * pitch_um)
        blurs_um = torch.from_numpy(scanner.blur_um * np.exp(quirks[:, FOCUS]))
        scans = []
        for part, noise in self._batches(view, twin, len(quirks)):
            own = scanner.model_copy(
                update={"offset_um": shifts_um[part], "blur_um": blurs_um[part]}
            )
            paper = Paper(papers[self.prints[view][part]], pitch_um)
            scans.append(scan_paper(paper, own, noise, self._dots_per_symbol))
        return torch.cat(scans).numpy()

    def _batches(self, owner: str, twin: int, count: int) -> list[tuple[slice, Noise]]:
        """Batches small enough to stay in the processor's cache."""
        size = max(1, BATCH_DOTS // self._dots[0].numel())
        batches = []
        for start in range(0, count, size):
            seeds = [
                self._seed.child(owner, twin, n) for n in range(start, min(start + size, count))
            ]
            noise = self._noise.setdefault((owner, twin, start), _KeptNoise(seeds))
            batches.append((slice(start, start + size), noise))
        return batches


def crop(images: np.ndarray, shape: tuple[int, int], px_per_symbol: int = 1) -> np.ndarray:
    """The central `shape` symbols."""
    k, (rows, columns) = px_per_symbol, shape
    top, left = ((n // k - side) // 2 for n, side in zip(images.shape[1:], shape, strict=True))
    return np.ascontiguousarray(
        images[:, top * k : (top + rows) * k, left * k : (left + columns) * k]
    )


def _shape_within(symbols: tuple[int, ...], side: int) -> list[int]:
    """A square of `side`, or as large a rectangle if the code is too narrow for that."""
    rows, columns = symbols
    return [min(rows, side**2 // min(side, columns)), min(columns, side**2 // min(side, rows))]
