"""Tuning the reprinter's dot gain and ink until its fakes are as dark as the originals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from cdplab.attacks.base import Reprint
from cdplab.deferred import images, models, np

if TYPE_CHECKING:
    from cdplab.channel.channel import Channel
    from cdplab.images import Floats, Pairs, Patterns, Pixels

# Each setting that the attacker can turn, and how far.
RANGES = {"threshold": (0.05, 0.95), "ink_absorption": (0.2, 1.0)}
TRIAL_PRINTS = 60
TRIAL_SYMBOLS = 32
# Paper beyond the edge of a trial print lightens its outer symbols.
RIM_SYMBOLS = 2


class Matched(Reprint):
    """Sets the reprinter's dot gain and ink so that fakes are as dark as originals."""

    def fit(self, templates: Patterns, scans: Pixels, *, channel: Channel) -> Self:
        """Finds the settings under which its own templates print as on the defender's printer."""
        from scipy.optimize import least_squares

        originals = images.paired(templates, scans).centre(min(TRIAL_SYMBOLS, *templates.shape[1:]))
        wanted = _greys(originals)
        codes = originals.templates[np.arange(TRIAL_PRINTS) % len(originals)]
        prints = [self.runtime.seed.child("trial print", number) for number in range(TRIAL_PRINTS)]

        def misfit(values: Floats) -> Floats:
            trial = channel.with_printer(**dict(zip(RANGES, values, strict=True)))
            return _greys(images.paired(codes, trial(codes, prints))) - wanted

        lows, highs = np.transpose(list(RANGES.values()))
        start = np.clip([getattr(channel.printer, name) for name in RANGES], lows, highs)
        best = least_squares(
            misfit, start, bounds=(lows, highs), diff_step=0.02, xtol=3e-3, max_nfev=8
        )
        self.learnt = models.Model(dict(zip(RANGES, map(np.array, best.x), strict=True)))
        return self

    def printer_settings(self) -> dict[str, float]:
        return {name: value.item() for name, value in self.learnt.arrays.items()}


def _greys(pairs: Pairs) -> Floats:
    """The mean grey under ink and under paper, which fix brightness and dot gain between them."""
    inner = pairs.centre(len(pairs.templates[0]) - 2 * RIM_SYMBOLS)
    means = images.symbol_means(inner.scans.pixels, inner.scans.px_per_symbol).astype(float)
    return np.array([means[inner.templates].mean(), means[~inner.templates].mean()])
