"""Whether a capture looks enough like the enrolled originals for its score to mean anything.

A detector finds no wrong symbol in an image that shows no symbols, so a good score isn't enough.
"""

import math
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cdplab.config.spec import Spec
from cdplab.images import Floats, cell_means, grey
from cdplab.verification.captures import Capture

# Bands of spatial frequency, in cycles per symbol.
BLOBS, SYMBOLS, EDGES = (0.05, 0.25), (0.3, 0.5), (0.55, 0.8)
NOISE_FROM_CYCLES_PER_PX = 0.4
TAPER_SYMBOLS = 3
FILTER_SIDE = 5

MARGIN_SDS = 5.0
SMALLEST_MARGIN = 0.2
DRIFT_QUANTILES = 0.02, 0.98
SD_PER_MAD = 1.4826
HARMLESS_NOISE = math.log(0.04)
# A print leaves at least this share of what the originals leave unexplained.
CLEANEST_PRINT = 0.5
COARSEST_SHARE = 0.75
# A print's own grain has a direction too, but a far weaker one.
DIRECTIONS, SHAKEN_BAND, SHAKEN_RATIO = 8, (0.2, 0.4), 1.4


class Look(NamedTuple):
    """Logarithms of ratios of amplitudes, which don't depend on brightness or contrast."""

    sharpness: float
    """Edges against symbols. A copy has coarser blobs than its original, but edges as sharp."""
    detail: float
    """Symbols against blobs."""
    noise: float
    """The finest pixels against blobs."""
    unexplained: float
    """The share of the symbols' greys that no linear filter of the template predicts."""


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
    """The range of each `Look` over the originals, with a margin."""

    sharpness: tuple[float, float]
    detail: tuple[float, float]
    noise: tuple[float, float]
    unexplained: tuple[float, float]
    fewest_px_per_symbol: float

    @classmethod
    def learn(cls, poses: Sequence[Sequence[Capture]]) -> Self:
        """From the originals in each pose. Medians keep one bad scan from opening the gate."""
        looks = np.array([[look_of(capture) for capture in pose] for pose in poses])
        usual = np.median(looks, axis=1, keepdims=True)
        sds = SD_PER_MAD * np.median(np.abs(looks - usual), axis=1, keepdims=True)
        margins = np.maximum(MARGIN_SDS * sds, SMALLEST_MARGIN)
        ranges = zip((usual - margins).min((0, 1)), (usual + margins).max((0, 1)), strict=True)
        native = float(np.median([capture.native_px_per_symbol for capture in poses[0]]))
        fewest = COARSEST_SHARE * min(native, poses[0][0].px_per_symbol)
        return cls(**dict(zip(Look._fields, ranges, strict=True)), fewest_px_per_symbol=fewest)

    def widened(self, originals: Sequence[Capture], drifted: Sequence[Capture]) -> Self:
        """To take in the drift that the detector has learnt to read through."""
        before, after = (np.array([look_of(c) for c in each]) for each in (originals, drifted))
        shifts = np.quantile(after - before, DRIFT_QUANTILES, axis=0)
        lows, highs = np.median(before, axis=0) + shifts
        ranges = {
            name: (min(getattr(self, name)[0], low), max(getattr(self, name)[1], high))
            for name, low, high in zip(Look._fields, lows.tolist(), highs.tolist(), strict=True)
        }
        # These two limits name a fake. No drift makes a print as clean as its template, and the
        # roughest original may drift too.
        cleanest, roughest = self.unexplained
        ranges["unexplained"] = cleanest, roughest + max(Look(*shifts[1].tolist()).unexplained, 0)
        return self.model_copy(update=ranges)

    def flaw(self, capture: Capture, look: Look | None = None) -> Flaw | None:
        """The order matters: a fake is named only once the capture itself is cleared of blame."""
        look = look or look_of(capture)
        failed = {
            Flaw.COARSE: capture.native_px_per_symbol < self.fewest_px_per_symbol,
            Flaw.BLURRED: self._is_blurred(look, capture.px_per_symbol),
            Flaw.DIGITAL: look.unexplained < self.unexplained[0] + math.log(CLEANEST_PRINT),
            Flaw.NOISY: self._is_noisy(look),
            Flaw.UNLIKE: look.unexplained > self.unexplained[1],
        }
        # Noise can stand in for the edges that a blur took away.
        otherwise = Flaw.BLURRED if look.detail < self.detail[0] else None
        return next((flaw for flaw, found in failed.items() if found), otherwise)

    def is_sharpened(self, look: Look) -> bool:
        """No flaw in itself, since it hides nothing. But its halos can pass for wrong symbols."""
        return look.sharpness > self.sharpness[1] or look.detail > self.detail[1]

    def shows_a_code(self, capture: Capture) -> bool:
        """Whether it has the texture of a well captured original, of whatever template."""
        look = look_of(capture)
        return (
            capture.native_px_per_symbol >= self.fewest_px_per_symbol
            and self.sharpness[0] <= look.sharpness <= self.sharpness[1]
            and self.detail[0] <= look.detail <= self.detail[1]
            and not self._is_noisy(look)
        )

    def _is_blurred(self, look: Look, px_per_symbol: int) -> bool:
        # At one pixel per symbol the finest pixels are symbols, and a blur takes those first.
        smoothed = px_per_symbol == 1 and look.noise < self.noise[0]
        return smoothed or look.sharpness < self.sharpness[0]

    def _is_noisy(self, look: Look) -> bool:
        return look.noise > max(self.noise[1], HARMLESS_NOISE)


def look_of(capture: Capture) -> Look:
    k, image = capture.px_per_symbol, grey(capture.levelled)
    image -= image.mean()
    power, down, across = _spectrum(image, k)
    frequency = np.sqrt(down**2 + across**2)

    def level(low: float, high: float) -> float:
        return math.log(power[(frequency > low) & (frequency <= high)].mean() + 1e-18) / 2

    blobs, symbols = level(*BLOBS), level(*SYMBOLS)
    return Look(
        # One pixel per symbol shows no edges.
        sharpness=level(*EDGES) - symbols if k > 1 else symbols - blobs,
        detail=symbols - blobs,
        noise=level(NOISE_FROM_CYCLES_PER_PX * k, k) - blobs,
        unexplained=_unexplained(capture, cell_means(image, k)),
    )


def is_shaken(capture: Capture) -> bool:
    """Whether one direction has far less detail than another. A `Look` averages over them."""
    image = grey(capture.levelled)
    power, down, across = _spectrum(image - image.mean(), capture.px_per_symbol)
    frequency, (low, high) = np.hypot(down, across), SHAKEN_BAND
    direction = np.rint(np.arctan2(down, across) / np.pi * DIRECTIONS).astype(int) % DIRECTIONS
    band = (frequency > low) & (frequency <= high)
    levels = np.bincount(direction[band], power[band]) / np.bincount(direction[band]).clip(1)
    luck = math.exp(2.5 / math.sqrt(band.sum() / DIRECTIONS))  # which is large on a small code
    return bool(levels.max() > (SHAKEN_RATIO * luck) ** 2 * levels.min())


def _spectrum(image: Floats, k: int) -> tuple[Floats, Floats, Floats]:
    """Its power, and the frequencies down and across in cycles per symbol."""
    rows, columns = image.shape
    window = np.outer(_taper(rows, k), _taper(columns, k))
    # Without a norm, numpy transforms single precision as double, and takes far longer.
    power = np.square(np.abs(np.fft.rfft2(image * window, norm="ortho")))
    down, across = (f.astype(np.float32) for f in (np.fft.fftfreq(rows), np.fft.rfftfreq(columns)))
    return power, k * down[:, None], k * across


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
