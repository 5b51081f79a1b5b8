"""Damage drawn on a good capture, so that a network can learn to find the real thing."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from cdplab.images import Floats, Patterns, cell_means, grey
from cdplab.scans.registration.views import blur
from cdplab.verification.captures import Capture, as_pixels

# Lengths are in symbols.
STROKE_WIDTHS = 0.8, 6.0
BLOT_RADII = 1.5, 14.0
SPECK_RADII = 0.5, 1.7
GLARE_SDS = 2.5, 14.0
SMUDGE_SDS = 1.2, 3.0
# A symbol counts as damaged once this share of it is hidden.
HIDDEN_SHARE = 0.3
# In the code's deviations. Fainter glare is uneven light, which the detector reads through.
DAZZLING = 1.2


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
