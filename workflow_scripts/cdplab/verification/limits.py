"""The limits that a capture must meet, from the held-out originals and from fakes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cdplab.errors import CdplabError
from cdplab.images import Floats
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture, turned
from cdplab.verification.drift import drifted
from cdplab.verification.forger import Forger
from cdplab.verification.judging import refusal
from cdplab.verification.learnt import Learnt
from cdplab.verification.material import Material
from cdplab.verification.protection import must_stop
from cdplab.verification.reading import Reader
from cdplab.verification.record import Doubts
from cdplab.verification.settings import Settings
from cdplab.verification.thresholds import CLEAR_SDS, Spread, Threshold, best_of, set_threshold
from cdplab.verification.trials import Allowance, Simulated, scores_of
from cdplab.verification.wrong_symbols import with_wrong_symbols

# No forger reads a secure code this well from one print.
NEARLY_PERFECT = 0.01
ONE_COLOUR = 0.02
MOST_REFUSED_SHARE = 0.4
ENOUGH_FOR_A_MEDIAN = 100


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
    some = held_out[:ENOUGH_FOR_A_MEDIAN]
    legibility = reader.least_legibility([*some, *turned(some, seed)])
    changed = drifted(some, seed)
    in_solid_areas = _least_in_solid_areas(reader, some, changed, seed)

    def score(capture: Capture) -> float:
        """A capture that is refused scores below any threshold."""
        reading = reader.read(capture)
        refused = refusal(reading, learnt.gate) or reading.legibility < legibility
        speckled = np.less(reading.in_solid_areas, in_solid_areas).any()
        return -np.inf if refused or speckled else reading.score

    # A threshold on these keeps its miss rate in each pose, and in any mixture of them.
    poses = zip(held_out, turned(held_out, seed), strict=True)
    originals = np.array([min(map(score, both)) for both in poses])
    refused = int(np.isinf(originals).sum())
    if refused > MOST_REFUSED_SHARE * len(held_out):
        raise CdplabError(
            f"{folder}: {refused} of {len(held_out)} held-out originals look unlike the others. "
            "Enroll the scans of one printer, paper and scanner setting at a time."
        )

    count = settings.effort.choice_codes
    simulated = Simulated.by(forger, count, count, seed)
    allowance = Allowance.between(detector, held_out, simulated.originals)
    legible = simulated.legible_to(detector, legibility)
    forged = [
        *((kind, allowance.of(fakes)) for kind, fakes in legible.items()),
        *((kind, scores_of(detector, fakes)) for kind, fakes in material.fakes.items()),
    ]
    to_stop = [fakes for kind, fakes in forged if must_stop(kind, settings.against)]
    threshold = set_threshold(
        originals,
        [material.runs[place] for place in split.held_out] if split.whole_runs else None,
        settings.miss_rate,
        detector.of([with_wrong_symbols(each, NEARLY_PERFECT, seed) for each in some]),
        to_stop,
    )
    # Well below any drifted original, but not so far that the usual fakes get the benefit of it.
    room = Spread.of(originals).median - threshold.value
    drift = min(threshold.value, Spread.of(np.array([*map(score, changed)])).below(CLEAR_SDS))
    fake_below = max([drift - 2 * room, *(b for b in map(best_of, to_stop) if b < drift - room)])
    doubts = Doubts(
        usual=learnt.usual,
        fake_below=fake_below,
        least_legibility=legibility,
        least_in_solid_areas=in_solid_areas,
    )
    return Limits(threshold, doubts, refused)


def _least_in_solid_areas(
    reader: Reader, originals: list[Capture], changed: list[Capture], seed: Seed
) -> tuple[float, float]:
    """Halfway to fakes whose wrong symbols are of one colour, and clear of drifted originals."""

    def scores(captures: list[Capture]) -> Floats:
        return np.array([reader.read(each).in_solid_areas for each in captures]).T

    usual, adrift, limits = scores(originals), scores(changed), []
    # Without its lone dots a template has solid paper there, and without its holes solid ink.
    for area, inked in enumerate([True, False]):
        fakes = [with_wrong_symbols(each, ONE_COLOUR, seed, inked) for each in originals]
        halfway = (np.median(usual[area]) + np.median(scores(fakes)[area])) / 2
        clear = Spread.of(adrift[area]).below(CLEAR_SDS)
        limits.append(float(min(halfway, clear, usual[area].min())))
    return limits[0], limits[1]
