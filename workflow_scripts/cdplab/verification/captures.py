"""The one way from an image to what is scored, for enrolling and verifying alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cdplab.images import Floats, Pairs, Patterns, Pixels, Scans, cell_means, enlarge, grey
from cdplab.scans.registration.single import CutOffError, register
from cdplab.scans.registration.views import blur
from cdplab.seeds import Seed

# The outer symbols show how the code was cropped: paper, a neighbour or nothing at all.
RIM_SYMBOLS = 1
SHADING_SYMBOLS = 12.0
LEVELS_SDS = 6.0
POSE_SLIP_SYMBOLS = 0.02
CROPPED_ASPECT_SLACK = 0.02


@dataclass(frozen=True)
class Capture:
    """A code cut out of an image and aligned with its template."""

    template: Patterns
    pixels: Pixels
    native_px_per_symbol: float

    @property
    def px_per_symbol(self) -> int:
        return len(self.pixels) // len(self.template)

    @property
    def inner_template(self) -> Patterns:
        return without_rim(self.template)

    def part(self, side: int, top: int = 0, left: int = 0) -> "Capture":
        """A square of at most `side` symbols."""
        k = self.px_per_symbol
        return replace(
            self,
            template=self.template[top : top + side, left : left + side],
            pixels=self.pixels[top * k : (top + side) * k, left * k : (left + side) * k],
        )

    @cached_property
    def levelled(self) -> Pixels:
        """Without the rim, and at one brightness and contrast, whatever the exposure and light."""
        k = self.px_per_symbol
        image = grey(without_rim(self.pixels, k))
        image -= enlarge(blur(cell_means(image, k), SHADING_SYMBOLS), k)
        contrast = np.sqrt(blur(cell_means(image * image, k), SHADING_SYMBOLS))
        image /= enlarge(LEVELS_SDS * contrast + 1e-6, k)
        return as_pixels(image + 0.5)


def without_rim(images: NDArray[Any], px_per_symbol: int = 1) -> NDArray[Any]:
    rim = RIM_SYMBOLS * px_per_symbol
    return images[..., rim:-rim, rim:-rim]


def as_pixels(image: Floats) -> Pixels:
    return np.rint(image.clip(0, 1) * 0xFFFF).astype(np.uint16)


def align(template: Patterns, image: Pixels, px_per_symbol: int | None) -> Capture:
    """Even an aligned scan is refined, or it would keep an offset that a turned one loses."""
    try:
        found = register(template, image, px_per_symbol, refine=True)
    except CutOffError:
        if not is_cropped(template, image):
            raise
        # A tight crop may lose part of the rim, which isn't scored anyway.
        rim_px = round(RIM_SYMBOLS * len(image) / len(template))
        found = register(template, np.pad(image, rim_px, "edge"), px_per_symbol, refine=True)
    return Capture(template, found.pixels, found.native_px_per_symbol)


def is_cropped(template: Patterns, image: Pixels) -> bool:
    """Whether the image has the shape that the code alone would have."""
    scales = np.divide(image.shape, template.shape)
    return bool(np.ptp(scales) <= CROPPED_ASPECT_SLACK * scales.min())


def turned(captures: Sequence[Capture], seed: Seed) -> list[Capture]:
    """As if software had turned each image, with bilinear interpolation, before it was aligned."""
    return [_turned(capture, seed.child("pose", n)) for n, capture in enumerate(captures)]


def _turned(capture: Capture, seed: Seed) -> Capture:
    generator, k = seed.generator(), capture.px_per_symbol
    rows, columns = capture.pixels.shape
    scale = max(capture.native_px_per_symbol / k, 1)
    side = int(np.hypot(rows, columns) * scale) + 16
    degrees = generator.uniform(5, 85)
    turn = np.asarray(cv2.getRotationMatrix2D((columns / 2, rows / 2), degrees, scale), float)
    turn[:, 2] += (side - columns) / 2, (side - rows) / 2
    # Turning an image that was finer than this one blurs it less, as a better kernel does.
    kernel, edge = cv2.INTER_LINEAR if scale < 1.5 else cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
    askew = cv2.warpAffine(capture.pixels, turn, (side, side), flags=kernel, borderMode=edge)
    turn[:, 2] += generator.normal(0, POSE_SLIP_SYMBOLS * k * scale, 2)
    back = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(askew, turn, (columns, rows), flags=back, borderMode=edge)
    return replace(capture, pixels=np.asarray(pixels, capture.pixels.dtype))


def as_pairs(captures: Sequence[Capture]) -> Pairs:
    """What an authenticator is given."""
    templates = np.stack([capture.inner_template for capture in captures])
    pixels = np.stack([capture.levelled for capture in captures])
    return Pairs(templates, Scans(pixels, captures[0].px_per_symbol))
