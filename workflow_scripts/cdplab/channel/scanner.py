"""Scanning: from the reflectance of the paper to registered pixels."""

import math

import torch
from torch import Tensor

from cdplab.channel.filters import blur, blur_and_sample
from cdplab.channel.noise import Noise
from cdplab.channel.printer import MARGIN_DOTS, SAMPLES_PER_DOT, Paper
from cdplab.config.devices import ScannerSpec
from cdplab.images import Pixels

# The tone curve has no finite slope at black.
DARKEST = 1e-6


def scan_paper(paper: Paper, scanner: ScannerSpec, scans: Noise, dots_per_symbol: int) -> Tensor:
    """Grey levels from 0 to 1, (codes, rows, columns), cut to the code and not yet quantised."""
    reflectance = paper.reflectance
    px_per_symbol = scanner.px_per_symbol(paper.dot_pitch_um, dots_per_symbol)
    samples_per_symbol = SAMPLES_PER_DOT * dots_per_symbol
    sample_um = paper.dot_pitch_um / SAMPLES_PER_DOT
    margin_samples = MARGIN_DOTS * SAMPLES_PER_DOT
    # The unsharp mask looks at the paper around the code, so that is scanned too.
    border_symbols = math.ceil(MARGIN_DOTS / dots_per_symbol)
    border_px = border_symbols * px_per_symbol
    rows, columns = (
        (n - 2 * margin_samples) // samples_per_symbol * px_per_symbol + 2 * border_px
        for n in reflectance.shape[1:]
    )

    shift = (
        scanner.offset_um + scanner.shift_um * scans.normal("shift", reflectance, 2)
    ) / sample_um
    optics = scanner.blur_um / sample_um * scans.factor("focus", scanner.scan_blur_sd, reflectance)
    light = blur_and_sample(
        reflectance,
        (optics, optics),
        samples_per_symbol,
        px_per_symbol,
        shift=(shift[:, 0], shift[:, 1]),
        origin=margin_samples - border_symbols * samples_per_symbol,
        shape=(rows, columns),
    )

    noise = scanner.noise_sd * scans.normal("sensor", light, rows, columns)
    tone = (light.clamp(min=DARKEST).log() + noise).mul_(scanner.gamma).exp_()

    if isinstance(scanner.sharpen, Tensor) or scanner.sharpen:
        pixel_um = sample_um * samples_per_symbol / px_per_symbol
        tone = tone + scanner.sharpen * (tone - blur(tone, scanner.sharpen_radius_um / pixel_um))
    code = tone[:, border_px:-border_px, border_px:-border_px]
    return (code - scanner.mid).mul_(scanner.gain).add_(0.5).clamp_(0, 1)


def quantise(grey: Tensor, bit_depth: int) -> Pixels:
    """Grey levels as the scanner stores them."""
    levels = torch.round(grey.detach() * (2**bit_depth - 1))
    return levels.cpu().numpy().astype(f"uint{bit_depth}")
