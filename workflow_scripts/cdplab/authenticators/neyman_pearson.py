"""The log-likelihood ratio of original to fake, the best test on a memoryless channel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Self

from cdplab.authenticators.base import GOOD_ESTIMATES, Authenticator
from cdplab.deferred import memoryless, models, np

if TYPE_CHECKING:
    from cdplab.images import Fakes, Floats, Patterns, Pixels


class NeymanPearson(Authenticator):
    """The log-likelihood ratio of original to fake, taking symbols as independent."""

    swapped_tracks_below = GOOD_ESTIMATES

    levels: Literal["grey", "binary"] = "grey"
    """Tests each symbol's mean grey, or only the colour that it is read as."""

    def fit(self, templates: Patterns, scans: Pixels, fakes: Fakes) -> Self:
        """The log ratio for each colour and level. All kinds of fake count as one."""
        original, fake = map(memoryless.learn_probabilities, ([(templates, scans)], fakes))
        if self.levels == "binary":
            colours = (memoryless.read_as_ink(original) > 0.5).astype(int)
            original, fake = (
                memoryless.binarised(table, 1.0 * colours)[:, colours] for table in (original, fake)
            )
        self.learnt = models.Model({"log_ratios": np.log(original) - np.log(fake)})
        return self

    def score(self, templates: Patterns, scans: Pixels) -> Floats:
        """The sum over a probe's symbols, in nats."""
        ratios, k = self.learnt.arrays["log_ratios"], scans.shape[-1] // templates.shape[-1]
        codes = zip(templates, memoryless.symbol_levels(scans, k), strict=True)
        return np.array([ratios[ink.astype(int), levels].sum() for ink, levels in codes])
