"""A simulated forger who copies the picture of one print, flaws and all, on a far finer press."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from cdplab.errors import CdplabError
from cdplab.images import Patterns, Pixels, grey
from cdplab.scans.registration.views import blur
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture
from cdplab.verification.devices import NO_DOT_GAIN, Devices
from cdplab.verification.material import FEWEST_SYMBOLS

IMITATION = "imitation of the print"
FINER = 4
# Fine dots are slow to simulate. A part's likeness varies more than the whole's, which is safe.
LONGEST_SIDE_FINE_DOTS = 192
SHARPENING, SHARPENING_RADIUS_DOTS = 1.5, 0.4
HALFTONE_CONTRAST = 70

Twins = list[tuple[Capture, Capture]]


@dataclass(frozen=True)
class Rivals:
    """Simulated captures, each with the enrolled scan that it is shown against."""

    rescans: Twins
    other_prints: Twins
    """Of the true template."""
    imitations: Twins


def simulate_rivals(devices: Devices, count: int, seed: Seed) -> Rivals:
    design = devices.design
    side = max(LONGEST_SIDE_FINE_DOTS // FINER // design.dots_per_symbol, FEWEST_SYMBOLS)
    devices = replace(
        devices, design=design.model_copy(update={"symbols": min(side, design.symbols)})
    )
    templates = devices.templates(count, seed)
    enrolled = devices.capture(templates, templates, seed)

    def with_enrolled(captures: list[Capture | None]) -> Twins:
        twins = [(a, b) for a, b in zip(captures, enrolled, strict=True) if a and b]
        if len(twins) < 2:
            raise CdplabError("Too few simulated prints show their codes. Check --calibration.")
        return twins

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
