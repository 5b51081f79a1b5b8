"""Simulated originals and fakes, from a model of the user's own printer and scanner.

The forger has a better scanner. He photocopies a print, or estimates its template and reprints that
on the user's printer or a better one, or imitates the print, flaws and all, on a far finer press.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from PIL import Image

from cdplab.attacks import Compact, Copier
from cdplab.calibration.fit import MOST_PRINTS, fit_channel
from cdplab.channel.simulate import print_and_scan
from cdplab.channel.templates import draw_templates
from cdplab.config.devices import UM_PER_INCH, PrinterSpec, ScannerSpec
from cdplab.config.preset_files import PRINTER_FILE, SCANNER_FILE, load_printer, load_scanner
from cdplab.config.templates import TemplateSpec
from cdplab.errors import CdplabError
from cdplab.images import Pairs, Patterns, Pixels, Scans, grey
from cdplab.runtime import Runtime
from cdplab.scans.registration.single import RegistrationError
from cdplab.scans.registration.views import blur
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture, align
from cdplab.verification.dataset import FEWEST_SYMBOLS
from cdplab.verification.settings import BETTER_PRESS, PHOTOCOPY, REPRINT, Effort, schedule

# The simulator's work grows with the dots, so large codes are simulated in part.
LONGEST_SIDE_SYMBOLS, LONGEST_SIDE_DOTS, SHORTEST_CUT_SYMBOLS = 64, 128, 32
FORGER_PX_PER_SYMBOL = (8, 16)
FORGER_BLUR_DOTS = 0.2
NO_DOT_GAIN = 0.5
PRESS_LENGTHS = "dot_spread_um", "jitter_um", "jitter_size_um"
PRESS_FLAWS = "dot_amount_sd", "mottle_sd", "grain_sd"
VALIDATION_SHARE = 8

FINER = 4
# Fine dots are slow to simulate. A part's likeness varies more than the whole's, which is safe.
LONGEST_SIDE_FINE_DOTS = 192
SHARPENING, SHARPENING_RADIUS_DOTS = 1.5, 0.4
HALFTONE_CONTRAST = 70

# Captures, each with the enrolled scan that it is shown against.
Comparisons = list[tuple[Capture, Capture]]


@dataclass(frozen=True)
class Simulation:
    printer: PrinterSpec
    scanner: ScannerSpec
    design: TemplateSpec
    px_per_symbol: int
    """That of the model, to which every simulated capture is aligned."""
    press: PrinterSpec | None = None
    """What prints the codes at their true size, if not `printer`."""

    @property
    def forgers_scanner(self) -> ScannerSpec:
        """At least twice as sharp as the verifier's, with half its noise and a neutral tone."""
        pitch_um = self.printer.dot_pitch_um
        px_per_symbol = int(np.clip(2 * self.px_per_symbol, *FORGER_PX_PER_SYMBOL))
        better = {
            "resolution_ppi": px_per_symbol * UM_PER_INCH / pitch_um / self.design.dots_per_symbol,
            "blur_um": min(self.scanner.blur_um / 2, FORGER_BLUR_DOTS * pitch_um),
            "noise_sd": self.scanner.noise_sd / 2,
        }
        exact = dict.fromkeys(("offset_um", "shift_um", "scan_blur_sd", "sharpen"), 0.0)
        neutral = {"gamma": 0.6, "gain": 1.0, "mid": 0.5, "bit_depth": 16}
        return self.scanner.model_copy(update=better | exact | neutral)

    @property
    def better_presses(self) -> tuple[Self, Self]:
        """With dots of half the size, and with the user's dot gain or none."""
        return self.with_press(2), self.with_press(2, NO_DOT_GAIN)

    def with_press(self, finer: int, ink_threshold: float | None = None) -> Self:
        """A forger's press with `finer` times as many dots each way, and less of every flaw."""
        own = self.printer
        better = {
            "resolution_dpi": own.resolution_dpi * finer,
            "threshold": ink_threshold or own.threshold,
            **{name: getattr(own, name) / finer for name in PRESS_LENGTHS},
            **{name: getattr(own, name) / 2 for name in PRESS_FLAWS},
        }
        return replace(self, press=own.model_copy(update=better))

    def templates(self, count: int, seed: Seed) -> Patterns:
        """Fresh ones: the user's own are secrets, and no simulation needs them."""
        return draw_templates(self.design, [seed.child("template", n) for n in range(count)])

    def scan(
        self, patterns: Patterns, seed: Seed, scanner: ScannerSpec | None = None, name: str = ""
    ) -> Scans:
        """One seed is one set of prints, each of which has a run of its own."""
        return print_and_scan(
            patterns,
            self.press or self.printer,
            scanner or self.scanner,
            [seed.child("print", number) for number in range(len(patterns))],
            scan=name,
            dots_per_symbol=self.design.dots_per_symbol,
            symbols_per_side=self.design.symbols,
            code_dpi=self.printer.resolution_dpi,
        )

    def capture(
        self, templates: Patterns, patterns: Patterns, seed: Seed, name: str = ""
    ) -> list[Capture | None]:
        """Prints `patterns`, and aligns each scan as `verify` would. None if that fails."""
        captures: list[Capture | None] = [None] * len(templates)
        for number, pixels in enumerate(self.scan(patterns, seed, name=name).pixels):
            with suppress(RegistrationError):
                captures[number] = align(templates[number], pixels, self.px_per_symbol)
        return captures

    def originals(self, count: int, seed: Seed) -> list[Capture]:
        templates = self.templates(count, seed)
        captures = [each for each in self.capture(templates, templates, seed) if each]
        if len(captures) < max(2, math.ceil(count / 2)):
            raise CdplabError(
                "Most simulated prints don't show their codes, so the calibration can't be right. "
                "Check --dots-per-symbol and --calibration, or print larger codes or symbols."
            )
        return captures


def read_calibration(folder: Path) -> tuple[PrinterSpec, ScannerSpec]:
    printer = load_printer(folder / PRINTER_FILE)
    if not isinstance(printer, PrinterSpec):
        raise CdplabError(f"{folder / PRINTER_FILE} is not a physical printer.")
    return printer, load_scanner(folder / SCANNER_FILE)


def calibrate_roughly(
    originals: Sequence[Capture], printer_dpi: float, dots_per_symbol: int, seed: Seed
) -> tuple[PrinterSpec, ScannerSpec]:
    some = originals[:MOST_PRINTS]
    pixels = np.stack([each.pixels.astype(np.uint16) * _to_16_bits(each) for each in some])
    scans = Scans(pixels, some[0].px_per_symbol, dots_per_symbol)
    pairs = Pairs(np.stack([each.template for each in some]), scans)
    fitted = fit_channel(pairs, printer_dpi, seed, rough=True)
    return fitted.printer, fitted.scanner


def design_like(originals: Sequence[Capture], dots_per_symbol: int) -> TemplateSpec:
    affordable = max(LONGEST_SIDE_DOTS // dots_per_symbol, SHORTEST_CUT_SYMBOLS)
    area = math.isqrt(originals[0].template.size)
    return TemplateSpec(
        symbols=min(area, LONGEST_SIDE_SYMBOLS, affordable),
        ink_density=float(np.mean([each.template.mean() for each in originals])),
        dots_per_symbol=dots_per_symbol,
    )


def _to_16_bits(capture: Capture) -> np.uint16:
    return np.uint16(0xFFFF // np.iinfo(capture.pixels.dtype).max)


@dataclass(frozen=True)
class Forger:
    devices: Simulation
    attack: Compact

    @classmethod
    def train(cls, devices: Simulation, effort: Effort, seed: Seed) -> Self:
        own = _seen_finely(devices, effort.practice_codes + 1, seed)
        spec = Compact.model_validate(schedule(effort.attacker_steps))
        checking = max(1, len(own) // VALIDATION_SHARE)
        attack = spec.using(Runtime(seed, "cpu"))
        return cls(devices, attack.fit(*own[checking:].arrays, validation=own[:checking].arrays))

    def reprints(self, count: int, seed: Seed) -> tuple[list[Capture | None], float]:
        """Each from one print of a fresh code. Also the share of symbols estimated wrongly."""
        stolen = _seen_finely(self.devices, count, seed)
        guesses = self.attack.estimate(stolen.scans.pixels)
        fakes = self.devices.capture(stolen.templates, guesses, seed.child("fake"))
        return fakes, float(np.mean(guesses != stolen.templates))

    def better_reprints(self, count: int, seed: Seed) -> list[Capture | None]:
        """Cleaner prints can make up for wrong symbols."""
        stolen = _seen_finely(self.devices, count, seed)
        guesses = self.attack.estimate(stolen.scans.pixels)
        return [
            fake
            for n, press in enumerate(self.devices.better_presses[:count])
            for fake in press.capture(stolen.templates[n::2], guesses[n::2], seed.child("fake", n))
        ]


@dataclass(frozen=True)
class SimulatedProbes:
    """Fresh codes from the simulator: originals, and fakes by kind."""

    originals: list[Capture]
    fakes: dict[str, list[Capture | None]]
    attacker_ber: float

    @classmethod
    def by(cls, forger: Forger, reprints: int, others: int, seed: Seed) -> Self:
        estimated, ber = forger.reprints(reprints, seed.child(REPRINT))
        fakes = {
            PHOTOCOPY: photocopies(forger.devices, others, seed.child(PHOTOCOPY)),
            REPRINT: estimated,
            BETTER_PRESS: forger.better_reprints(others, seed.child(BETTER_PRESS)),
        }
        return cls(forger.devices.originals(others, seed.child("originals")), fakes, ber)


def photocopies(devices: Simulation, count: int, seed: Seed) -> list[Capture | None]:
    """In a copier's text mode and its photo mode by turns."""
    stolen = _seen_finely(devices, count, seed)
    modes = Copier(halftone="threshold"), Copier(halftone="error_diffusion")
    dots = [
        modes[n % 2]
        .using(
            Runtime(seed),
            px_per_symbol=stolen.scans.px_per_symbol,
            dots_per_symbol=stolen.scans.dots_per_symbol,
        )
        .estimate(stolen.scans.pixels[n])
        for n in range(count)
    ]
    return devices.capture(stolen.templates, np.stack(dots), seed.child("fake"))


def _seen_finely(devices: Simulation, count: int, seed: Seed) -> Pairs:
    templates = devices.templates(count, seed)
    return Pairs(templates, devices.scan(templates, seed, devices.forgers_scanner, "forger"))


@dataclass(frozen=True)
class Rivals:
    """Simulated captures, each with the enrolled scan that it is shown against."""

    rescans: Comparisons
    other_prints: Comparisons
    """Of the true template."""
    imitations: Comparisons


def simulate_rivals(devices: Simulation, count: int, seed: Seed) -> Rivals:
    design = devices.design
    side = max(LONGEST_SIDE_FINE_DOTS // FINER // design.dots_per_symbol, FEWEST_SYMBOLS)
    devices = replace(
        devices, design=design.model_copy(update={"symbols": min(side, design.symbols)})
    )
    templates = devices.templates(count, seed)
    enrolled = devices.capture(templates, templates, seed)

    def with_enrolled(captures: list[Capture | None]) -> Comparisons:
        found = [(a, b) for a, b in zip(captures, enrolled, strict=True) if a and b]
        if len(found) < 2:
            raise CdplabError("Too few simulated prints show their codes. Check --calibration.")
        return found

    stolen = devices.scan(templates, seed, devices.forgers_scanner, "forger").pixels
    dots = devices.design.symbols * design.dots_per_symbol * FINER
    pictures = np.stack([_picture(scan, dots, n % 2 == 1) for n, scan in enumerate(stolen)])
    press = devices.with_press(FINER, NO_DOT_GAIN)
    return Rivals(
        with_enrolled(devices.capture(templates, templates, seed, "again")),
        with_enrolled(devices.capture(templates, templates, seed.child("other"))),
        with_enrolled(press.capture(templates, pictures, seed.child("imitation"))),
    )


def _picture(scan: Pixels, side: int, halftoned: bool) -> Patterns:
    """Sharpened beforehand, to make up for the scanner's blur and the paper's."""
    image = np.asarray(cv2.resize(grey(scan), (side, side), interpolation=cv2.INTER_AREA), "f4")
    image += SHARPENING * (image - blur(image, SHARPENING_RADIUS_DOTS * FINER))
    deviations = (image - image.mean()) / (image.std() + 1e-6)
    if not halftoned:
        return np.asarray(deviations < 0)
    levels = (128 + HALFTONE_CONTRAST * deviations).clip(0, 255).astype(np.uint8)
    return ~np.asarray(Image.fromarray(levels).convert("1"))
