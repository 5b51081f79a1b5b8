"""The structural similarity (Wang et al. 2004) of the probe and the template."""

import cv2
import numpy as np

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import SsimSpec
from cdplab.images import Floats, Pairs, enlarge, grey
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

WINDOW_PX = 7
LUMINANCE_FLOOR, CONTRAST_FLOOR = 0.01**2, 0.03**2


def score(spec: SsimSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    k, codes = probes.scans.px_per_symbol, zip(probes.templates, probes.scans.pixels, strict=True)
    return Scored(
        np.array([_ssim(enlarge(~ink, k).astype(np.float32), grey(scan)) for ink, scan in codes])
    )


def _ssim(white: Floats, probe: Floats) -> float:
    def local_mean(image: Floats) -> Floats:
        rim = WINDOW_PX // 2
        return np.asarray(cv2.blur(image, (WINDOW_PX, WINDOW_PX)), np.float32)[rim:-rim, rim:-rim]

    a, b, unbiased = local_mean(white), local_mean(probe), WINDOW_PX**2 / (WINDOW_PX**2 - 1)
    squares = a * a + b * b
    covariance = unbiased * (local_mean(white * probe) - a * b)
    variances = unbiased * (local_mean(white + probe * probe) - squares)
    luminance = (2 * a * b + LUMINANCE_FLOOR) / (squares + LUMINANCE_FLOOR)
    structure = (2 * covariance + CONTRAST_FLOOR) / (variances + CONTRAST_FLOOR)
    return float(np.mean(luminance * structure, dtype=np.float64))
