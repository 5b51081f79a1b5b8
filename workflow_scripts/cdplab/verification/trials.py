"""Trying a verifier on fakes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cdplab.config.authenticators import CorrelationSpec
from cdplab.images import Floats
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture
from cdplab.verification.forger import BETTER_PRESS, PHOTOCOPY, REPRINT, Forger, photocopies
from cdplab.verification.imitation import IMITATION, Twins
from cdplab.verification.learnt import Learnt
from cdplab.verification.material import Material
from cdplab.verification.reading import Reader
from cdplab.verification.record import Trial
from cdplab.verification.same_print import likenesses
from cdplab.verification.scores import CORRELATION, MISMATCH, Score
from cdplab.verification.thresholds import Spread, highest_threshold, rate_of
from cdplab.verification.verdicts import Verdict
from cdplab.verification.verifier import Verifier

PLAIN = Score(CorrelationSpec())


@dataclass(frozen=True)
class Simulated:
    """Fresh codes from the simulator: originals, and fakes by kind."""

    originals: list[Capture]
    fakes: dict[str, list[Capture | None]]
    attacker_ber: float

    @classmethod
    def by(cls, forger: Forger, reprints: int, others: int, seed: Seed) -> Self:
        estimated, ber = forger.reprints(reprints, seed.child(REPRINT))
        fakes = {
            PHOTOCOPY: photocopies(forger.devices, others, seed.child(PHOTOCOPY)),
            REPRINT: estimated,
            BETTER_PRESS: forger.better_reprints(others, seed.child(BETTER_PRESS)),
        }
        return cls(forger.devices.originals(others, seed.child("originals")), fakes, ber)

    def legible_to(self, detector: Score, least: float) -> dict[str, list[Capture | None]]:
        """The fakes, with None for those too illegible to pass, even beside simulated originals."""
        reader = Reader(detector)
        least = min(least, reader.least_legibility(self.originals))
        return {
            kind: [c if c and reader.read(c).legibility >= least else None for c in fakes]
            for kind, fakes in self.fakes.items()
        }


@dataclass(frozen=True)
class Allowance:
    """A score may mark a print down just for being simulated, which would flatter the verifier.

    So simulated fakes face no gate, and get back what simulated originals lose against real ones.
    """

    score: Score
    lost: float

    @classmethod
    def between(cls, score: Score, real: Sequence[Capture], simulated: Sequence[Capture]) -> Self:
        usual, twins = (Spread.of(score.of(each)).median for each in (real, simulated))
        return cls(score, max(usual - twins, 0))

    def of(self, fakes: Sequence[Capture | None]) -> Floats:
        return scores_of(self.score, fakes) + self.lost


def scores_of(score: Score, captures: Sequence[Capture | None]) -> Floats:
    """A capture whose code wasn't found scores below any threshold."""
    values = np.full(len(captures), -np.inf)
    values[[each is not None for each in captures]] = score.of(list(filter(None, captures)))
    return values


def try_on_fakes(
    verifier: Verifier, material: Material, learnt: Learnt, fresh: Simulated, imitations: Twins
) -> list[Trial]:
    """How many of each kind pass, beside plain correlation at the same miss rate."""
    record, [held_out] = verifier.record, material.parts(learnt.split.held_out)
    # Correlation is given its best case: one pose, no drift, and no refusals to make up for.
    plain_limit = highest_threshold(PLAIN.of(held_out), record.miss_rate)
    detector, plain = (
        Allowance.between(score, held_out, fresh.originals)
        for score in (learnt.reader.detector, PLAIN)
    )
    assert record.doubts
    legible, trials = fresh.legible_to(learnt.reader.detector, record.doubts.least_legibility), []
    for kind, fakes in (fresh.fakes | {IMITATION: [fake for fake, _ in imitations]}).items():
        passed, both = detector.of(legible.get(kind, fakes)) >= record.threshold, None
        if kind == IMITATION:
            both = rate_of(passed & (likenesses(imitations) >= record.same_print.threshold))
        rates = {MISMATCH: rate_of(passed), CORRELATION: rate_of(plain.of(fakes) >= plain_limit)}
        trials.append(Trial(kind=kind, simulated=True, passed=rates, with_enrolled=both))

    originals = {each.template.tobytes(): each for each in material.originals}

    def passes(fake: Capture | None, with_enrolled: bool) -> bool:
        enrolled = originals.get(fake.template.tobytes()) if fake and with_enrolled else None
        return fake is not None and verifier.judge(fake, enrolled).verdict is Verdict.GENUINE

    for kind, fakes in material.fakes.items():
        alone = [passes(fake, False) for fake in fakes]
        both = rate_of(ok and passes(fake, True) for ok, fake in zip(alone, fakes, strict=True))
        correlated = scores_of(PLAIN, fakes) >= plain_limit
        rates = {MISMATCH: rate_of(alone), CORRELATION: rate_of(correlated)}
        trials.append(Trial(kind=kind, simulated=False, passed=rates, with_enrolled=both))
    return trials
