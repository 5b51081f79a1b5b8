"""The codebook of Tutt et al. (2022): how often each 3x3 pattern's centre is read wrongly."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field

from cdplab.authenticators.base import GOOD_ESTIMATES, Authenticator
from cdplab.config.spec import Fraction
from cdplab.deferred import images, models, np

if TYPE_CHECKING:
    from cdplab.images import Floats, Patterns, Pixels

PATTERNS = 2**9
# Through a poor camera no pattern is reliable, and the mask keeps the best of them.
FEWEST_MASKED_IN = 64


class Codebook(Authenticator):
    """Weighs each misread symbol by how reliable its 3x3 pattern is (Tutt et al. 2022)."""

    swapped_tracks_below = GOOD_ESTIMATES

    scoring: Literal["likelihood", "masked"] = Field(default="likelihood", alias="score")
    """The log-likelihood of the errors, or minus their rate over reliable patterns."""
    mask_below: Fraction = 0.02
    """The flip rate up to which a pattern is reliable. The paper has 0.01."""
    binarise: Literal["ink_share", "otsu"] = "ink_share"
    """Reads as ink the darkest symbols, as many as the template has, or uses Otsu's method."""

    def fit(self, templates: Patterns, scans: Pixels) -> Self:
        seen, flipped = np.zeros((2, PATTERNS))
        for patterns, errors in self._readings(templates, scans):
            seen += np.bincount(patterns, minlength=PATTERNS)
            flipped += np.bincount(patterns, errors, minlength=PATTERNS)
        # Jeffreys' prior keeps a pattern that never flipped from counting as one that can't.
        self.learnt = models.Model({"flip_rates": (flipped + 0.5) / (seen + 1)})
        return self

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        rates = self.learnt.arrays["flip_rates"]
        reliable = rates <= max(self.mask_below, np.sort(rates)[FEWEST_MASKED_IN - 1])
        scores = []
        for patterns, errors in self._readings(templates, scans):
            if self.scoring == "likelihood":
                scores.append(np.log(np.where(errors, rates[patterns], 1 - rates[patterns])).mean())
            else:
                counted = reliable[patterns]
                scores.append(-errors[counted].sum() / max(counted.sum(), 1))
        return np.array(scores)

    def _readings(self, templates: Patterns, scans: Pixels) -> Iterator[tuple[Any, Patterns]]:
        """For each code, every symbol's pattern and whether it was read wrongly."""
        (rows, columns), k = templates.shape[1:], scans.shape[-1] // templates.shape[-1]
        for template, scan in zip(templates, scans, strict=True):
            if self.binarise == "otsu":
                seen = images.binarise(images.Scans(scan[None], k), None)[0]
            else:
                means = images.cell_means(scan, k)
                seen = means <= np.quantile(means, template.mean())
            padded, patterns = np.pad(template, 1).astype(np.intp), np.zeros_like(template, np.intp)
            for down, across in product(range(3), repeat=2):
                patterns = 2 * patterns + padded[down : down + rows, across : across + columns]
            yield patterns.ravel(), (seen != template).ravel()
