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
from cdplab.attacks.base import Attack
from cdplab.calibration.fit import MOST_PRINTS, fit_channel
from cdplab.channel.channel import Channel
from cdplab.channel.templates import random_codes
from cdplab.config.devices import UM_PER_INCH, PrinterSpec, ScannerSpec
from cdplab.config.preset_files import PRINTER_FILE, SCANNER_FILE, load_printer, load_scanner
from cdplab.errors import CdplabError
from cdplab.evaluation.game import Forger
from cdplab.images import Pairs, Patterns, Pixels, Scans, grey
from cdplab.runtime import Runtime
from cdplab.scans.registration.single import RegistrationError
from cdplab.scans.registration.views import blur
from cdplab.seeds import Seed, for_each
from cdplab.verification.captures import Capture, align
from cdplab.verification.dataset import FEWEST_SYMBOLS
from cdplab.verification.settings import BETTER_PRESS, PHOTOCOPY, REPRINT, Effort, schedule

# The simulator's work grows with the dots, so large codes are simulated in part.
LONGEST_SIDE_SYMBOLS, LONGEST_SIDE_DOTS, SHORTEST_CUT_SYMBOLS = 64, 128, 32
FORGER_PX_PER_SYMBOL = (8, 16)
FORGER_BLUR_DOTS = 0.2
VALIDATION_SHARE = 8
NO_DOT_GAIN = 0.5
PRESS_LENGTHS = "dot_spread_um", "jitter_um", "jitter_size_um"
PRESS_FLAWS = "dot_amount_sd", "mottle_sd", "grain_sd"

IMITATION_FINER = 4
# Fine dots are slow to simulate. A part's likeness varies more than the whole's, which is safe.
LONGEST_SIDE_FINE_DOTS = 192
SHARPENING, SHARPENING_RADIUS_DOTS = 1.5, 0.4
HALFTONE_CONTRAST = 70

# Captures, each with the enrolled scan that it is shown against.
Comparisons = list[tuple[Capture, Capture]]


def read_calibration(folder: Path) -> tuple[PrinterSpec, ScannerSpec]:
    printer = load_printer(folder / PRINTER_FILE)
    if not isinstance(printer, PrinterSpec):
        raise CdplabError(f"{folder / PRINTER_FILE} is not a physical printer.")
    return printer, load_scanner(folder / SCANNER_FILE)


def calibrate_roughly(
    originals: Sequence[Capture], printer_dpi: float, dots_per_symbol: int, seed: Seed
) -> tuple[PrinterSpec, ScannerSpec]:
    some = originals[:MOST_PRINTS]
    pixels = np.stack([each.pixels for each in some])
    pixels = pixels * np.uint16(0xFFFF // np.iinfo(pixels.dtype).max)
    scans = Scans(pixels, some[0].px_per_symbol, dots_per_symbol)
    pairs = Pairs(np.stack([each.template for each in some]), scans)
    fitted = fit_channel(pairs, printer_dpi, seed, rough=True)
    return fitted.printer, fitted.scanner


@dataclass(frozen=True)
class SimulatedProbes:
    """Fresh codes for the template test: originals, and fakes by kind."""

    originals: list[Capture]
    fakes: dict[str, list[Capture | None]]
    attacker_ber: float


@dataclass(frozen=True)
class SimulatedComparisons:
    """Fresh codes for the comparison with an enrolled scan."""

    rescans: Comparisons
    other_prints: Comparisons
    """Of the true template."""
    imitations: Comparisons


@dataclass(frozen=True)
class Simulation:
    """Captures of fresh codes: the user's own are secrets, and no simulation needs them.

    Each is aligned as `verify` would align it, and is None if that fails.
    """

    channel: Channel
    symbols: int
    ink_density: float
    px_per_symbol: int
    """That of the model."""

    @classmethod
    def like(
        cls, originals: Sequence[Capture], presets: tuple[PrinterSpec, ScannerSpec], dots: int
    ) -> Self:
        affordable = max(LONGEST_SIDE_DOTS // dots, SHORTEST_CUT_SYMBOLS)
        return cls(
            Channel(*presets, dots_per_symbol=dots, device="cpu"),
            symbols=min(math.isqrt(originals[0].template.size), LONGEST_SIDE_SYMBOLS, affordable),
            ink_density=float(np.mean([each.template.mean() for each in originals])),
            px_per_symbol=originals[0].px_per_symbol,
        )

    def originals(self, count: int, seed: Seed, press: Channel | None = None) -> list[Capture]:
        """From the user's printer, or from another `press`."""
        codes = self._codes(count, seed)
        captures = list(filter(None, self._aligned(codes, (press or self.channel)(codes, seed))))
        if len(captures) < max(2, math.ceil(count / 2)):
            raise CdplabError(
                "Most simulated prints don't show their codes, so the calibration can't be right. "
                "Check --dots-per-symbol and --calibration, or print larger codes or symbols."
            )
        return captures

    def photocopies(self, count: int, seed: Seed) -> list[Capture | None]:
        """In a copier's text mode and its photo mode by turns."""
        modes = Copier(halftone="threshold"), Copier(halftone="error_diffusion")
        return self._forged(
            [self._forger(mode.using(Runtime(seed))) for mode in modes], count, seed
        )

    def train_forger(self, effort: Effort, seed: Seed) -> Forger:
        """One who estimates a template from one print, and reprints it on the user's printer."""
        count = effort.practice_codes + 1
        checking = max(1, count // VALIDATION_SHARE)
        attack = Compact(validation_codes=checking, **schedule(effort.attacker_steps))
        return self._forger(attack.using(Runtime(seed, "cpu"))).fit(self._codes(count, seed), seed)

    def probes(self, forger: Forger, reprints: int, others: int, seed: Seed) -> SimulatedProbes:
        """So many of the forger's `reprints`, and `others` of each other kind."""
        own = seed.child(REPRINT)
        codes = self._codes(reprints, own)
        estimates = forger.estimate(codes, own)
        # Cleaner prints can make up for wrong symbols.
        better = [replace(forger, reprints_on=press) for press in self.better_presses]
        fakes = {
            PHOTOCOPY: self.photocopies(others, seed.child(PHOTOCOPY)),
            REPRINT: self._aligned(codes, forger.reprint(estimates, own)),
            BETTER_PRESS: self._forged(better, others, seed.child(BETTER_PRESS)),
        }
        ber = float(np.mean(estimates != codes))
        return SimulatedProbes(self.originals(others, seed.child("originals")), fakes, ber)

    def comparisons(self, count: int, seed: Seed) -> SimulatedComparisons:
        side = LONGEST_SIDE_FINE_DOTS // IMITATION_FINER // self.channel.dots_per_symbol
        small = replace(self, symbols=min(max(side, FEWEST_SYMBOLS), self.symbols))
        codes = small._codes(count, seed)
        enrolled = self._aligned(codes, self.channel(codes, seed))

        def with_enrolled(captures: list[Capture | None]) -> Comparisons:
            found = [(a, b) for a, b in zip(captures, enrolled, strict=True) if a and b]
            if len(found) < 2:
                raise CdplabError("Too few simulated prints show their codes. Check --calibration.")
            return found

        press = self._press(IMITATION_FINER, NO_DOT_GAIN)
        imitators = [self._forger(_Imitation(halftoned=each), press) for each in (False, True)]
        return SimulatedComparisons(
            with_enrolled(self._aligned(codes, self.channel(codes, seed, scan="again"))),
            with_enrolled(self._aligned(codes, self.channel(codes, seed.child("other")))),
            with_enrolled(small._forged(imitators, count, seed)),
        )

    @property
    def better_presses(self) -> tuple[Channel, Channel]:
        """With dots of half the size, and with the user's dot gain or none."""
        return self._press(2), self._press(2, NO_DOT_GAIN)

    def _press(self, finer: int, ink_threshold: float | None = None) -> Channel:
        """A forger's press with `finer` times as many dots each way, and less of every flaw."""
        own, dots = self.channel.printer, self.channel.dots_per_symbol
        better = {
            "resolution_dpi": own.resolution_dpi * finer,
            "threshold": ink_threshold or own.threshold,
            **{name: getattr(own, name) / finer for name in PRESS_LENGTHS},
            **{name: getattr(own, name) / 2 for name in PRESS_FLAWS},
        }
        # Not by `with_printer`: a forger's devices may be finer than any preset is allowed to be.
        devices = own.model_copy(update=better), self.channel.scanner
        return Channel(*devices, dots_per_symbol=dots, code_dpi=own.resolution_dpi, device="cpu")

    def _forger(self, attack: Attack, press: Channel | None = None) -> Forger:
        """With a scanner at least twice as sharp as the user's, of half the noise and neutral."""
        own, pitch_um = self.channel.scanner, self.channel.printer.dot_pitch_um
        px_per_symbol = int(np.clip(2 * self.px_per_symbol, *FORGER_PX_PER_SYMBOL))
        better = {
            "resolution_ppi": px_per_symbol * UM_PER_INCH / pitch_um / self.channel.dots_per_symbol,
            "blur_um": min(own.blur_um / 2, FORGER_BLUR_DOTS * pitch_um),
            "noise_sd": own.noise_sd / 2,
        }
        exact = dict.fromkeys(("offset_um", "shift_um", "scan_blur_sd", "sharpen"), 0.0)
        neutral = {"gamma": 0.6, "gain": 1.0, "mid": 0.5, "bit_depth": 16}
        sees = self.channel.with_scanner(own.model_copy(update=better | exact | neutral))
        return Forger(attack, sees, reprints_on=press or self.channel)

    def _codes(self, count: int, seed: Seed) -> Patterns:
        return random_codes(count, self.symbols, seed, ink_density=self.ink_density)

    def _forged(self, forgers: Sequence[Forger], count: int, seed: Seed) -> list[Capture | None]:
        """By each of the forgers in turn, from the originals that `seed` gives."""
        codes, prints = self._codes(count, seed), for_each(seed, count)
        captures: list[Capture | None] = [None] * count
        for first, forger in enumerate(forgers[:count]):
            turn = slice(first, None, len(forgers))
            captures[turn] = self._aligned(codes[turn], forger.forge(codes[turn], prints[turn]))
        return captures

    def _aligned(self, codes: Patterns, scans: Pixels) -> list[Capture | None]:
        captures: list[Capture | None] = [None] * len(codes)
        for number, scan in enumerate(scans):
            with suppress(RegistrationError):
                captures[number] = align(codes[number], scan, self.px_per_symbol)
        return captures


class _Imitation(Attack):
    """The picture of a print in far finer dots, sharpened to make up for the scanner and paper."""

    keeps_the_grid = False

    halftoned: bool = False

    def estimate(self, scans: Pixels) -> Patterns:
        side = scans.shape[-1] // self.px_per_symbol * self.dots_per_symbol * IMITATION_FINER
        return np.stack([self._dots(scan, side) for scan in scans])

    def _dots(self, scan: Pixels, side: int) -> Patterns:
        image = np.asarray(cv2.resize(grey(scan), (side, side), interpolation=cv2.INTER_AREA), "f4")
        image += SHARPENING * (image - blur(image, SHARPENING_RADIUS_DOTS * IMITATION_FINER))
        deviations = (image - image.mean()) / (image.std() + 1e-6)
        if not self.halftoned:
            return np.asarray(deviations < 0)
        levels = (128 + HALFTONE_CONTRAST * deviations).clip(0, 255).astype(np.uint8)
        return ~np.asarray(Image.fromarray(levels).convert("1"))
