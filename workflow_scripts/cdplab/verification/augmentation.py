"""Changes that are made to a real capture in software, to train on and to set limits by.

- Drift is how a later sheet or capture may differ from the enrolled ones, and still be genuine.
- Drawn damage lets a network learn to find the real thing.
- Wrong symbols make a fake of a real scan. To a verifier, a fake is a faithful print of a slightly
  wrong template, and so is an original that is shown with such a template.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from cdplab.images import Floats, Patterns, cell_means, grey
from cdplab.scans.registration.views import blur
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture, as_pixels

# The most that each drift does. Lengths are in symbols, and levels in the code's deviations.
INK_SPREAD = 0.25
DEFOCUS = 0.5
SHARPENING, SHARPENING_RADIUS = 3.0, 0.7
LOG_GAMMA = 0.5
CLIPPING = 0.4
SHADING, SHADING_SIZE = 0.6, 20
NOISE = 0.3
JPEG_QUALITY = 60
POSE_SLIP_SYMBOLS = 0.02

# The sizes of drawn damage, in symbols.
STROKE_WIDTHS = 0.8, 6.0
BLOT_RADII = 1.5, 14.0
SPECK_RADII = 0.5, 1.7
GLARE_SDS = 2.5, 14.0
SMUDGE_SDS = 1.2, 3.0
# A symbol counts as damaged once this share of it is hidden.
HIDDEN_SHARE = 0.3
# In the code's deviations. Fainter glare is uneven light, which the detector reads through.
DAZZLING = 1.2

Change = Callable[[Floats, int, Generator], Floats]


def drifted(captures: Sequence[Capture], seed: Seed) -> list[Capture]:
    """Each with changes of its own to its ink, focus, tone, light, noise, compression and pose."""
    changed = [_drifted(each, seed.child(n).generator()) for n, each in enumerate(captures)]
    changed[::3] = turned(changed[::3], seed)
    return changed


def turned(captures: Sequence[Capture], seed: Seed) -> list[Capture]:
    """As if software had turned each image, with bilinear interpolation, before it was aligned."""
    return [_turned(capture, seed.child("pose", n)) for n, capture in enumerate(captures)]


def mirrored(capture: Capture, axes: tuple[int, ...]) -> Capture:
    template, pixels = np.flip(capture.template, axes).copy(), np.flip(capture.pixels, axes).copy()
    return replace(capture, template=template, pixels=pixels)


def defocused(capture: Capture, symbols: float | None = None) -> Capture:
    """By default, as much as drift ever does."""
    k = capture.px_per_symbol
    image = blur(grey(capture.pixels), (symbols or DEFOCUS * _tolerance(k)) * k)
    return replace(capture, pixels=as_pixels(image))


def sharpened(capture: Capture, amount: float) -> Capture:
    image = grey(capture.pixels)
    halos = image - blur(image, SHARPENING_RADIUS * capture.px_per_symbol)
    return replace(capture, pixels=as_pixels(image + amount * halos))


def _turned(capture: Capture, seed: Seed) -> Capture:
    generator, k = seed.generator(), capture.px_per_symbol
    rows, columns = capture.pixels.shape
    scale = max(capture.native_px_per_symbol / k, 1)
    side = int(np.hypot(rows, columns) * scale) + 16
    degrees = generator.uniform(5, 85)
    turn = np.asarray(cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, scale), float)
    turn[:, 2] += (side - columns) / 2, (side - rows) / 2
    # Turning an image that was finer than this one blurs it less, as a better kernel does.
    kernel, edge = cv2.INTER_LINEAR if scale < 1.5 else cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
    askew = cv2.warpAffine(capture.pixels, turn, (side, side), flags=kernel, borderMode=edge)
    turn[:, 2] += generator.normal(0, POSE_SLIP_SYMBOLS * k * scale, 2)
    back = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(askew, turn, (columns, rows), flags=back, borderMode=edge)
    return replace(capture, pixels=np.asarray(pixels, capture.pixels.dtype))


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


def spoilt(capture: Capture, generator: Generator) -> tuple[Capture, Patterns]:
    """With one or two strokes, blots, smudges, glares or sprays. Also the symbols they hide."""
    image, k = grey(capture.pixels), capture.px_per_symbol
    hidden = np.zeros_like(image)
    for _ in range(generator.choice([1, 1, 2])):
        spoil = (_cover, _glare)[generator.random() < 0.2]
        image, more = spoil(image, k, generator)
        hidden = np.maximum(hidden, more)
    return replace(capture, pixels=as_pixels(image)), cell_means(hidden, k) > HIDDEN_SHARE


def _cover(image: Floats, k: int, generator: Generator) -> tuple[Floats, Floats]:
    outline = np.zeros(image.shape, np.uint8)
    (_stroke, _blot, _specks)[generator.choice(3, p=[0.55, 0.25, 0.2])](outline, k, generator)
    hidden = blur(grey(outline), k * generator.uniform(0.02, 0.5))
    opacity = min(generator.uniform(0.6, 1.6), 1)
    return image + opacity * hidden * (_paint(image, k, generator) - image), hidden


def _stroke(outline: np.ndarray, k: int, generator: Generator) -> None:
    """Straight or bent, and mostly running right across."""
    side, angle = max(outline.shape), generator.uniform(0, np.pi)
    along = np.linspace(-1, 1, 24) * generator.uniform(0.2, 1.5)
    aside = generator.choice([0, 1]) * generator.normal(0, 1) * along**2
    path = _somewhere(outline.shape, generator) + side * (along + 1j * aside) * np.exp(1j * angle)
    points = np.column_stack([path.real, path.imag]).astype(np.int32)
    width = max(1, round(k * _between(STROKE_WIDTHS, generator)))
    cv2.polylines(outline, [points], False, 255, width, cv2.LINE_AA)


def _blot(outline: np.ndarray, k: int, generator: Generator) -> None:
    corners = generator.choice([4, 7, 16])
    angles = generator.choice([1 / 8, generator.random()]) + np.arange(corners) / corners
    radii = k * _between(BLOT_RADII, generator) * generator.uniform(0.8, 1.2, corners)
    rim = _somewhere(outline.shape, generator) + radii * np.exp(2j * np.pi * angles)
    points = np.column_stack([rim.real, rim.imag]).astype(np.int32)
    cv2.fillPoly(outline, [points], 255, cv2.LINE_AA)


def _specks(outline: np.ndarray, k: int, generator: Generator) -> None:
    for _ in range(generator.integers(2, 9)):
        place, radius = _somewhere(outline.shape, generator), k * generator.uniform(*SPECK_RADII)
        cv2.circle(outline, (int(place.real), int(place.imag)), round(radius), 255, -1, cv2.LINE_AA)


def _paint(image: Floats, k: int, generator: Generator) -> Floats:
    """Ink, bare paper, any grey between, or the code itself rubbed out."""
    black, white = np.quantile(image, [0.02, 0.995])
    if generator.random() < 0.12:
        return blur(image, k * generator.uniform(*SMUDGE_SDS))
    lightness = generator.choice([0, 0, 0, 1, generator.uniform(1, 1.4), generator.random()])
    level = black + (white - black) * (lightness + generator.normal(0, 0.05))
    grain = blur(generator.standard_normal(image.shape, np.float32), k * generator.uniform(0.1, 1))
    roughness = generator.uniform(-0.3, 0.3) * image.std() / grain.std()
    return np.asarray(level + max(roughness, 0) * grain, np.float32).clip(0, 1)


def _glare(image: Floats, k: int, generator: Generator) -> tuple[Floats, Floats]:
    y, x = np.indices(image.shape)
    distance = np.abs(x + 1j * y - _somewhere(image.shape, generator))
    spot = np.exp(-0.5 * (distance / (k * _between(GLARE_SDS, generator))) ** 2, dtype=np.float32)
    light = generator.uniform(0.4, 1.3) * spot
    # Reflected light either adds to the code's or washes it out.
    lit = image + light * (1 - generator.choice([0, 1]) * image)
    return np.minimum(lit, 1, dtype=np.float32), (light > DAZZLING * image.std()).astype(np.float32)


def _somewhere(shape: tuple[int, ...], generator: Generator) -> complex:
    return complex(generator.uniform(0, shape[1]), generator.uniform(0, shape[0]))


def _between(bounds: tuple[float, float], generator: Generator) -> float:
    """Small sizes are the harder to see, and get as many examples as large ones."""
    return float(np.exp(generator.uniform(*np.log(bounds))))


def most_isolated(
    template: Patterns, share: float, seed: Seed, inked: bool | None = None
) -> Patterns:
    """The symbols that are least like their neighbours, which a forger misreads first.

    `inked` takes those of one colour alone.
    """
    ink = template.astype(np.float32)
    unlike = np.abs(ink - cv2.boxFilter(ink, -1, (3, 3)))
    if inked is not None:
        unlike[template != inked] = -1
    # Only ties are broken: one more unlike neighbour adds a ninth.
    order = np.argsort(-unlike - seed.generator().random(ink.shape) / 10, axis=None)
    chosen = np.zeros(template.shape, bool)
    chosen.flat[order[: max(1, round(share * template.size))]] = True
    return chosen


def with_wrong_symbols(
    capture: Capture, share: float, seed: Seed, inked: bool | None = None
) -> Capture:
    wrong = most_isolated(capture.template, share, seed, inked)
    return replace(capture, template=capture.template ^ wrong)
