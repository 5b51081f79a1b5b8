"""The statistics by which real and simulated scans are compared.

`Gauge` measures those that the fit matches, on small blocks so that their errors are known. Both
kinds of scan show the same templates, so a template's sampling error cancels in the difference.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from cdplab.authenticators.similarities import pearson
from cdplab.errors import CdplabError
from cdplab.images import Floats, Pairs, Patterns, binarise, cell_means, enlarge, grey, otsu_level

# Finer pixels are averaged to this, and looked at only for their histogram and their noise.
MOST_PX_PER_DOT = 4
TEMPLATE_BLURS_DOTS = (0.3, 0.6, 1.1, 2.2)
COARSEST_BAND_DOTS = 2.5
PLACES, HISTOGRAM_BINS = 4, 7
# Three kinds of error, on inked symbols and on bare ones.
MISREADINGS = 6
# In units of the real scans' standard deviation.
FAINTEST = 0.004


def correlations(first: np.ndarray, second: np.ndarray) -> Floats:
    """Pearson's correlation between each pair of images. The second may be finer."""
    return pearson(first.astype(np.float32), second.astype(np.float32)).astype(np.float64)


def autocorrelations(images: np.ndarray, lag: int) -> Floats:
    """(2, images): between pixels `lag` apart, down and across."""
    down = correlations(images[:, lag:], images[:, :-lag])
    return np.stack([down, correlations(images[..., lag:], images[..., :-lag])])


def template_correlations(pairs: Pairs) -> Floats:
    return correlations(~pairs.templates, pairs.scans.pixels)


def otsu_flips(pairs: Pairs) -> Patterns:
    """The symbols that Otsu's threshold and a majority vote get wrong."""
    return binarise(pairs.scans, None) != pairs.templates


@dataclass(frozen=True)
class BlockMeans:
    """Means over each block, (prints, blocks, statistics). The `powers` are compared as ratios."""

    levels: Floats
    powers: Floats

    def by_print(self) -> Floats:
        return np.hstack([self.levels.mean(axis=1), np.log(self.powers.mean(axis=1))])

    def scatter(self) -> Floats:
        """How much each block pulls its print's statistics."""
        levels = self.levels - self.levels.mean(axis=1, keepdims=True)
        powers = self.powers / self.powers.mean(axis=1, keepdims=True) - 1
        return np.concatenate([levels, powers], axis=-1)


class Gauge:
    """Measures scans of the templates of `real`, leaving out `border` symbols all round."""

    def __init__(self, real: Pairs, border: int, block: int) -> None:
        scans = real.scans
        self._native_px, self._border, self._block = scans.px_per_symbol, border, block
        self._px = min(scans.px_per_symbol, MOST_PX_PER_DOT * scans.dots_per_symbol)
        self._px_per_dot = self._px / scans.dots_per_symbol
        self._inked = self._inner(real.templates, 1)

        levels = grey(scans.pixels)
        if levels.min() == levels.max():
            raise CdplabError("The middle of the scans is blank, and calibration is fitted there.")
        self._mean, self._sd = float(levels.mean()), float(levels.std())
        self._darkest, self._lightest = self._standard(np.quantile(levels, [0.005, 0.995])).tolist()
        otsu = np.array([otsu_level(pixels) for pixels in scans.pixels], scans.pixels.dtype)
        self._otsu = self._standard(grey(otsu))[:, None, None]

        shapes, places = self._shapes(enlarge(real.templates, self._px).astype(np.float32))
        self._basis = _orthonormal(np.stack([self._inner(s, self._px) for s in shapes], axis=-1))
        gram = self._basis.swapaxes(1, 2) @ self._basis
        self._inverse_gram = np.linalg.pinv(gram, rcond=1e-4, hermitian=True)
        size = (len(real), *(n * self._px for n in self._inked.shape[1:]), -1)
        self._basis_blocks = self._blocks(self._basis.reshape(size), self._px)
        self._places = self._blocks(np.stack(list(_hats(places, 0, 1, PLACES)), axis=-1), self._px)
        self._colours = self._blocks(np.stack([self._inked, ~self._inked], axis=-1) * 1.0, 1)

        around = self._neighbourhoods(self._reduced(self._standard(levels)))
        signs = 1 - 2 * self._inked.ravel().astype(np.float32)
        # At 1 px per symbol, two of the inputs are one.
        self._reader = np.linalg.lstsq(around.reshape(len(signs), -1), signs, rcond=1e-3)[0]
        self._reader /= (around @ self._reader).std()

    @property
    def tiers(self) -> tuple[int, int]:
        """Where the statistics of the mean scan start, after the misreadings, and end."""
        return MISREADINGS, MISREADINGS + self._basis.shape[-1]

    def measure(self, scans: Floats, earlier: Floats | None = None) -> BlockMeans:
        """`scans` are grey from 0 to 1. `earlier` are other scans of the same prints."""
        native = self._standard(scans)
        whole = self._reduced(native)
        image = self._inner(whole, self._px)
        flat = image.reshape(len(image), 1, -1)
        weights = flat @ self._basis @ self._inverse_gram
        residual = (flat - weights @ self._basis.swapaxes(1, 2)).reshape(image.shape)
        bands = list(self._bands(residual))
        detail = list(self._details(native))

        levels = [
            self._pooled(self._misreadings(whole), self._colours),
            self._pooled([image], self._basis_blocks),
            self._pooled([residual * np.abs(residual)], self._places),
            self._pooled([band * np.abs(band) for band in bands[:4]]),
            self._pooled(list(self._histogram(native))),
        ]
        powers = [
            self._pooled([band * band for band in bands[:-1]] + detail, self._places),
            self._pooled([bands[-1] ** 2, *(FAINTEST * np.abs(band) for band in bands[:4])]),
            self._pooled(self._edges(image)),
        ]
        if earlier is not None:
            change = native - self._standard(earlier)
            bands = list(self._bands(self._inner(self._reduced(change), self._px)))
            maps = [band * band for band in bands[:3]] + list(self._details(change))
            powers.append(self._pooled(maps, self._places))
        floor = FAINTEST**2 / PLACES
        return BlockMeans(np.concatenate(levels, axis=-1), np.concatenate(powers, axis=-1) + floor)

    def _shapes(self, template: Floats) -> tuple[list[Floats], Floats]:
        """Images whose sum can draw the mean scan, and how inky each place is."""
        blurred = [_blur(template, dots * self._px_per_dot) for dots in TEMPLATE_BLURS_DOTS]
        near = _blur(template, max(0.6 * self._px_per_dot, 0.55))
        far = _blur(template, max(1.2 * self._px_per_dot, 1.1))
        shapes = [template, *blurred, far, *_hats(near, 0, 1, 6)]
        shapes += [far * far, near * far, blurred[0] * far, blurred[0] * near, near * near * far]
        shapes += [np.gradient(image, axis=axis) for image in (near, far) for axis in (1, 2)]
        return shapes, self._inner(near, self._px)

    def _bands(self, image: Floats) -> Iterator[Floats]:
        """Octaves of detail, from single pixels to a few dots, and what is left."""
        sigma = 0.6
        while sigma <= max(COARSEST_BAND_DOTS * self._px_per_dot, 2.5):
            smooth = _blur(image, sigma)
            yield image - smooth
            image, sigma = smooth, 2 * sigma
        yield image

    def _details(self, native: Floats) -> Iterator[Floats]:
        """The power of what averaging the pixels hides."""
        if self._px < self._native_px:
            rows = native[:, self._sampled(native.shape[1])]
            columns = self._sampled(native.shape[2])
            for lag in (1, 2):
                left, right = (rows.take(columns + s, axis=2, mode="clip") for s in (-lag, lag))
                yield self._inner(2 * rows[:, :, columns] - left - right, self._px) ** 2

    def _histogram(self, native: Floats) -> Iterator[Floats]:
        if self._px < self._native_px:
            native = native[:, self._sampled(native.shape[1])][..., self._sampled(native.shape[2])]
        image = self._inner(native, self._px)
        yield from _hats(image, self._darkest, self._lightest, HISTOGRAM_BINS)
        # Scans that clip pile up at their ends.
        yield np.clip(1 - (image - self._darkest) * 10, 0, 1)
        yield np.clip(1 - (self._lightest - image) * 10, 0, 1)

    def _edges(self, image: Floats) -> list[Floats]:
        """How much fine detail there is where the scan itself is dark, grey and light."""
        smooth = _blur(image, 0.8)
        power = (image - smooth) ** 2
        return [power * hat for hat in _hats(smooth, self._darkest, self._lightest, 4)]

    def _misreadings(self, whole: Floats) -> list[Floats]:
        """Softened errors of Otsu's vote and of a linear reader."""
        sign = 2 * self._inked.astype(np.float32) - 1
        light = np.clip((self._inner(whole, self._px) - self._otsu) * 2, -0.5, 0.5)
        score = self._neighbourhoods(whole) @ self._reader
        votes = cell_means(light, self._px)
        return [expit(16 * sign * votes), expit(4 * sign * score), expit(12 * sign * score)]

    def _neighbourhoods(self, whole: Floats) -> Floats:
        whole = whole - self._inner(whole, self._px).mean(axis=(1, 2), keepdims=True)
        cells = cell_means(whole, self._px)
        middles = whole[:, self._px // 2 :: self._px, self._px // 2 :: self._px]
        maps = [cells, middles, *(_blur(cells, sigma) for sigma in (0.5, 0.8, 1.3))]
        return np.stack([self._inner(each, 1) for each in [*maps, np.ones_like(cells)]], axis=-1)

    def _pooled(self, maps: list[Floats], weights: Floats | None = None) -> Floats:
        """The mean in each block of every map times every weight."""
        px = maps[0].shape[1] // self._inked.shape[1]
        if weights is None:
            side = self._block * px
            means = [_shrunk(each, 1, side).reshape(len(each), -1) for each in maps]
            return np.stack(means, axis=-1)
        blocks = np.stack([self._blocks(each[..., None], px)[..., 0] for each in maps], axis=2)
        return (blocks @ weights).reshape(*blocks.shape[:2], -1) / blocks.shape[-1]

    def _blocks(self, images: Floats, px: int) -> Floats:
        """(prints, rows, columns, maps) as (prints, blocks, pixels, maps)."""
        prints, rows, columns, maps = images.shape
        side = self._block * px
        tiles = images.reshape(prints, rows // side, side, columns // side, side, maps)
        return tiles.swapaxes(2, 3).reshape(prints, -1, side * side, maps).astype("f4", copy=False)

    def _inner(self, images: np.ndarray, px: int) -> np.ndarray:
        rows, columns = (
            (n // px - 2 * self._border) // self._block * self._block * px for n in images.shape[1:]
        )
        start = self._border * px
        return np.ascontiguousarray(images[:, start : start + rows, start : start + columns])

    def _standard(self, levels: Floats) -> Floats:
        return (levels - self._mean) / self._sd

    def _reduced(self, native: Floats) -> Floats:
        return native if self._px == self._native_px else _shrunk(native, self._px, self._native_px)

    def _sampled(self, length: int) -> np.ndarray:
        step = self._native_px / self._px
        return ((np.arange(length // self._native_px * self._px) + 0.5) * step).astype(int)


def _blur(images: Floats, sigma: float) -> Floats:
    size = 2 * math.ceil(3 * sigma) + 1
    return np.stack([cv2.GaussianBlur(image, (size, size), sigma) for image in images])


def _shrunk(images: Floats, new: int, old: int) -> Floats:
    """Averaged so that `new` pixels span `old` ones."""
    count, rows, columns = images.shape
    size = (columns // old * new, count * rows // old * new)
    tall = cv2.resize(images.reshape(-1, columns), size, interpolation=cv2.INTER_AREA)
    return np.asarray(tall, np.float32).reshape(count, -1, size[0])


def _hats(values: Floats, low: float, high: float, count: int) -> Iterator[Floats]:
    """Soft membership of `count` classes from `low` to `high`, which is smooth in the values."""
    scaled = np.clip((values - low) * ((count - 1) / max(high - low, 0.01)), 0, count - 1)
    return (np.maximum(1 - np.abs(scaled - knot), 0) for knot in range(count))


def _orthonormal(shapes: Floats) -> Floats:
    """(prints, pixels, shapes) that span the same images, without the nearly redundant ones."""
    flat = shapes.reshape(-1, shapes.shape[-1]).astype(np.float64)
    sizes, directions = np.linalg.eigh(flat.T @ flat / len(flat))
    kept = sizes > 2e-5
    basis = flat @ (directions[:, kept] / np.sqrt(sizes[kept]))
    return basis.astype(np.float32).reshape(len(shapes), -1, kept.sum())
