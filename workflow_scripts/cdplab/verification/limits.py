"""The limits that a capture must meet, each set in the gap between originals and fakes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cdplab.authenticators import Mismatch
from cdplab.authenticators.base import Authenticator
from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import TAIL, ScoreSample
from cdplab.evaluation.thresholds import Spread, miss_rate_quantile, threshold_for_miss_rate
from cdplab.images import Floats
from cdplab.seeds import Seed
from cdplab.verification.augmentation import drifted, turned, with_wrong_symbols
from cdplab.verification.captures import Capture
from cdplab.verification.dataset import EnrolmentSet
from cdplab.verification.settings import Protection, Settings, must_stop
from cdplab.verification.simulation import Comparisons, SimulatedComparisons, SimulatedProbes
from cdplab.verification.training import Trained
from cdplab.verification.verdicts import (
    Doubts,
    Reading,
    SamePrintRule,
    likeness,
    read,
    refusal,
    scores_of,
)

CONFIDENCE = 0.8
CLEAR_SDS = 3.0
# A quantile, so that one original among the fakes has no say.
BEST_FAKES = 0.95
# Shares of wrong symbols. No forger reads a secure code as well as the first from one print.
NEARLY_PERFECT, ONE_COLOUR = 0.01, 0.02
# Of the originals' legibility. The threshold is near enough to them to work with this much.
LEAST_LEGIBILITY = 0.5
MOST_REFUSED_SHARE = 0.4
ENOUGH_FOR_A_MEDIAN = 100

CHANCE_SDS, IMITATION_SDS = 5.0, 2.5
# Two real prints of one code may share more than two simulated ones do.
UNMODELLED_LIKENESS = 0.1


class ChosenThreshold(NamedTuple):
    """The threshold of the template test, with what is known of its miss rate."""

    value: float
    miss_rate: float
    """As asked, unless the gate's refusals alone put it higher."""
    interval: tuple[float, float]
    refused: int
    """Of the held-out originals."""


def set_limits(
    scans: EnrolmentSet,
    trained: Trained,
    simulated: SimulatedProbes,
    settings: Settings,
    seed: Seed,
) -> tuple[ChosenThreshold, Doubts]:
    """Those of the template test, from the held-out originals and from fakes."""
    split, detector = trained.split, trained.detector
    [held_out], few = scans.parts(split.held_out), slice(ENOUGH_FOR_A_MEDIAN)
    as_is, askew, adrift = map(
        trained.read, (held_out, turned(held_out, seed), drifted(held_out[few], seed))
    )
    doubts = Doubts(
        usual=trained.usual,
        fake_below=0,  # which follows from the threshold
        least_legibility=_least_legibility(as_is[few] + askew[few]),
        least_in_solid_areas=_least_in_solid_areas(
            trained, held_out[few], as_is[few], adrift, seed
        ),
    )

    def scores(readings: list[Reading]) -> Floats:
        """A capture that is refused scores below any threshold."""
        refused = [
            bool(refusal(each, trained.gate))
            or doubts.is_illegible(each)
            or doubts.is_speckled(each)
            for each in readings
        ]
        return np.where(refused, -np.inf, [each.score for each in readings])

    # A threshold on these keeps its miss rate in each pose, and in any mixture of them.
    originals = np.minimum(scores(as_is), scores(askew))
    if (refused := np.isinf(originals).sum()) > MOST_REFUSED_SHARE * len(held_out):
        raise CdplabError(
            f"{scans.folder}: {refused} of {len(held_out)} held-out originals look unlike the "
            "others. Enroll the scans of one printer, paper and scanner setting at a time."
        )

    gap = simulation_gap(detector, held_out, simulated.originals)
    legible = legible_fakes(simulated, detector, doubts.least_legibility)
    forged = [
        *((kind, scores_of(fakes, detector) + gap) for kind, fakes in legible.items()),
        *((kind, scores_of(fakes, detector)) for kind, fakes in scans.fakes.items()),
    ]
    to_stop = [fakes for kind, fakes in forged if must_stop(kind, settings.against)]
    nearly_perfect = [with_wrong_symbols(each, NEARLY_PERFECT, seed) for each in held_out[few]]
    threshold = set_threshold(
        originals,
        [scans.runs[place] for place in split.held_out] if split.whole_runs else None,
        settings.miss_rate,
        scores_of(nearly_perfect, detector),
        to_stop,
    )
    # Well below any drifted original, but not so far that the usual fakes get the benefit of it.
    room = Spread.of(originals).median - threshold.value
    drift = min(threshold.value, Spread.of(scores(adrift)).below(CLEAR_SDS))
    fake_below = max([drift - 2 * room, *(b for b in map(_best_of, to_stop) if b < drift - room)])
    return threshold, doubts.model_copy(update={"fake_below": fake_below})


def set_threshold(
    originals: Floats,
    runs: Sequence[str] | None,
    miss_rate: float,
    nearly_perfect: Floats,
    forged: Iterable[Floats],
) -> ChosenThreshold:
    """Halfway to the nearest fakes, which leaves originals room to drift and forgers to improve.

    `nearly_perfect` fakes are stopped as far as that leaves the originals clear. The `forged`
    ones are stopped at any cost within the miss rate.
    """
    usual = Spread.of(originals)
    wanted = [min((usual.median + Spread.of(nearly_perfect).median) / 2, usual.below(CLEAR_SDS))]
    highest = highest_threshold(originals, miss_rate)
    for fakes in forged:
        # With no gap, refusing more originals wouldn't stop them either.
        if (best := _best_of(fakes)) < highest:
            wanted.append((max(usual.below(CLEAR_SDS), highest) + best) / 2)
    value = min(max(wanted), highest)
    count, refused = len(originals), int(np.isinf(originals).sum())
    # The threshold lies between two of the scores, and so does its miss rate between theirs.
    missed = int((originals < value).sum())
    size = count if runs is None else ScoreSample(originals, np.array(runs)).effective_size
    low = miss_rate_quantile(missed + (value == highest), count, TAIL, size)
    high = miss_rate_quantile(missed + 1, count, 1 - TAIL, size)
    return ChosenThreshold(value, max(miss_rate, (refused + 1) / (count + 1)), (low, high), refused)


def highest_threshold(originals: Floats, miss_rate: float) -> float:
    """The highest that keeps the miss rate. Held-out originals that were refused score -inf."""
    highest = threshold_for_miss_rate(originals, miss_rate, confidence=CONFIDENCE)
    return max(highest, float(originals[np.isfinite(originals)].min()))


def simulation_gap(
    authenticator: Authenticator, real: Sequence[Capture], simulated: Sequence[Capture]
) -> float:
    """What simulated originals lose against real ones.

    A score may mark a print down just for being simulated, which would flatter the verifier. So
    simulated fakes get this back, and face no gate.
    """
    usual, lower = (Spread.of(scores_of(each, authenticator)).median for each in (real, simulated))
    return max(usual - lower, 0)


def legible_fakes(
    simulated: SimulatedProbes, detector: Mismatch, least: float
) -> dict[str, list[Capture | None]]:
    """With None for those too illegible to pass, even beside simulated originals."""
    least = min(least, _least_legibility([read(each, detector) for each in simulated.originals]))
    return {
        kind: [c if c and read(c, detector).legibility >= least else None for c in fakes]
        for kind, fakes in simulated.fakes.items()
    }


def _best_of(fakes: Floats) -> float:
    return float(np.quantile(fakes, BEST_FAKES, method="lower"))


def _least_legibility(originals: list[Reading]) -> float:
    """Lower where the originals themselves vary that much."""
    values = [each.legibility for each in originals]
    return float(min(LEAST_LEGIBILITY * np.median(values), 0.9 * np.quantile(values, 0.02)))


def _least_in_solid_areas(
    trained: Trained,
    originals: list[Capture],
    as_is: list[Reading],
    adrift: list[Reading],
    seed: Seed,
) -> tuple[float, float]:
    """Halfway to fakes whose wrong symbols are of one colour, and clear of drifted originals."""

    def least(area: int, inked: bool) -> float:
        fakes = trained.read(with_wrong_symbols(c, ONE_COLOUR, seed, inked) for c in originals)
        usual, changed, forged = (
            np.array([each.in_solid_areas[area] for each in readings])
            for readings in (as_is, adrift, fakes)
        )
        halfway = (np.median(usual) + np.median(forged)) / 2
        return float(min(halfway, Spread.of(changed).below(CLEAR_SDS), usual.min()))

    # Without its lone dots a template has solid paper there, and without its holes solid ink.
    return least(0, inked=True), least(1, inked=False)


def same_print_rule(
    simulated: SimulatedComparisons, rescans: Comparisons, against: Protection, seed: Seed
) -> SamePrintRule:
    """In the gap between the fakes and second scans of one print. With no gap, above the fakes.

    If k of n real `rescans` fall short of it, at most k + 1 in n + 1 fresh ones are expected to.
    """
    others = likenesses(simulated.other_prints)
    chance = _ceiling(others, CHANCE_SDS)
    chance += UNMODELLED_LIKENESS * (1 - chance)
    fakes = chance
    if against != "photocopy":
        fakes = max(chance, _ceiling(likenesses(simulated.imitations), IMITATION_SDS))

    probes, references = zip(*(rescans or simulated.rescans), strict=True)
    as_is, askew, adrift = (
        likenesses(zip(captures, references, strict=True))
        for captures in (probes, turned(probes, seed), drifted(probes, seed))
    )
    threshold = max(fakes, (fakes + Spread.of(adrift).below(2)) / 2)
    fake_below = max(_ceiling(others, 2), Spread.of(adrift).below(4))
    return SamePrintRule(
        threshold=threshold,
        rescans=len(rescans),
        missed=int((np.minimum(as_is, askew) < threshold).sum()) if rescans else 0,
        # If how alike two real scans are is unknown, only what is no better than chance is a fake.
        fake_below=min(threshold if rescans else chance, fake_below),
    )


def likenesses(comparisons: Iterable[tuple[Capture, Capture]]) -> Floats:
    return np.array([likeness(*pair) for pair in comparisons])


def _ceiling(correlations: Floats, sds: float) -> float:
    """Correlations are normal on Fisher's scale."""
    values = np.arctanh(correlations.clip(-0.999, 0.999))
    return float(np.tanh(values.mean() + sds * values.std(ddof=1)))
