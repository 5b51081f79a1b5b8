"""Printers and scanners. Lengths are in micrometres, so any printer pairs with any scanner.

Every `_sd` is the standard deviation of the logarithm of a factor, and every blur or spread
length is the standard deviation of a Gaussian.
"""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from cdplab.config.spec import Name, Spec
from cdplab.errors import CdplabError

UM_PER_INCH = 25_400
LONGEST_UM = 500
MAX_SCAN_PX = 8192
# A blur's work grows with its length times the image's area. This much takes seconds a print.
MAX_BLURRED_DOTS = 2**24
MAX_BLURRED_PX = 2**33

Length = Annotated[float, Field(gt=0, le=LONGEST_UM)]
Offset = Annotated[float, Field(ge=0, le=LONGEST_UM)]
LogSd = Annotated[float, Field(ge=0, le=2)]


class PrinterSpec(Spec):
    """A printer and its paper."""

    kind: Literal["printer"] = "printer"
    resolution_dpi: float = Field(ge=72, le=4800)
    """Printer dots per inch."""
    dot_amount_sd: LogSd
    """Variation of the amount of ink from dot to dot."""
    print_amount_sd: LogSd
    """Variation of the amount of ink from print to print within a run."""
    run_amount_sd: LogSd
    """Variation of the amount of ink from one print run to the next."""
    mottle_sd: LogSd = 0.0
    """Variation of the amount of ink from place to place within a print."""
    mottle_size_um: Length = 125.0
    """Distance over which that variation is alike."""
    dot_spread_um: Length
    """How far ink spreads."""
    jitter_um: Offset
    """How far ink lands off target, along each axis."""
    jitter_size_um: Length
    """Distance over which that displacement is alike."""
    print_jitter_sd: LogSd
    """Variation of `jitter_um` from print to print."""
    grain_sd: LogSd
    """Strength of paper and toner grain."""
    grain_size_um: Length
    """Size of that grain."""
    threshold: float = Field(gt=0, lt=1)
    """Ink level that half covers the paper. Under 0.5, dots grow: mechanical dot gain."""
    softness: float = Field(ge=0.005, le=1)
    """Width of the transition from bare to covered."""
    ink_absorption: float = Field(gt=0, le=1)
    """Share of light that solid ink absorbs on one pass."""
    light_scatter_um: Length
    """How far light travels inside the paper: optical dot gain."""
    paper_white: float = Field(gt=0, le=1)
    """Reflectance of paper with no ink."""

    @property
    def dot_pitch_um(self) -> float:
        return UM_PER_INCH / self.resolution_dpi


class ScannerSpec(Spec):
    """A scanner or camera, with the registration that follows it."""

    kind: Literal["scanner"] = "scanner"
    resolution_ppi: float = Field(ge=72, le=25_600)
    """Pixels per inch. Registered scans have the nearest whole number of pixels per symbol."""
    offset_um: float = Field(default=0.0, ge=-LONGEST_UM, le=LONGEST_UM)
    """Misregistration that every scan shares, along each axis: a bias of the alignment."""
    shift_um: Offset
    """Misregistration that is new in each scan, along each axis."""
    blur_um: Length
    """Blur of the optics."""
    scan_blur_sd: LogSd
    """Variation of `blur_um` from scan to scan."""
    noise_sd: LogSd
    """Lognormal noise of each pixel."""
    gamma: float = Field(ge=0.1, le=5)
    """Exponent of the tone curve."""
    sharpen: float = Field(ge=0, le=20)
    """Strength of the unsharp mask."""
    sharpen_radius_um: Length
    """Radius of the unsharp mask."""
    gain: float = Field(gt=0, le=20)
    """Contrast of the levels adjustment."""
    mid: float = Field(ge=0, le=1)
    """Level that the adjustment maps to mid grey."""
    bit_depth: Annotated[Literal[8, 16], BeforeValidator(TypeAdapter(int).validate_python)] = 8
    """Bits per pixel."""

    def px_per_symbol(self, dot_pitch_um: float, dots_per_symbol: int) -> int:
        return max(1, round(self.resolution_ppi * dot_pitch_um * dots_per_symbol / UM_PER_INCH))


class Uncertainty(Spec):
    """What the scans that a printer was calibrated on couldn't tell about it."""

    scanner: ScannerSpec
    """The scanner that made them. With it, the printer is as sure as the fit."""
    high_resolution_scanner: ScannerSpec | None = None
    """A finer scanner that was fitted with them, of which the same holds."""
    assumed: list[str]
    """Settings that the scans don't determine, as `printer.grain_sd` or `scanner.blur_um`."""
    alternatives: dict[Name, dict[str, float]]
    """Other printers that explain the scans as well: for each, the settings to replace."""

    def applies_to(self, scanner: ScannerSpec) -> bool:
        """Whether results with `scanner` depend on what was assumed."""
        return scanner not in (self.scanner, self.high_resolution_scanner)


GAUSSIAN_SHAPE = 2.0

Level = Annotated[float, Field(ge=0, le=255)]
Sigma = Annotated[float, Field(ge=0.1, le=255)]


class ChannelFamily(Spec):
    """Memoryless channels that differ only in how noisy they are."""

    family: Literal["lognormal", "generalised_gaussian"]
    """The distribution of a symbol's grey, before it is rounded and clipped to 0..255."""
    ink_level: Level = 50.0
    """Mean grey of an inked symbol."""
    paper_level: Level = 150.0
    """Mean grey of a blank symbol."""
    shape: float = Field(default=GAUSSIAN_SHAPE, ge=0.5, le=20)
    """Exponent of the generalised Gaussian: 1 is Laplace, 2 Gaussian, and more is flatter."""

    @model_validator(mode="after")
    def _is_a_channel(self) -> Self:
        if self.ink_level >= self.paper_level:
            raise ValueError("ink_level must be darker (lower) than paper_level.")
        if self.family == "lognormal" and self.ink_level < 1:
            raise ValueError("a lognormal channel needs an ink_level of at least 1.")
        if self.family == "lognormal" and self.shape != GAUSSIAN_SHAPE:
            raise ValueError("shape is a setting of the generalised_gaussian family only.")
        return self


class MemorylessSpec(ChannelFamily):
    """Takes the place of a printer, and needs no scanner."""

    kind: Literal["printer"] = "printer"
    sigma: Sigma
    """Standard deviation of the grey of either colour, in levels, for both families."""


_PRINTER_BLURS = ("dot_spread_um", "jitter_size_um", "grain_size_um", "light_scatter_um")


def check_print_blurs(name: str, printer: PrinterSpec, side_um: float) -> None:
    lengths_um = {setting: getattr(printer, setting) for setting in _PRINTER_BLURS}
    _check_blurs(name, lengths_um, side_um, printer.dot_pitch_um, MAX_BLURRED_DOTS)


def check_scan_blurs(name: str, scanner: ScannerSpec, side_um: float, dot_pitch_um: float) -> None:
    widest_um = scanner.blur_um * math.exp(3 * scanner.scan_blur_sd)
    optics = {"blur_um, widened by three times scan_blur_sd,": widest_um}
    _check_blurs(name, optics, side_um, dot_pitch_um, MAX_BLURRED_DOTS)
    if scanner.sharpen:
        mask = {"sharpen_radius_um": scanner.sharpen_radius_um}
        _check_blurs(name, mask, side_um, UM_PER_INCH / scanner.resolution_ppi, MAX_BLURRED_PX)


def _check_blurs(
    device: str, lengths_um: dict[str, float], side_um: float, pitch_um: float, limit: int
) -> None:
    longest_um = limit * pitch_um**3 / side_um**2
    for setting, length_um in lengths_um.items():
        if length_um > longest_um:
            raise CdplabError(
                f"{device}: {setting} is {length_um:,.0f} um, and a code of {side_um / 1000:.1f} "
                f"mm allows at most {longest_um:,.0f}. Lower it, or use a smaller code."
            )
