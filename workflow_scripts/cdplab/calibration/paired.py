"""Crops of the real scans, each paired with simulated prints of the same template.

The simulated prints keep their random numbers, so their statistics change with the settings alone.
Lengths are in printer dots until they reach a device, since the simulation depends on nothing else.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from cdplab.calibration.least_squares import Prior, Priors, Values, settings_of
from cdplab.calibration.statistics import BlockMeans, Gauge
from cdplab.channel.noise import Noise
from cdplab.channel.printer import MARGIN_DOTS, Paper, print_dots
from cdplab.channel.scanner import scan_paper
from cdplab.config.devices import LONGEST_UM, UM_PER_INCH, PrinterSpec, ScannerSpec
from cdplab.errors import CdplabError
from cdplab.images import Floats, Pairs, Patterns, Scans, centre, enlarge, grey
from cdplab.seeds import Seed

# Who owns a setting: the printer, or a view, which is one scan of each of some prints.
PRINTER, SCANNER, REPEATS, FINE_SCANNER = "printer", "scanner", "repeats", "high_resolution"

# The random effects that set one print or scan apart from others. Two belong to the print.
EFFECTS = 5
INK, JITTER, FOCUS, DOWN, ACROSS = range(EFFECTS)
# For each view, (prints, EFFECTS): logarithms of factors, and shifts in dots.
Effects = Mapping[str, Floats]

PRINTER_PRIORS = {
    "dot_amount_sd": Prior(0.1, 0.9, 1),
    "mottle_sd": Prior(0.06, 1.0, 1),
    "mottle_size_um": Prior(3, 0.35),
    "dot_spread_um": Prior(0.5, 0.4),
    "jitter_um": Prior(0.17, 0.7, 1),
    "jitter_size_um": Prior(0.9, 0.4),
    "grain_sd": Prior(0.22, 0.7, 1.5),
    "grain_size_um": Prior(0.2, 0.45),
    "threshold": Prior(0.35, 0.35, 0.9),
    "softness": Prior(0.15, 0.5, 0.9),
    "ink_transmittance": Prior(0.25, 0.3, 0.8),
    "light_scatter_um": Prior(0.45, 0.4),
}
# The scanner's levels undo any change of it, so no scan can tell.
PAPER_WHITE = 0.93

# Ink outside a crop reaches this far into it.
BORDER_DOTS = 3
SMALLEST_SIDE_DOTS, SMALLEST_SIDE_SYMBOLS = 20, 7
BATCH_DOTS = 8000
# Scanning and measuring this many pixels takes as long as printing a dot.
PIXELS_PER_DOT_OF_WORK = 90
BLOCKS_WANTED = 400
# Simulated prints of each template: those that are fitted, and further ones that show chance.
MOST_COPIES, CHANCE_COPIES = 3, 5


@dataclass(frozen=True)
class View:
    """Scans by one scanner, and which of the prints they show."""

    scans: Scans
    prints: list[int]


class Unknowns:
    """The settings to fit, with priors that suit the scans, and the devices that values make."""

    def __init__(self, views: Mapping[str, View], printer_dpi: float) -> None:
        self.views, self.printer_dpi = views, printer_dpi
        self.pitch_um = UM_PER_INCH / printer_dpi
        owners = {PRINTER: PRINTER_PRIORS}
        owners |= {name: _view_priors(name, view.scans) for name, view in views.items()}
        self.priors = Priors(
            (f"{owner}.{name}", prior) for owner in owners for name, prior in owners[owner].items()
        )

    def printer(self, values: Values) -> PrinterSpec:
        """The printer, with no variation from print to print."""
        settings = self._in_micrometres(settings_of(PRINTER, values))
        return PrinterSpec(
            resolution_dpi=self.printer_dpi,
            ink_absorption=1 - settings.pop("ink_transmittance"),
            paper_white=PAPER_WHITE,
            print_amount_sd=0,
            run_amount_sd=0,
            print_jitter_sd=0,
            **settings,
        )

    def scanner(self, values: Values, view: str) -> ScannerSpec:
        """A view's scanner, with no misregistration and no variation from scan to scan."""
        own = settings_of(view, values)
        settings = settings_of(SCANNER, values) if view == REPEATS else own
        settings["blur_um"] *= own.get("focus", 1)
        del settings["down"], settings["across"]
        # Fitting the greys of solid ink and bare paper keeps them still while the rest moves.
        black, contrast = settings.pop("black"), settings.pop("contrast")
        bare, solid = _flat_reflectances(self.printer(values)) ** settings["gamma"]
        gain = min(contrast / (bare - solid), 20)
        scans = self.views[view].scans
        return ScannerSpec.model_validate(
            self._in_micrometres(settings)
            | {
                "resolution_ppi": self._resolution_ppi(scans),
                "shift_um": 0,
                "scan_blur_sd": 0,
                "gain": gain,
                "mid": np.clip(solid + (0.5 - black) / gain, 0, 1),
                "bit_depth": 8 * scans.pixels.itemsize,
            }
        )

    def _in_micrometres(self, settings: Values) -> dict[str, float]:
        return {
            name: min(value * self.pitch_um, LONGEST_UM) if name.endswith("_um") else value
            for name, value in settings.items()
        }

    def _resolution_ppi(self, scans: Scans) -> float:
        ppi = round(self.printer_dpi * scans.px_per_symbol / scans.dots_per_symbol, 2)
        if not 72 <= ppi <= 25_600:
            raise CdplabError(
                f"{scans.px_per_symbol} px per symbol of {scans.dots_per_symbol} dots at "
                f"{self.printer_dpi:g} dpi is {ppi:.0f} ppi, and a scanner has 72 to 25,600. "
                "Check the printer's dpi and the dots per symbol."
            )
        return ppi


def _view_priors(view: str, scans: Scans) -> dict[str, Prior]:
    pixel_dots = scans.dots_per_symbol / scans.px_per_symbol
    offsets = dict.fromkeys(("down", "across"), Prior(0, 0.2 * max(1, pixel_dots), additive=True))
    if view == REPEATS:  # the scanner is that of the originals
        return offsets | {"focus": Prior(1, 0.1)}
    black, white = np.quantile(grey(scans.pixels[:, ::3, ::3]), [0.02, 0.995]).tolist()
    contrast = max(white - black, 0.02)
    return offsets | {
        "blur_um": Prior(math.hypot(0.2, 0.55 * pixel_dots), 0.5),
        "noise_sd": Prior(0.025, 0.9, 1),
        "gamma": Prior(0.6, 0.35),
        "sharpen": Prior(0.4, 1.5, 15),
        "sharpen_radius_um": Prior(math.hypot(0.45, 0.7 * pixel_dots), 0.5),
        "black": Prior(black, 0.25 * contrast, additive=True),
        "contrast": Prior(1.1 * contrast, 0.35),
    }


def _flat_reflectances(printer: PrinterSpec) -> Floats:
    """Of bare paper and of solid ink."""
    coverage = expit((np.array([0, 1]) - printer.threshold) / printer.softness)
    return printer.paper_white * (1 - printer.ink_absorption * coverage) ** 2


class PairedSimulation:
    """The first `prints` prints, cropped so that simulating them takes about `work` dots.

    It calls the channel's two steps itself: each print has effects of its own, scans stay
    unrounded, and a change of the scanner reuses the prints.
    """

    def __init__(
        self, templates: Patterns, unknowns: Unknowns, seed: Seed, prints: int, work: int
    ) -> None:
        self.unknowns, self.priors, views = unknowns, unknowns.priors, unknowns.views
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
        # With few real symbols, several copies of each keep the simulation's own error small.
        self._copies = int(np.clip(side**2 / math.prod(shape), 1, MOST_COPIES))
        inner = [n - 2 * border for n in shape]
        block_dots = np.clip(
            math.sqrt(count * math.prod(inner) / BLOCKS_WANTED) * dots_per_symbol, 4, 8
        )
        block = int(np.clip(block_dots // dots_per_symbol, 1, min(inner) // 2))
        rows, columns = (n // block * block + 2 * border for n in inner)

        self.shape = rows, columns
        crops = centre(templates[:count], self.shape)
        self._dots = torch.from_numpy(enlarge(crops, dots_per_symbol)).float()
        self._dots_per_symbol, self._seed = dots_per_symbol, seed
        self.gauges, real = {}, {}
        for name, members in self.prints.items():
            scans = views[name].scans[: len(members)].centre(self.shape)
            self.gauges[name] = Gauge(Pairs(crops[members], scans), border, block)
            real[name] = grey(scans.pixels)
        self.real = {name: self._measure(name, real) for name in real}
        self._noise: dict[tuple[str, int, int], Noise] = {}
        self._printed: tuple[object, list[Tensor]] = (None, [])
        self._scanned: dict[str, tuple[object, list[Floats], BlockMeans]] = {}

    def no_effects(self) -> Effects:
        return {name: np.zeros((len(members), EFFECTS)) for name, members in self.prints.items()}

    def simulate(self, position: Floats, effects: Effects) -> dict[str, BlockMeans]:
        """Each view's statistics. Only what has changed since the last call is done again."""
        values = self.priors.values_at(position)
        printing = (settings_of(PRINTER, values), effects[SCANNER][:, :FOCUS].tolist())
        if printing != self._printed[0]:
            papers = [self._print(values, effects[SCANNER], copy) for copy in range(self._copies)]
            self._printed, self._scanned = (printing, papers), {}
        for name in self.prints:
            owners = [name, SCANNER] if name == REPEATS else [name]
            scanning = [(settings_of(each, values), effects[each].tolist()) for each in owners]
            if name in self._scanned and self._scanned[name][0] == scanning:
                continue
            scans = [
                self._scan(name, paper, values, effects[name], copy)
                for copy, paper in enumerate(self._printed[1])
            ]
            earlier = self._scanned[SCANNER][1] if name == REPEATS else scans
            each = [
                self._measure(name, {SCANNER: b, name: a})
                for a, b in zip(scans, earlier, strict=True)
            ]
            mean = BlockMeans(
                np.mean([m.levels for m in each], axis=0), np.mean([m.powers for m in each], axis=0)
            )
            self._scanned[name] = (scanning, scans, mean)
        return {name: self._scanned[name][2] for name in self.prints}

    def differences(self, position: Floats, effects: Effects) -> dict[str, Floats]:
        """For each view, simulated less real: (prints, statistics)."""
        simulated = self.simulate(position, effects)
        return {name: simulated[name].by_print() - self.real[name].by_print() for name in self.real}

    def chance_differences(self, position: Floats, effects: Effects) -> dict[str, Floats]:
        """Samples of the `differences` that would remain if the settings and effects were right."""
        values = self.priors.values_at(position)
        found: dict[str, list[Floats]] = {name: [] for name in self.prints}
        for copy in range(self._copies, self._copies + CHANCE_COPIES):
            papers = self._print(values, effects[SCANNER], copy)
            scans = {name: self._scan(name, papers, values, effects[name], copy) for name in found}
            for name in found:
                found[name].append(self._measure(name, scans).by_print())
        scale = math.sqrt((1 + 1 / self._copies) * CHANCE_COPIES / (CHANCE_COPIES - 1))
        return {
            name: scale * np.concatenate(each - np.mean(each, axis=0))
            for name, each in found.items()
        }

    def _measure(self, view: str, scans: Mapping[str, Floats]) -> BlockMeans:
        earlier = scans[SCANNER][self.prints[view]] if view == REPEATS else None
        measured = self.gauges[view].measure(scans[view], earlier)
        if not np.isfinite(measured.by_print()).all():
            raise CdplabError(
                "The fit diverged: its statistics aren't numbers. Check --printer-dpi and "
                "--dots-per-symbol, or try another --seed."
            )
        return measured

    def _print(self, values: Values, effects: Floats, copy: int) -> Tensor:
        printer = self.unknowns.printer(values)
        factors = torch.from_numpy(np.exp(effects)).float()[..., None, None]
        papers = []
        for part, noise in self._batches(PRINTER, copy, len(effects)):
            own = printer.model_copy(
                update={"jitter_um": printer.jitter_um * factors[part, JITTER]}
            )
            ink = self._dots[part] * factors[part, INK]
            papers.append(print_dots(ink, own, noise, noise).reflectance)
        return torch.cat(papers)

    def _scan(
        self, view: str, papers: Tensor, values: Values, effects: Floats, copy: int
    ) -> Floats:
        scanner, pitch_um = self.unknowns.scanner(values, view), self.unknowns.pitch_um
        offset = np.array([values[f"{view}.down"], values[f"{view}.across"]])
        shifts_um = torch.from_numpy((effects[:, DOWN:] + offset) * pitch_um)
        blurs_um = torch.from_numpy(scanner.blur_um * np.exp(effects[:, FOCUS]))
        scans = []
        for part, noise in self._batches(view, copy, len(effects)):
            own = scanner.model_copy(
                update={"offset_um": shifts_um[part], "blur_um": blurs_um[part]}
            )
            paper = Paper(papers[self.prints[view][part]], pitch_um)
            scans.append(scan_paper(paper, own, noise, self._dots_per_symbol))
        return torch.cat(scans).numpy()

    def _batches(self, owner: str, copy: int, count: int) -> list[tuple[slice, Noise]]:
        """Batches small enough to stay in the processor's cache."""
        size = max(1, BATCH_DOTS // self._dots[0].numel())
        batches = []
        for start in range(0, count, size):
            seeds = [self._seed.child(owner, copy, n) for n in range(count)[start : start + size]]
            noise = self._noise.setdefault((owner, copy, start), _KeptNoise(seeds))
            batches.append((slice(start, start + size), noise))
        return batches


@dataclass(frozen=True)
class _KeptNoise(Noise):
    _draws: dict[str, Tensor] = field(default_factory=dict)

    def normal(self, purpose: str, like: Tensor, *shape: int) -> Tensor:
        if purpose not in self._draws:
            self._draws[purpose] = super().normal(purpose, like, *shape)
        return self._draws[purpose]


def _shape_within(symbols: tuple[int, ...], side: int) -> list[int]:
    """A square of `side`, or as large a rectangle if the code is too narrow for that."""
    rows, columns = symbols
    return [min(rows, side**2 // min(side, columns)), min(columns, side**2 // min(side, rows))]
