"""Plain duplication. A copier knows nothing of symbols, so its dots miss the code's grid."""

import hashlib

import numpy as np
from PIL import Image

from cdplab.config.attacks import CopierSpec
from cdplab.data.binarise import otsu_level
from cdplab.images import Patterns, Pixels, Scans, grey
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def estimate(spec: CopierSpec, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
    """One cell for each printer dot. The verifier's registration later undoes the grid's offset."""
    return np.stack([_copy(spec, pixels, scans, runtime) for pixels in scans.pixels])


def _copy(spec: CopierSpec, pixels: Pixels, scans: Scans, runtime: Runtime) -> Patterns:
    rows, columns = (n * scans.dots_per_symbol for n in scans.symbols)
    dot_px = scans.px_per_symbol / scans.dots_per_symbol
    # Seeded by the scan itself, so that a copy doesn't depend on what else is in the set.
    placing = runtime.seed.child("placing", hashlib.sha256(pixels.tobytes()).hexdigest())
    border = int(np.ceil(dot_px))
    top, left = border + placing.generator().uniform(-0.5, 0.5, 2) * dot_px
    box = (left, top, left + pixels.shape[1], top + pixels.shape[0])

    page = Image.fromarray(np.pad(grey(pixels), border, mode="edge"))
    dots = np.asarray(page.resize((columns, rows), Image.Resampling.BOX, box))
    # Automatic exposure: the darkest and lightest dots become black and white.
    levels = np.round(255 * (dots - dots.min()) / (np.ptp(dots) or 1)).astype(np.uint8)
    if spec.halftone == "threshold":
        return levels <= otsu_level(levels)
    return ~np.asarray(Image.fromarray(levels).convert("1"))
