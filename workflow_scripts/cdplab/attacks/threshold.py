"""Thresholding, plain or after the image processing of a "smart" attack."""

from dataclasses import replace

import cv2
import numpy as np

from cdplab.config.attacks import OtsuSpec, ThresholdSpec
from cdplab.data.binarise import binarise
from cdplab.images import Patterns, Pixels, Scans
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

SHARPEN_AMOUNT = 2.0
SHARPEN_RADIUS_SYMBOLS = 1.0


def estimate(
    spec: ThresholdSpec | OtsuSpec, model: Model, scans: Scans, runtime: Runtime
) -> Patterns:
    level = spec.level if isinstance(spec, ThresholdSpec) else None
    estimates = []
    for pixels in scans.pixels:
        if spec.enhance == "equalise":
            pixels = _equalise(pixels)
        elif spec.enhance == "sharpen":
            pixels = _sharpen(pixels, SHARPEN_RADIUS_SYMBOLS * scans.px_per_symbol)
        estimates.append(binarise(replace(scans, pixels=pixels[None]), level))
    return np.concatenate(estimates)


def _equalise(pixels: Pixels) -> Pixels:
    """Maps each level to its middle rank. OpenCV's own version takes only 8 bits."""
    counts = np.bincount(pixels.ravel())
    ranks = (np.cumsum(counts) - counts / 2) / pixels.size
    return np.round(ranks * np.iinfo(pixels.dtype).max).astype(pixels.dtype)[pixels]


def _sharpen(pixels: Pixels, radius_px: float) -> Pixels:
    blurred = cv2.GaussianBlur(pixels, (0, 0), radius_px)
    return np.asarray(cv2.addWeighted(pixels, 1 + SHARPEN_AMOUNT, blurred, -SHARPEN_AMOUNT, 0))
