"""How a later sheet or capture may differ from the enrolled ones, and still be genuine."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from cdplab.images import Floats, grey
from cdplab.scans.registration.views import blur
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture, as_pixels, turned

# The most that each change does. Lengths are in symbols, and levels in the code's deviations.
INK_SPREAD = 0.25
DEFOCUS = 0.5
SHARPENING, SHARPENING_RADIUS = 3.0, 0.7
LOG_GAMMA = 0.5
CLIPPING = 0.4
SHADING, SHADING_SIZE = 0.6, 20
NOISE = 0.3
JPEG_QUALITY = 60

Change = Callable[[Floats, int, Generator], Floats]


def drifted(captures: Sequence[Capture], seed: Seed) -> list[Capture]:
    """Each with changes of its own to its ink, focus, tone, light, noise, compression and pose."""
    changed = [_drifted(each, seed.child(n).generator()) for n, each in enumerate(captures)]
    changed[::3] = turned(changed[::3], seed)
    return changed


def defocused(capture: Capture, symbols: float | None = None) -> Capture:
    """By default, as much as drift ever does."""
    k = capture.px_per_symbol
    image = blur(grey(capture.pixels), (symbols or DEFOCUS * _tolerance(k)) * k)
    return replace(capture, pixels=as_pixels(image))


def sharpened(capture: Capture, amount: float) -> Capture:
    image = grey(capture.pixels)
    halos = image - blur(image, SHARPENING_RADIUS * capture.px_per_symbol)
    return replace(capture, pixels=as_pixels(image + amount * halos))


def _drifted(capture: Capture, generator: Generator) -> Capture:
    image = grey(capture.pixels)
    for change, chance in _CHANGES.items():
        if generator.random() < chance:
            image = change(image, capture.px_per_symbol, generator).clip(0, 1)
    return replace(capture, pixels=as_pixels(image))


def _tolerance(px_per_symbol: int) -> float:
    """A coarse capture has less detail to spare."""
    return min(px_per_symbol / 3, 1)


def _ink(image: Floats, k: int, generator: Generator) -> Floats:
    """The edges of the ink move outwards or inwards."""
    pixels = generator.uniform(-INK_SPREAD, INK_SPREAD) * k * _tolerance(k)
    move = cv2.erode if pixels > 0 else cv2.dilate
    reach = int(abs(pixels)) + 1
    moved = move(image, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), iterations=reach)
    return image + abs(pixels) / reach * (np.asarray(moved, np.float32) - image)


def _focus(image: Floats, k: int, generator: Generator) -> Floats:
    if generator.random() < 0.6:
        most = DEFOCUS * k * _tolerance(k)
        across, down = most * generator.uniform(0.2, 1) * generator.uniform(0.6, 1, 2)
        return np.asarray(cv2.GaussianBlur(image, (0, 0), across, sigmaY=down), np.float32)
    radius = SHARPENING_RADIUS * k * generator.uniform(0.4, 1)
    return image + generator.uniform(0, SHARPENING) * _tolerance(k) * (image - blur(image, radius))


def _tone(image: Floats, k: int, generator: Generator) -> Floats:
    black, white = (float(level) for level in np.quantile(image[::k, ::k], [0.02, 0.98]))
    lost_black, lost_white = (generator.uniform(-1, 1, 2).clip(0) * CLIPPING * image.std()).tolist()
    curve = float(np.exp(generator.uniform(-LOG_GAMMA, LOG_GAMMA)))
    low, high = black + lost_black if lost_black else 0, white - lost_white if lost_white else 1
    return image.clip(low, max(low, high)) ** curve


def _light(image: Floats, k: int, generator: Generator) -> Floats:
    knots = generator.normal(0, 1, [2 + n // (k * SHADING_SIZE) for n in image.shape])
    field = cv2.resize(knots.astype(np.float32), image.shape[::-1], interpolation=cv2.INTER_CUBIC)
    lit = image + generator.uniform(0, SHADING) * image.std() * field
    return np.asarray((lit - lit.min()) / (np.ptp(lit) + 1e-6), np.float32)


def _noise(image: Floats, k: int, generator: Generator) -> Floats:
    strength = NOISE * generator.random() * _tolerance(k) * float(image.std())
    return image + strength * generator.standard_normal(image.shape, np.float32)


def _jpeg(image: Floats, k: int, generator: Generator) -> Floats:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(generator.integers(JPEG_QUALITY, 96))]
    _, stored = cv2.imencode(".jpg", np.rint(255 * image).astype(np.uint8), quality)
    return grey(np.asarray(cv2.imdecode(stored, cv2.IMREAD_GRAYSCALE), np.uint8))


# In the order in which they happen, each with its chance.
_CHANGES: dict[Change, float] = {
    _ink: 0.5,
    _focus: 0.6,
    _tone: 0.5,
    _noise: 0.4,
    _jpeg: 0.25,
    _light: 0.25,
}
