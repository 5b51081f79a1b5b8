"""A capture: a code cut out of an image, and whether it is good enough for its score to count.

Enrolling and verifying take this one way from an image to what is scored. A detector finds no wrong
symbol in an image that shows no symbols, so a `Gate` holds its `Quality` to that of the originals.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cdplab.config.spec import Spec
from cdplab.evaluation.thresholds import SD_PER_MAD
from cdplab.images import Floats, Patterns, Pixels, cell_means, enlarge, grey
from cdplab.scans.registration.single import CutOffError, register
from cdplab.scans.registration.views import blur

# The outer symbols show how the code was cropped: paper, a neighbour or nothing at all.
RIM_SYMBOLS = 1
SHADING_SYMBOLS = 12.0
LEVELS_SDS = 6.0
CROPPED_ASPECT_SLACK = 0.02

# Bands of spatial frequency, in cycles per symbol.
BLOBS, SYMBOLS, EDGES = (0.05, 0.25), (0.3, 0.5), (0.55, 0.8)
NOISE_FROM_CYCLES_PER_PX = 0.4
TAPER_SYMBOLS = 3
# A print's own grain has a direction too, but a far weaker one.
DIRECTIONS, SHAKEN_BAND, SHAKEN_RATIO = 8, (0.2, 0.4), 1.4
# The side of the linear filter that predicts a print from its template.
FILTER_SIDE = 5

MEASURES = "sharpness", "detail", "noise", "unexplained"
MARGIN_SDS = 5.0
SMALLEST_MARGIN = 0.2
DRIFT_QUANTILES = 0.02, 0.98
HARMLESS_NOISE = math.log(0.04)
# A print leaves at least this share of what the originals leave unexplained.
CLEANEST_PRINT = 0.5
COARSEST_SHARE = 0.75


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

    @cached_property
    def quality(self) -> "Quality":
        return _measure_quality(self)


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


def without_rim(images: NDArray[Any], px_per_symbol: int = 1) -> NDArray[Any]:
    rim = RIM_SYMBOLS * px_per_symbol
    return images[..., rim:-rim, rim:-rim]


def as_pixels(image: Floats) -> Pixels:
    return np.rint(image.clip(0, 1) * 0xFFFF).astype(np.uint16)


def as_arrays(captures: Sequence[Capture]) -> tuple[Patterns, Pixels]:
    """The templates and scans that an authenticator is given."""
    templates = np.stack([capture.inner_template for capture in captures])
    return templates, np.stack([capture.levelled for capture in captures])


class Quality(NamedTuple):
    """The `MEASURES` are logarithms of ratios, which don't depend on brightness or contrast."""

    sharpness: float
    """Edges against symbols. A copy has coarser blobs than its original, but edges as sharp."""
    detail: float
    """Symbols against blobs."""
    noise: float
    """The finest pixels against blobs."""
    unexplained: float
    """The share of the symbols' greys that no linear filter of the template predicts."""
    is_shaken: bool
    """Whether one direction has far less detail than another. The measures average over them."""


class Flaw(Enum):
    COARSE = "The capture has too few pixels per symbol. Scan it as the originals were."
    BLURRED = "The capture is out of focus, or more blurred than the originals. Capture it again."
    SHAKEN = "The capture is smeared in one direction. Hold still, and capture it again."
    SHARPENED = "The capture is sharpened more than the enrolled originals. Turn sharpening off."
    NOISY = "The capture is noisier, or more sharpened, than the originals. Capture it again."
    ILLEGIBLE = "The capture is too blurred or faint to show a wrong symbol. Capture it again."
    DIGITAL = "The image is too perfect to be a print: it was made from the digital template."
    UNLIKE = "The print is much further from its template than any enrolled original."

    @property
    def shows_a_fake(self) -> bool:
        return self in (Flaw.DIGITAL, Flaw.UNLIKE)


class Gate(Spec):
    """The range of each of the `MEASURES` over the originals, with a margin."""

    sharpness: tuple[float, float]
    detail: tuple[float, float]
    noise: tuple[float, float]
    unexplained: tuple[float, float]
    fewest_px_per_symbol: float

    @classmethod
    def learn(cls, poses: Sequence[Sequence[Capture]]) -> Self:
        """From the originals in each pose. Medians keep one bad scan from opening the gate."""
        measures = np.array([_measures(pose) for pose in poses])
        usual = np.median(measures, axis=1, keepdims=True)
        sds = SD_PER_MAD * np.median(np.abs(measures - usual), axis=1, keepdims=True)
        margins = np.maximum(MARGIN_SDS * sds, SMALLEST_MARGIN)
        ranges = zip((usual - margins).min((0, 1)), (usual + margins).max((0, 1)), strict=True)
        native = float(np.median([capture.native_px_per_symbol for capture in poses[0]]))
        fewest = COARSEST_SHARE * min(native, poses[0][0].px_per_symbol)
        return cls(**dict(zip(MEASURES, ranges, strict=True)), fewest_px_per_symbol=fewest)

    def widened(self, originals: Sequence[Capture], drifted: Sequence[Capture]) -> Self:
        """To take in the drift that the detector has learnt to read through."""
        before = _measures(originals)
        shifts = np.quantile(_measures(drifted) - before, DRIFT_QUANTILES, axis=0)
        lows, highs = np.median(before, axis=0) + shifts
        ranges = {
            name: (min(getattr(self, name)[0], low), max(getattr(self, name)[1], high))
            for name, low, high in zip(MEASURES, lows.tolist(), highs.tolist(), strict=True)
        }
        # These two limits name a fake. No drift makes a print as clean as its template, and the
        # roughest original may drift too.
        cleanest, roughest = self.unexplained
        roughening = float(shifts[1, MEASURES.index("unexplained")])
        ranges["unexplained"] = cleanest, roughest + max(roughening, 0)
        return self.model_copy(update=ranges)

    def flaw(self, capture: Capture) -> Flaw | None:
        """The order matters: a fake is named only once the capture itself is cleared of blame."""
        quality = capture.quality
        # At one pixel per symbol the finest pixels are symbols, and a blur takes those first.
        smoothed = capture.px_per_symbol == 1 and quality.noise < self.noise[0]
        failed = {
            Flaw.COARSE: self.is_coarse(capture),
            Flaw.BLURRED: smoothed or quality.sharpness < self.sharpness[0],
            Flaw.DIGITAL: quality.unexplained < self.unexplained[0] + math.log(CLEANEST_PRINT),
            Flaw.NOISY: self._is_noisy(capture),
            Flaw.UNLIKE: quality.unexplained > self.unexplained[1],
        }
        # Noise can stand in for the edges that a blur took away.
        otherwise = Flaw.BLURRED if quality.detail < self.detail[0] else None
        return next((flaw for flaw, found in failed.items() if found), otherwise)

    def is_coarse(self, capture: Capture) -> bool:
        return capture.native_px_per_symbol < self.fewest_px_per_symbol

    def is_sharpened(self, capture: Capture) -> bool:
        """No flaw in itself, since it hides nothing. But its halos can pass for wrong symbols."""
        quality = capture.quality
        return quality.sharpness > self.sharpness[1] or quality.detail > self.detail[1]

    def shows_a_code(self, capture: Capture) -> bool:
        """Whether it has the texture of a well captured original, of whatever template."""
        return (
            self.sharpness[0] <= capture.quality.sharpness <= self.sharpness[1]
            and self.detail[0] <= capture.quality.detail <= self.detail[1]
            and not (self.is_coarse(capture) or self._is_noisy(capture))
        )

    def _is_noisy(self, capture: Capture) -> bool:
        return capture.quality.noise > max(self.noise[1], HARMLESS_NOISE)


def _measures(captures: Sequence[Capture]) -> Floats:
    return np.array([[getattr(each.quality, name) for name in MEASURES] for each in captures])


def _measure_quality(capture: Capture) -> Quality:
    k, image = capture.px_per_symbol, grey(capture.levelled)
    image -= image.mean()
    rows, columns = image.shape
    window = np.outer(_taper(rows, k), _taper(columns, k))
    # Without a norm, numpy transforms single precision as double, and takes far longer.
    power = np.square(np.abs(np.fft.rfft2(image * window, norm="ortho")))
    in_px = np.fft.fftfreq(rows), np.fft.rfftfreq(columns)
    down, across = (k * each.astype(np.float32) for each in in_px)
    frequency = np.sqrt(down[:, None] ** 2 + across**2)

    def band(low: float, high: float) -> Patterns:
        return (frequency > low) & (frequency <= high)

    def level(low: float, high: float) -> float:
        return math.log(power[band(low, high)].mean() + 1e-18) / 2

    blobs, symbols = level(*BLOBS), level(*SYMBOLS)
    y, x = band(*SHAKEN_BAND).nonzero()
    return Quality(
        # One pixel per symbol shows no edges.
        sharpness=level(*EDGES) - symbols if k > 1 else symbols - blobs,
        detail=symbols - blobs,
        noise=level(NOISE_FROM_CYCLES_PER_PX * k, k) - blobs,
        unexplained=_unexplained(capture, cell_means(image, k)),
        is_shaken=_has_a_direction(power[y, x], np.arctan2(down[y], across[x])),
    )


def _has_a_direction(power: Floats, angles: Floats) -> bool:
    direction = np.rint(angles / np.pi * DIRECTIONS).astype(int) % DIRECTIONS
    levels = np.bincount(direction, power) / np.bincount(direction).clip(1)
    by_chance = math.exp(2.5 / math.sqrt(len(power) / DIRECTIONS))  # large on a small code
    return bool(levels.max() > (SHAKEN_RATIO * by_chance) ** 2 * levels.min())


def _taper(pixels: int, px_per_symbol: int) -> Floats:
    """Fades the sides out, whose step would otherwise count as a sharp edge."""
    inwards = np.minimum(np.arange(pixels), np.arange(pixels)[::-1]) + 0.5
    ramp = np.minimum(inwards / (TAPER_SYMBOLS * px_per_symbol), 1)
    return np.square(np.sin(ramp * np.pi / 2), dtype=np.float32)


def _unexplained(capture: Capture, means: Floats) -> float:
    around = sliding_window_view(capture.inner_template, (FILTER_SIDE, FILTER_SIDE))
    terms = around.reshape(-1, FILTER_SIDE**2).astype(np.float32)
    terms -= terms.mean(axis=0)
    reach = FILTER_SIDE // 2
    greys = means[reach:-reach, reach:-reach].ravel()
    weights = np.linalg.lstsq(terms.T @ terms, terms.T @ greys)[0]
    return math.log(((greys - terms @ weights).std() + 1e-9) / (greys.std() + 1e-9))
