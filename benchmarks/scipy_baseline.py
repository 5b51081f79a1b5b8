"""Print and scan in float64 `scipy.ndimage`, written for speed: the channel's baseline.

Filters are separable, and each enlargement is done by phases, so no work is spent on zeros or
repeats. It takes the channel's random draws, so that its pixels can be checked against them.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage, special

from cdplab.channel.printer import GRAINS_PER_DOT, MARGIN_DOTS, SAMPLES_PER_DOT
from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.images import Floats, Patterns, Pixels
from cdplab.seeds import Seed

REACH_SIGMAS = 4.0  # SciPy's default


def print_and_scan(
    dots: Patterns, printer: PrinterSpec, scanner: ScannerSpec, seed: Seed
) -> Pixels:
    """One code, at one dot for each symbol, in a print run of its own."""
    paper = _print(np.pad(dots, MARGIN_DOTS), printer, seed)
    return _scan(paper, printer.dot_pitch_um, scanner, seed.child("scan", ""))


def _print(dots: Patterns, printer: PrinterSpec, seed: Seed) -> Floats:
    pitch_um, sample_um = printer.dot_pitch_um, printer.dot_pitch_um / SAMPLES_PER_DOT
    amount = printer.dot_amount_sd * _normal(seed, "dot amount", dots.shape)
    amount += printer.print_amount_sd * _normal(seed, "print amount")
    amount += printer.run_amount_sd * _normal(seed, "run amount")
    if printer.mottle_sd:
        white = _normal(seed, "mottle", dots.shape)
        amount += printer.mottle_sd * _smooth_noise(white, printer.mottle_size_um / pitch_um, 1)

    spread = printer.dot_spread_um / pitch_um
    field = _enlarge(
        dots * np.exp(amount),
        lambda distances: _between_boxes(distances, spread, 1 / SAMPLES_PER_DOT),
        spread,
        SAMPLES_PER_DOT,
        "nearest",
    )

    jitter = printer.jitter_um * np.exp(printer.print_jitter_sd * _normal(seed, "print jitter"))
    source = np.empty((2, *field.shape))
    for axis, places in enumerate(np.indices(field.shape, sparse=True)):
        white = _normal(seed, f"jitter {('down', 'across')[axis]}", dots.shape) * jitter / sample_um
        moved = _smooth_noise(white, printer.jitter_size_um / pitch_um, SAMPLES_PER_DOT)
        np.add(moved, places, out=source[axis])
    field = ndimage.map_coordinates(field, source, order=1)

    grains = printer.grain_sd * _normal(seed, "grain", np.multiply(dots.shape, GRAINS_PER_DOT))
    size = printer.grain_size_um / pitch_um * GRAINS_PER_DOT
    field *= np.exp(_smooth_noise(grains, size, SAMPLES_PER_DOT // GRAINS_PER_DOT))

    coverage = special.expit((field - printer.threshold) / printer.softness)
    transmittance = 1 - printer.ink_absorption * coverage
    scattered = _blur(transmittance, printer.light_scatter_um / sample_um)
    return printer.paper_white * transmittance * scattered


def _scan(light: Floats, pitch_um: float, scanner: ScannerSpec, seed: Seed) -> Pixels:
    k, sample_um = scanner.px_per_symbol(pitch_um, 1), pitch_um / SAMPLES_PER_DOT
    shifts = (scanner.offset_um + scanner.shift_um * _normal(seed, "shift", 2)) / sample_um
    sigma = scanner.blur_um * np.exp(scanner.scan_blur_sd * _normal(seed, "focus")) / sample_um
    # (samples, pixels) of one dot: the share of each sample in each pixel.
    shares = np.eye(SAMPLES_PER_DOT).repeat(k, axis=1).reshape(SAMPLES_PER_DOT, k, -1).mean(axis=2)
    for shift in shifts[::-1]:  # along rows each time, which is the fast way through memory
        reach = math.ceil(REACH_SIGMAS * sigma + abs(shift))
        weights = _between_boxes(np.arange(-reach, reach + 1) - shift, sigma, 1)
        light = ndimage.correlate1d(light, weights, mode="nearest")
        light = (light.reshape(-1, SAMPLES_PER_DOT) @ shares).reshape(len(light), -1).T.copy()

    tone = (
        light * np.exp(scanner.noise_sd * _normal(seed, "sensor", light.shape))
    ) ** scanner.gamma
    if scanner.sharpen:
        tone += scanner.sharpen * (tone - _blur(tone, scanner.sharpen_radius_um / pitch_um * k))
    code = tone[MARGIN_DOTS * k : -MARGIN_DOTS * k, MARGIN_DOTS * k : -MARGIN_DOTS * k]
    grey = np.clip(scanner.gain * (code - scanner.mid) + 0.5, 0, 1)
    return np.rint(grey * (2**scanner.bit_depth - 1)).astype(f"uint{scanner.bit_depth}")


def _normal(seed: Seed, purpose: str, shape: object = ()) -> Floats:
    return seed.child(purpose).generator().standard_normal(shape, np.float32).astype(float)


def _blur(image: Floats, sigma: float) -> Floats:
    return ndimage.gaussian_filter(image, sigma, mode="nearest", truncate=REACH_SIGMAS)


def _smooth_noise(white: Floats, sigma: float, zoom: int) -> Floats:
    def unit_variance(distances: Floats) -> Floats:
        weights = np.exp(-0.5 * (distances / sigma) ** 2)
        return weights / np.linalg.norm(weights)

    return _enlarge(white, unit_variance, sigma, zoom, "wrap")


def _between_boxes(distances: Floats, sigma: float, cell: float) -> Floats:
    """What a blurred unit square leaves, on average, in a cell at each distance."""
    places = distances[:, None] + cell * np.linspace(-0.4, 0.4, 5)
    return (special.ndtr((places + 0.5) / sigma) - special.ndtr((places - 0.5) / sigma)).mean(1)


def _enlarge(
    image: Floats, kernel: Callable[[Floats], Floats], sigma: float, zoom: int, mode: str
) -> Floats:
    reach = math.ceil(REACH_SIGMAS * sigma)
    for axis in (0, 1):
        shape = list(image.shape)
        shape[axis] *= zoom
        larger = np.empty(shape)
        for phase in range(zoom):
            weights = kernel(np.arange(-reach, reach + 1) + 0.5 - (phase + 0.5) / zoom)
            places = np.moveaxis(np.moveaxis(larger, axis, 0)[phase::zoom], 0, axis)
            ndimage.correlate1d(image, weights, axis, places, mode)
        image = larger
    return image
