"""What the networks see in one capture: its damage, and how well the rest matches its template."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cdplab.config.authenticators import MismatchSpec
from cdplab.images import Floats
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from cdplab.verification import damage_finder
from cdplab.verification.captures import Capture
from cdplab.verification.damage import Damage
from cdplab.verification.quality import Look, look_of
from cdplab.verification.scores import Score
from cdplab.verification.wrong_symbols import most_isolated

DOUBTFUL_SHARE = 0.15
# Damage may have been put there on purpose, so this share of the symbols in reach count as wrong.
HIDDEN_ERRORS = 0.0075
SOLID_FROM = 7  # of a symbol and its eight neighbours
SUREST = 0.998
# Of the originals' legibility. The threshold is near enough to them to work with this much.
LEAST_LEGIBILITY = 0.5


@dataclass(frozen=True)
class Reading:
    capture: Capture
    """With its damage mended."""
    damage: Damage
    suspicion: Floats
    """The probability that each inner symbol is wrong."""
    prior: float
    """The same, before the capture is seen."""

    @cached_property
    def look(self) -> Look:
        return look_of(self.capture)

    @cached_property
    def nats(self) -> Floats:
        """Each symbol's log-likelihood ratio of original to fake."""
        return np.log((1 - self.suspicion) / (1 - self.prior))

    @cached_property
    def score(self) -> float:
        charge = HIDDEN_ERRORS * self.damage.reach * self.legibility
        judged = self.nats if self.damage.is_extensive else self.nats[~self.damage.hidden]
        return float(judged.mean()) - charge

    @cached_property
    def in_solid_areas(self) -> tuple[float, float]:
        """The score within solid paper, and within solid ink.

        Dot gain nearly closes a lone hole in ink, so many of them hardly move the whole score.
        """
        template = self.capture.inner_template
        alike = cv2.boxFilter(template.astype(np.float32), -1, (3, 3), normalize=False)
        areas = ~template & (alike <= 9 - SOLID_FROM), template & (alike >= SOLID_FROM)
        paper, ink = (self.nats[area & ~self.damage.hidden] for area in areas)
        return float(paper.sum() / max(paper.size, 1)), float(ink.sum() / max(ink.size, 1))

    @cached_property
    def legibility(self) -> float:
        """The nats that one doubtful symbol would cost if it were wrong. A blur lowers it.

        Flipping a symbol of the template inverts its likelihood ratio, so no second pass is needed.
        """
        doubtful = most_isolated(self.capture.inner_template, DOUBTFUL_SHARE, Seed(0))
        odds, prior_odds = (p / (1 - p) for p in (self.suspicion[doubtful], self.prior))
        costs = np.log1p(np.minimum(prior_odds**2 / (odds + 1e-12), SUREST / (1 - SUREST)))
        seen = costs[~self.damage.hidden[doubtful]]
        return float(seen.mean()) if seen.size else 0.0


@dataclass(frozen=True)
class Reader:
    detector: Score
    finder: Model | None = None
    """Without one, nothing counts as damage."""

    def least_legibility(self, originals: Sequence[Capture]) -> float:
        """Lower where the originals themselves vary that much."""
        values = [self.read(each).legibility for each in originals]
        return float(min(LEAST_LEGIBILITY * np.median(values), 0.9 * np.quantile(values, 0.02)))

    def read(self, capture: Capture) -> Reading:
        damage = Damage.none(capture)
        if self.finder:
            damage = Damage.outline(damage_finder.chances(self.finder, capture), capture)
        mended, spec = damage.mend(capture), self.detector.spec
        assert isinstance(spec, MismatchSpec)
        suspicion = self.detector.suspect_map(mended).astype(float).clip(max=1 - 1e-6)
        return Reading(mended, damage, suspicion, spec.expected_error_rate)
