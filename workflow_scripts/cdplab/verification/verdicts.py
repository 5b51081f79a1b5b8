"""From an aligned capture to a verdict: what the networks read in it, and what that rules out."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import cv2
import numpy as np

from cdplab.authenticators import Mismatch, enrolled_print
from cdplab.authenticators.base import Authenticator
from cdplab.config.spec import Spec
from cdplab.errors import CdplabError
from cdplab.images import Floats, Patterns
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from cdplab.verification.augmentation import most_isolated
from cdplab.verification.captures import Capture, Flaw, Gate, as_arrays
from cdplab.verification.damage import Damage, clusters, describe

DOUBTFUL_SHARE = 0.15
# Damage may have been put there on purpose, so this share of the symbols in reach count as wrong.
HIDDEN_ERRORS = 0.0075
SOLID_FROM = 7  # of a symbol and its eight neighbours
SUREST = 0.998
BATCH_CODES = 32


class Verdict(StrEnum):
    GENUINE = "genuine"
    FAKE = "fake"
    ERROR = "error"
    """Only in a folder. For one image, an error is raised."""
    TOO_POOR = "too_poor"

    @property
    def exit_code(self) -> int:
        return list(Verdict).index(self)


@dataclass(frozen=True)
class Decision:
    """What is said of one capture. Act on the `verdict`: a refused capture may score high."""

    verdict: Verdict
    score: float | None
    """Higher means more likely genuine. None if no code was found to score."""
    threshold: float
    method: str
    reason: str
    enrolled_score: float | None = None
    """How alike the capture and the item's enrolled scan are, if they were compared."""
    enrolled_threshold: float | None = None
    against: str = "one-print"
    """The fakes that the model was enrolled to stop: those made from one print, or `photocopy`."""


Objection = tuple[Verdict, str]

WRONG_SYMBOLS = Verdict.FAKE, "It matches its template less well than originals do."
A_LITTLE_SHORT = (
    Verdict.TOO_POOR,
    "It falls a little short of the originals, as a dusty or scuffed one can. Wipe it, and capture "
    "it again.",
)
SPECKLED = (
    Verdict.TOO_POOR,
    "Its solid areas have more specks than an original's. Dust, a faint scratch or a sharpened "
    "capture can cause that, and so can a copy. Wipe it, and capture it again.",
)
UNLIKE = Verdict.FAKE, Flaw.UNLIKE.value
ANOTHER_PRINT = Verdict.FAKE, "It is another print than the one that was enrolled."
POOR_ENROLLED_SCAN = (
    Verdict.TOO_POOR,
    "It doesn't match its enrolled scan, but that scan is itself unlike a good one of an original.",
)
MAYBE_AN_IMITATION = (
    Verdict.TOO_POOR,
    "It is like its enrolled scan, but no more than an imitation of that print can be. Capture it "
    "again, as the enrolled scan was.",
)


@dataclass(frozen=True)
class Reading:
    """What the networks see in a capture: its damage, and how well the rest matches."""

    capture: Capture
    """With its damage mended."""
    damage: Damage
    suspicion: Floats
    """The probability that each inner symbol is wrong."""
    prior: float
    """The same, before the capture is seen."""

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


def read(capture: Capture, detector: Mismatch, finder: Model | None = None) -> Reading:
    """Without a `finder`, nothing counts as damage."""
    damage = Damage.find(finder, capture) if finder else Damage.none(capture)
    mended = damage.mend(capture)
    suspicion = suspicion_of(mended, detector).astype(float).clip(max=1 - 1e-6)
    return Reading(mended, damage, suspicion, detector.expected_error_rate)


def suspicion_of(capture: Capture, detector: Mismatch) -> Floats:
    """The probability that each inner symbol is wrong."""
    [suspicion] = detector.suspect_map(*as_arrays([capture]))
    if not np.isfinite(suspicion).all():
        raise CdplabError(
            "A score isn't a number, so the model is damaged or its training diverged. "
            "Enroll again, with another --seed if need be."
        )
    return np.asarray(suspicion)


def scores_of(captures: Sequence[Capture | None], authenticator: Authenticator) -> Floats:
    """With no regard to damage. A capture whose code wasn't found scores below any threshold."""
    scores = np.full(len(captures), -np.inf)
    found = [(place, each) for place, each in enumerate(captures) if each]
    for start in range(0, len(found), BATCH_CODES):
        places, some = zip(*found[start : start + BATCH_CODES], strict=True)
        scores[list(places)] = authenticator.score(*as_arrays(some))
    return scores


def likeness(capture: Capture, enrolled: Capture, hidden: Patterns | None = None) -> float:
    """How far two captures share one print's chance flaws."""
    scans = capture.levelled, enrolled.levelled
    return enrolled_print.likeness(capture.inner_template, *scans, capture.px_per_symbol, hidden)


class SamePrintRule(Spec):
    """The comparison with an item's enrolled scan."""

    threshold: float
    rescans: int
    """The real prints that were scanned twice to set it."""
    missed: int
    """Those of them that fall short of it."""
    fake_below: float | None = None
    """From here to the threshold, an imitation can't be told from a poor capture of the print."""


class Doubts(Spec):
    """When a capture that isn't shown to be genuine isn't shown to be a fake either."""

    usual: Gate
    """The originals' own range, without the drift that the record's gate allows."""
    fake_below: float
    """Damage or an unusual capture can bring an original's score down this far."""
    least_legibility: float
    least_in_solid_areas: tuple[float, float] | None = None
    """The lowest score of an original within solid paper, and within solid ink."""

    def is_illegible(self, reading: Reading) -> bool:
        return reading.legibility < self.least_legibility

    def is_speckled(self, reading: Reading) -> bool:
        limits = self.least_in_solid_areas
        return limits is not None and bool(np.less(reading.in_solid_areas, limits).any())


def refusal(reading: Reading, gate: Gate) -> Objection | None:
    """What rules a capture out, whatever its score."""
    flaw = gate.flaw(reading.capture)
    # Damage makes a capture rough and noisy, but not blurred or too perfect.
    if reading.damage.is_extensive and flaw in (None, Flaw.NOISY, Flaw.UNLIKE):
        return _too_damaged(reading.damage.words)
    return flaw and (Verdict.FAKE if flaw.shows_a_fake else Verdict.TOO_POOR, flaw.value)


def objection(
    reading: Reading, score: float, threshold: float, gate: Gate, doubts: Doubts | None
) -> Objection | None:
    """None if the capture matches its template. A doubt may turn `fake` into `too_poor`, but
    never into `genuine`."""
    doubts = doubts or Doubts(usual=gate, fake_below=threshold, least_legibility=0)
    found = refusal(reading, gate)
    if found and found != UNLIKE:
        return found
    legible = not doubts.is_illegible(reading)
    if not found and score >= threshold:
        if not legible:
            return Verdict.TOO_POOR, Flaw.ILLEGIBLE.value
        return _speckled(reading, doubts) if doubts.is_speckled(reading) else None
    # Damage leaves the rest of a print legible, and a photocopier doesn't.
    if legible and (damage := _damage(reading, score, doubts)):
        return damage
    if gate.is_sharpened(reading.capture):
        return Verdict.TOO_POOR, Flaw.SHARPENED.value
    if reading.capture.quality.is_shaken:
        return Verdict.TOO_POOR, Flaw.SHAKEN.value
    if score >= doubts.fake_below and (flaw := _unusual(reading, doubts.usual)):
        return Verdict.TOO_POOR, flaw.value
    return found or (A_LITTLE_SHORT if score >= doubts.fake_below else WRONG_SYMBOLS)


def _speckled(reading: Reading, doubts: Doubts) -> Objection:
    if doubts.usual.is_sharpened(reading.capture):
        return Verdict.TOO_POOR, Flaw.SHARPENED.value
    return _too_damaged(reading.damage.words) if reading.damage.words else SPECKLED


def _damage(reading: Reading, score: float, doubts: Doubts) -> Objection | None:
    """Any that would make an original fall as far short as this capture has."""
    if reading.damage.words and score >= doubts.fake_below:
        return _too_damaged(reading.damage.words)
    intact = ~reading.damage.hidden
    crowded = clusters(reading.suspicion * intact)
    if crowded.any() and reading.nats[intact & ~crowded].mean() >= doubts.fake_below:
        return _too_damaged(reading.damage.words or describe(crowded, reading.capture))
    return None


def objection_to_print(
    reading: Reading, likeness: float, rule: SamePrintRule, doubts: Doubts | None, poor_scan: bool
) -> Objection | None:
    """None if the capture shows the enrolled print."""
    if likeness >= rule.threshold:
        return None
    if poor_scan:
        return POOR_ENROLLED_SCAN
    # Noise and blur hide the very flaws that are compared.
    if doubts and (flaw := _unusual(reading, doubts.usual)):
        return Verdict.TOO_POOR, flaw.value
    doubtful = rule.fake_below is not None and likeness >= rule.fake_below
    return MAYBE_AN_IMITATION if doubtful else ANOTHER_PRINT


def _unusual(reading: Reading, usual: Gate) -> Flaw | None:
    flaw = usual.flaw(reading.capture)
    if flaw and not flaw.shows_a_fake:
        return flaw
    return Flaw.SHARPENED if usual.is_sharpened(reading.capture) else None


def _too_damaged(words: str) -> Objection:
    return Verdict.TOO_POOR, f"It can't be judged by its intact part: {words}."
