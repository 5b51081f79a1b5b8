"""Plain duplication. A copier knows nothing of symbols, so its dots miss the code's grid."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING, Literal

from cdplab.attacks.base import Attack
from cdplab.deferred import images, np

if TYPE_CHECKING:
    from cdplab.images import Patterns, Pixels


class Copier(Attack):
    """Plain duplication: the scan is halftoned on a grid of dots that ignores the code's own."""

    keeps_the_grid = False

    halftone: Literal["threshold", "error_diffusion"] = "threshold"
    """A copier's text mode, or its photo mode."""

    def estimate(self, scans: Pixels) -> Patterns:
        """One cell for each printer dot. The verifier's registration undoes the grid's offset."""
        return np.stack([self._halftoned(pixels) for pixels in scans])

    def _halftoned(self, pixels: Pixels) -> Patterns:
        from PIL import Image

        rows, columns = (n // self.px_per_symbol * self.dots_per_symbol for n in pixels.shape)
        dot_px = self.px_per_symbol / self.dots_per_symbol
        # Seeded by the scan itself, so that a copy doesn't depend on what else is in the set.
        placing = self.generator("placing", hashlib.sha256(pixels.tobytes()).hexdigest())
        border = int(np.ceil(dot_px))
        top, left = border + placing.uniform(-0.5, 0.5, 2) * dot_px
        box = (left, top, left + pixels.shape[1], top + pixels.shape[0])
        page = Image.fromarray(np.pad(images.grey(pixels), border, mode="edge"))
        dots = np.asarray(page.resize((columns, rows), Image.Resampling.BOX, box))
        # Automatic exposure: the darkest and lightest dots become black and white.
        levels = np.round(255 * (dots - dots.min()) / (np.ptp(dots) or 1)).astype(np.uint8)
        if self.halftone == "threshold":
            return levels <= images.otsu_level(levels)
        return ~np.asarray(Image.fromarray(levels).convert("1"))
