"""The limits that a capture must meet, from the held-out originals and from fakes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cdplab.errors import CdplabError
from cdplab.images import Floats
from cdplab.seeds import Seed
from cdplab.verification.captures import turned
from cdplab.verification.drift import drifted
from cdplab.verification.forger import Forger
from cdplab.verification.judging import refusal
from cdplab.verification.learnt import Learnt
from cdplab.verification.material import Material
from cdplab.verification.protection import must_stop
from cdplab.verification.reading import Reading
from cdplab.verification.record import Doubts
from cdplab.verification.settings import Settings
from cdplab.verification.thresholds import CLEAR_SDS, Spread, Threshold, best_of, set_threshold
from cdplab.verification.trials import Allowance, Simulated, scores_of
from cdplab.verification.wrong_symbols import with_wrong_symbols

# No forger reads a secure code this well from one print.
NEARLY_PERFECT = 0.01
# Of the originals'. It still lets twice that share of wrong symbols show.
LEAST_LEGIBILITY = 0.5
MOST_REFUSED_SHARE = 0.4


@dataclass(frozen=True)
class Limits:
    threshold: Threshold
    doubts: Doubts
    refused: int
    """Of the held-out originals."""


def set_limits(
    folder: Path, material: Material, learnt: Learnt, forger: Forger, settings: Settings, seed: Seed
) -> Limits:
    split, reader, detector = learnt.split, learnt.reader, learnt.reader.detector
    [held_out] = material.parts(split.held_out)
    as_is, askew, changed = (
        [reader.read(each) for each in captures]
        for captures in (held_out, turned(held_out, seed), drifted(held_out, seed))
    )
    legibility = LEAST_LEGIBILITY * float(np.median([each.legibility for each in as_is]))

    def scores(readings: Sequence[Reading]) -> Floats:
        """A capture that is refused scores below any threshold."""
        refused = (refusal(r, learnt.gate) or r.legibility < legibility for r in readings)
        return np.where(list(map(bool, refused)), -np.inf, [each.score for each in readings])

    # A threshold on these keeps its miss rate in each pose, and in any mixture of them.
    originals = np.minimum(scores(as_is), scores(askew))
    refused = int(np.isinf(originals).sum())
    if refused > MOST_REFUSED_SHARE * len(held_out):
        raise CdplabError(
            f"{folder}: {refused} of {len(held_out)} held-out originals look unlike the others. "
            "Enroll the scans of one printer, paper and scanner setting at a time."
        )

    count = settings.effort.choice_codes
    simulated = Simulated.by(forger, count, count, seed)
    allowance = Allowance.between(detector, held_out, simulated.originals)
    forged = [
        *((kind, allowance.of(fakes)) for kind, fakes in simulated.fakes.items()),
        *((kind, scores_of(detector, fakes)) for kind, fakes in material.fakes.items()),
    ]
    to_stop = [fakes for kind, fakes in forged if must_stop(kind, settings.against)]
    threshold = set_threshold(
        originals,
        [material.runs[place] for place in split.held_out] if split.whole_runs else None,
        settings.miss_rate,
        detector.of([with_wrong_symbols(each, NEARLY_PERFECT, seed) for each in held_out]),
        to_stop,
    )
    # Well below any drifted original, but not so far that the usual fakes get the benefit of it.
    room = Spread.of(originals).median - threshold.value
    drift = min(threshold.value, Spread.of(scores(changed)).below(CLEAR_SDS))
    fake_below = max([drift - 2 * room, *(b for b in map(best_of, to_stop) if b < drift - room)])
    doubts = Doubts(usual=learnt.usual, fake_below=fake_below, least_legibility=legibility)
    return Limits(threshold, doubts, refused)
