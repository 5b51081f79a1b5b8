"""Mean grey, which ignores the template."""

import numpy as np

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import BrightnessSpec
from cdplab.images import Pairs
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def score(spec: BrightnessSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    pixels = probes.scans.pixels
    return Scored(pixels.mean(axis=(1, 2)) / np.iinfo(pixels.dtype).max)
