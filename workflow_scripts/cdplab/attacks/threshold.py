"""Thresholding, plain or after the image processing of a "smart" attack."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from cdplab.attacks.base import Attack
from cdplab.deferred import cv2, images, np

if TYPE_CHECKING:
    from cdplab.images import Patterns, Pixels

SHARPEN_AMOUNT = 2.0
SHARPEN_RADIUS_SYMBOLS = 1.0


class Thresholding(Attack):
    enhance: Literal["none", "equalise", "sharpen"] = "none"
    """What is done to the scan first."""

    def _binarised(self, scans: Pixels, level: int | None) -> Patterns:
        k = self.px_per_symbol
        enhanced = (images.Scans(self._enhanced(pixels)[None], k) for pixels in scans)
        return np.concatenate([images.binarise(each, level) for each in enhanced])

    def _enhanced(self, pixels: Pixels) -> Pixels:
        if self.enhance == "equalise":  # to each level's middle rank; OpenCV takes only 8 bits
            counts = np.bincount(pixels.ravel())
            ranks = (np.cumsum(counts) - counts / 2) / pixels.size
            return np.round(ranks * np.iinfo(pixels.dtype).max).astype(pixels.dtype)[pixels]
        if self.enhance == "sharpen":
            blur = cv2.GaussianBlur(pixels, (0, 0), SHARPEN_RADIUS_SYMBOLS * self.px_per_symbol)
            return np.asarray(cv2.addWeighted(pixels, 1 + SHARPEN_AMOUNT, blur, -SHARPEN_AMOUNT, 0))
        return pixels


class Threshold(Thresholding):
    """A fixed threshold on each pixel, then a majority vote in each symbol."""

    level: int = Field(default=127, ge=0, le=254)
    """The lightest grey, of 255, that counts as ink."""

    def estimate(self, scans: Pixels) -> Patterns:
        return self._binarised(scans, self.level)


class Otsu(Thresholding):
    """Otsu's threshold for each scan, then a majority vote in each symbol."""

    def estimate(self, scans: Pixels) -> Patterns:
        return self._binarised(scans, None)
