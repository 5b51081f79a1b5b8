"""The channel's equations in plain float64 SciPy, one code at a time, to check the torch code by.

It shares nothing with that code but the settings and the names of the random streams. Continuous
blurs and area sampling are done by brute force, on a grid many times finer.
"""

import math

import numpy as np
from scipy import ndimage
from scipy.special import expit

SAMPLES_PER_DOT, GRAINS_PER_DOT, MARGIN_DOTS = 8, 4, 4
FINE = 48
TRUNCATE_SIGMAS = 6


def print_code(dots, printer, print_seed, run_seed):
    """The reflectance of one print, with its margin."""
    pitch_um = 25_400 / printer.resolution_dpi
    ink = np.pad(dots.astype(float), MARGIN_DOTS)

    # 1. The amount of ink.
    mottle_dots = printer.mottle_size_um / pitch_um
    ink = ink * np.exp(
        printer.dot_amount_sd * _normal(print_seed, "dot amount", ink.shape)
        + printer.mottle_sd
        * _smooth_noise(_normal(print_seed, "mottle", ink.shape), mottle_dots, 1)
        + printer.print_amount_sd * _normal(print_seed, "print amount")
        + printer.run_amount_sd * _normal(run_seed, "run amount")
    )

    # 2. It spreads.
    field = ink
    for axis in (0, 1):
        field = _blur_and_average(field, axis, printer.dot_spread_um / pitch_um, 1, SAMPLES_PER_DOT)

    # 3. It lands off target.
    jitter = printer.jitter_um * np.exp(
        printer.print_jitter_sd * _normal(print_seed, "print jitter")
    )
    size_dots = printer.jitter_size_um / pitch_um
    displacement = [
        _smooth_noise(_normal(print_seed, f"jitter {axis}", ink.shape), size_dots, SAMPLES_PER_DOT)
        for axis in ("down", "across")
    ]
    source = np.indices(field.shape) + np.array(displacement) * jitter / pitch_um * SAMPLES_PER_DOT
    field = ndimage.map_coordinates(field, source, order=1, mode="grid-constant")

    # 4. Grain.
    grains = _normal(print_seed, "grain", tuple(n * GRAINS_PER_DOT for n in ink.shape))
    size_grains = printer.grain_size_um / pitch_um * GRAINS_PER_DOT
    grain = _smooth_noise(grains, size_grains, SAMPLES_PER_DOT // GRAINS_PER_DOT)
    field = field * np.exp(printer.grain_sd * grain)

    # 5. Coverage.
    coverage = expit((field - printer.threshold) / printer.softness)

    # 6. Light crosses the ink twice, and scatters in between.
    transmittance = 1 - printer.ink_absorption * coverage
    scattered = _gaussian(transmittance, printer.light_scatter_um / pitch_um * SAMPLES_PER_DOT)
    return printer.paper_white * transmittance * scattered


def scan_print(reflectance, printer, scanner, scan_seed, dots_per_symbol=1):
    """The grey levels of one scan, from 0 to 1, before rounding."""
    symbol_um = 25_400 / printer.resolution_dpi * dots_per_symbol
    px = max(1, round(symbol_um * scanner.resolution_ppi / 25_400))
    samples = SAMPLES_PER_DOT * dots_per_symbol
    border_symbols = math.ceil(MARGIN_DOTS / dots_per_symbol)
    light = np.pad(reflectance, border_symbols * samples - MARGIN_DOTS * SAMPLES_PER_DOT, "edge")

    # 7. Misregistration, optics and area sampling.
    shifts_um = scanner.offset_um + scanner.shift_um * _normal(scan_seed, "shift", (2,))
    blur_um = scanner.blur_um * np.exp(scanner.scan_blur_sd * _normal(scan_seed, "focus"))
    for axis, shift in enumerate(shifts_um / symbol_um * samples):
        light = _blur_and_average(light, axis, blur_um / symbol_um * samples, samples, px, shift)

    # 8. Lognormal noise, and the tone curve.
    tone = (light * np.exp(scanner.noise_sd * _normal(scan_seed, "sensor", light.shape))) ** (
        scanner.gamma
    )

    # 9. Unsharp mask, levels and clipping.
    surroundings = _gaussian(tone, scanner.sharpen_radius_um / symbol_um * px)
    tone = tone + scanner.sharpen * (tone - surroundings)
    code = slice(border_symbols * px, -border_symbols * px)
    return np.clip(scanner.gain * (tone[code, code] - scanner.mid) + 0.5, 0, 1)


def _normal(seed, purpose, shape=()):
    return seed.child(purpose).generator().standard_normal(shape, np.float32).astype(float)


def _gaussian(image, sigma):
    return ndimage.gaussian_filter(image, sigma, mode="nearest", truncate=TRUNCATE_SIGMAS)


def _blur_and_average(image, axis, sigma, samples_in, samples_out, shift=0.0):
    """Along one axis: blurs and shifts a row of uniform cells, then averages over new cells."""
    zoom = FINE * samples_out // math.gcd(samples_in, samples_out)
    # The operation is linear, so its matrix is what it does to the identity.
    fine = np.eye(image.shape[axis]).repeat(zoom, axis=0)
    fine = ndimage.gaussian_filter1d(
        fine, sigma * zoom, 0, mode="nearest", truncate=TRUNCATE_SIGMAS
    )
    fine = ndimage.shift(fine, (-shift * zoom, 0), order=1, mode="nearest")
    matrix = fine.reshape(-1, zoom * samples_in // samples_out, fine.shape[1]).mean(axis=1)
    return matrix @ image if axis == 0 else image @ matrix.T


def _smooth_noise(white, sigma, zoom):
    """A Gaussian bump of random height on each cell of a torus, scaled to unit variance."""
    double = 2 * zoom  # a grid that holds the centres of both the old cells and the new
    heights, places = np.zeros((2, *(n * double for n in white.shape)))
    heights[zoom::double, zoom::double], places[zoom::double, zoom::double] = white, 1

    def bumps(image, width):
        blurred = ndimage.gaussian_filter(image, width, mode="wrap", truncate=TRUNCATE_SIGMAS)
        return blurred[1::2, 1::2] * 2 * np.pi * width**2

    return bumps(heights, sigma * double) / np.sqrt(bumps(places, sigma * double / np.sqrt(2)))
