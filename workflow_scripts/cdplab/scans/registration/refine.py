"""From a rough placement to an exact one, coarse to fine."""

import cv2
import numpy as np

from cdplab.images import Floats, Patterns
from cdplab.scans.registration.guesses import Guess
from cdplab.scans.registration.placement import Placement
from cdplab.scans.registration.sampling import Pyramid
from cdplab.scans.registration.texture import (
    SAMPLES_PER_CELL,
    blur,
    coarse_texture,
    grid_for,
    ideal_view,
    texture,
)
from cdplab.scans.registration.warp_fit import step

MAX_STEPS = 10
SETTLED_CELLS = 0.1
SETTLED_SYMBOLS = 0.02
MIN_CORRELATION_SDS = 3.5
BUMP_COUNTS = (4, 6, 9, 13)
MIN_CELLS_PER_BUMP = 4
NOISE_BLOCK_CELLS = 4
NOISE_LEFT = 0.7  # the share of independent noise that outlasts taking off the neighbours' mean


def refine(
    template: Patterns, pyramid: Pyramid, guess: Guess, shown: Patterns | None = None
) -> Placement | None:
    """The nearby placement that fits best, or None if the likeness fades on the way there.

    Symbols that aren't `shown` take no part.
    """
    placement, coarsest, side = guess.placement, guess.cells, float(np.sqrt(template.size))
    levels = 1 + max(0, int(np.ceil(np.log2(side / coarsest))))
    for level, cells in enumerate(np.geomspace(side, min(coarsest, side), levels)[::-1]):
        last = level == levels - 1
        fitted = _fit_level(
            template, pyramid, placement, shown, cells, last, flat=not (level or last)
        )
        if fitted is None:
            return None
        placement = fitted
    return placement


def _fit_level(
    template: Patterns,
    pyramid: Pyramid,
    placement: Placement,
    shown: Patterns | None,
    cells: float,
    last: bool,
    flat: bool,
) -> Placement | None:
    grid = grid_for(template.shape, cells)
    texture_of = texture if last else coarse_texture
    hidden = np.zeros(grid, bool) if shown is None else ideal_view(shown, grid) > 0.5
    terms = _appearance_terms(texture_of(_blanked(ideal_view(template, grid), hidden)))
    unmix = np.linalg.pinv((terms @ terms.T).astype(np.float64)).astype(np.float32)
    samples_per_symbol = np.divide(grid, template.shape)[::-1].astype(np.float32)
    settled = SETTLED_SYMBOLS if last else SETTLED_CELLS * SAMPLES_PER_CELL / samples_per_symbol[0]
    allowed = [0] if flat else [n for n in BUMP_COUNTS if (n - 2) * MIN_CELLS_PER_BUMP <= cells]

    for steps in range(MAX_STEPS):
        seen = texture_of(_blanked(pyramid.view(placement, grid), hidden))
        likeness = float(terms[0] @ seen.ravel())
        if likeness <= 0:
            return None
        expected = (unmix @ (terms @ seen.ravel()) @ terms).reshape(grid)
        slopes = _slopes(expected, samples_per_symbol) * ~hidden
        slopes, residual = _standardised(slopes, seen - expected)
        # Comparing the grids of bumps is the costly part, and the winner seldom changes.
        counts = allowed if steps % 3 == 0 else [placement.warp.shape[1]]
        before, placement = placement, step(placement, slopes, residual, counts or [0])
        if not placement.is_plausible():
            return None
        moved_px = np.abs(placement.positions((8, 8)) - before.positions((8, 8))).max()
        if moved_px < settled * placement.px_per_symbol.min():
            break
    correlation = likeness / float(np.linalg.norm(terms[0]) * np.linalg.norm(seen))
    return placement if correlation * cells > MIN_CORRELATION_SDS else None


def _blanked(view: Floats, hidden: Patterns) -> Floats:
    return np.where(hidden, view[~hidden].mean(), view) if hidden.any() else view


def _appearance_terms(ideal: Floats) -> Floats:
    """Images whose weighted sum mimics blur, sharpening and ink spread. None of them shifts."""
    soft = blur(ideal, 1.2)
    terms = np.stack([ideal, soft, blur(ideal, 2.4), ideal * ideal, soft * soft, ideal * soft])
    terms = terms.reshape(len(terms), -1)
    return terms - terms.mean(axis=1, keepdims=True)


def _slopes(expected: Floats, samples_per_symbol: Floats) -> Floats:
    """Change per symbol along x and y. It is zero on the rim, where the surroundings blur in."""
    derivative = np.array([1, -8, 0, 8, -1], np.float32) / 12
    slopes = np.zeros((2, *expected.shape), np.float32)
    for axis, kernel in enumerate([derivative[None, :], derivative[:, None]]):
        slope = cv2.filter2D(expected, -1, kernel)
        slopes[axis, 2:-2, 2:-2] = slope[2:-2, 2:-2] * samples_per_symbol[axis]
    return slopes


def _standardised(slopes: Floats, residual: Floats) -> tuple[Floats, Floats]:
    """Both over the noise, measured on blocks because neighbouring samples err together."""
    block = NOISE_BLOCK_CELLS * SAMPLES_PER_CELL
    pulls = [cv2.blur(slope * residual, (block, block)) for slope in slopes]
    # What neighbouring blocks agree on is misalignment still to be fitted, not noise.
    pulls = [pull - cv2.blur(pull, (2 * block + 1, 2 * block + 1)) for pull in pulls]
    variance = block**2 * np.mean(np.square(pulls)) / (np.mean(slopes * slopes) + 1e-12)
    variance /= NOISE_LEFT
    noise = np.sqrt(variance + 1e-3, dtype=np.float32)
    return slopes / noise, residual / noise
