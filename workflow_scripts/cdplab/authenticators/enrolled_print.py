"""Comparing a probe with the factory's scan of that very item, as Pulfer et al. (2022) propose.

Any print of the template looks like any other, so the template's share of each scan is taken out.
What is left is the chance of one print: its grain, and where its ink strayed.
"""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

from cdplab.authenticators.base import Authenticator
from cdplab.deferred import cv2, images, np

if TYPE_CHECKING:
    from cdplab.images import Floats, Patterns, Pixels

# Terms beyond the symbols' own colours need this many symbols each, or they would fit the chance.
SYMBOLS_PER_TERM = 8
# Coarser detail is what a forger's printer can copy.
DETAIL_SYMBOLS = 1.0


class EnrolledPrint(Authenticator):
    """Compares the chance flaws of the probe with those in the factory's scan of the same item."""

    def score(self, templates: Patterns, scans: Pixels, enrolled: Pixels) -> Floats:
        k = min(scans.shape[-1], enrolled.shape[-1]) // templates.shape[-1]
        items = zip(templates, scans, enrolled, strict=True)
        return np.array([likeness(*item, k) for item in items])


def likeness(
    template: Patterns, probe: Pixels, enrolled: Pixels, k: int, hidden: Patterns | None = None
) -> float:
    """The correlation of the two remainders, allowing for their position and focus.

    They are compared at `k` pixels per symbol, and without the `hidden` symbols.
    """
    terms = _template_terms(template)
    inverse = np.linalg.pinv(terms @ terms.T, hermitian=True)
    seen = True if hidden is None else ~images.enlarge(hidden, k)
    return _likeness(
        *(seen * _remainder(scan, template, terms, inverse, k) for scan in (probe, enrolled))
    )


def _template_terms(template: Patterns) -> Floats:
    """(terms, symbols): the colours around each symbol, and products of those that touch."""
    padded, (rows, columns) = np.pad(2.0 * template - 1, 2, constant_values=-1), template.shape
    at = {
        (y, x): padded[2 + y : 2 + y + rows, 2 + x : 2 + x + columns].ravel()
        for y, x in product(range(-2, 3), repeat=2)
    }
    near = [place for place in at if max(map(abs, place)) < 2]
    touching = [(a, b) for a in near for b in near if a < b and np.hypot(*np.subtract(a, b)) < 1.5]
    further = [at[a] * at[b] for a, b in touching] + [at[a] for a in at if a not in near]
    terms = [np.ones(template.size), *(at[a] for a in near)]
    return np.array(terms + further[: template.size // SYMBOLS_PER_TERM])


def _remainder(scan: Pixels, template: Patterns, terms: Floats, inverse: Floats, k: int) -> Floats:
    """The fine detail that the template doesn't explain, at `k` pixels per symbol.

    The fit is to this scan alone, so it takes its ink, focus and position with it.
    """
    rows, columns = template.shape
    image = cv2.resize(images.grey(scan), (columns * k, rows * k), interpolation=cv2.INTER_AREA)
    cells = image.reshape(rows, k, columns, k).swapaxes(1, 2).reshape(rows * columns, k * k)
    cells = cells - terms.T @ (inverse @ (terms @ cells))
    left = cells.reshape(rows, columns, k, k).swapaxes(1, 2).reshape(rows * k, columns * k)
    return left - cv2.GaussianBlur(left, (0, 0), DETAIL_SYMBOLS * k)


def _likeness(probe: Floats, enrolled: Floats) -> float:
    down, across = np.gradient(enrolled)
    curvatures = *np.gradient(down), np.gradient(across, axis=1)
    shifted = np.reshape([enrolled, down, across, *curvatures], (6, -1))
    products, energy = shifted @ probe.ravel(), np.square(probe).sum()
    weights = np.linalg.pinv(shifted @ shifted.T, hermitian=True) @ products
    # Rounding errors are all that a blank probe leaves.
    return float(np.sign(weights[0]) * np.sqrt(max(weights @ products, 0) / (energy + 1e-6)))
