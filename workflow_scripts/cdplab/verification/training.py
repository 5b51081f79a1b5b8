"""Training a verifier's networks and its gate, on the originals less their outliers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdplab.authenticators import Mismatch
from cdplab.errors import CdplabError
from cdplab.evaluation.thresholds import Spread
from cdplab.runtime import Runtime, log
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from cdplab.verification.augmentation import defocused, drifted, mirrored, turned
from cdplab.verification.captures import Capture, Gate, as_arrays
from cdplab.verification.damage import clusters, describe, train_finder
from cdplab.verification.dataset import EnrolmentSet, Split, check_enough
from cdplab.verification.settings import Effort, Settings, schedule
from cdplab.verification.simulation import Simulation
from cdplab.verification.verdicts import Reading, read, refusal, scores_of

PRETRAIN_BELOW_SYMBOLS = 16 * 64 * 64
TUNING_RATE, TUNING_SHARE = 3e-3, 0.4
MOST_SYMBOLS, MOST_COPIES = 3 * 2**20, 16
FINER_SHARE = 0.2
MIRRORS = (), (1,), (0, 1), (0,)
# The gate is widened by so many drifted captures, cut to this side.
DRIFTED_CAPTURES, DRIFTED_SYMBOLS = 150, 128

MOST_OUTLYING_SHARE = 0.4
FAR_SDS, ODD_SDS = 6.0, 4.0
# Scores that agree very closely would otherwise make an outlier of any blemish.
SMALLEST_SD_NATS = 0.001
# A detector that has learnt from a damaged code no longer finds it odd.
HARMFUL_REACH = 0.09


@dataclass(frozen=True)
class Trained:
    """A verifier's networks and gates, and the originals that they came from."""

    detector: Mismatch
    finder: Model
    usual: Gate
    gate: Gate
    """`usual`, widened for drift."""
    split: Split
    outliers: dict[Path, str]
    """Why each was left out of the split."""
    pretrained: bool

    def read(self, captures: Iterable[Capture]) -> list[Reading]:
        return [read(capture, self.detector, self.finder) for capture in captures]


def train(
    scans: EnrolmentSet, split: Split, simulation: Simulation, settings: Settings, seed: Seed
) -> Trained:
    """It takes a model to find the outliers. If any was learnt from, the detector learns anew."""
    effort = settings.effort
    training, validation = scans.parts(split.training, split.validation)
    count = max(2, effort.practice_codes // 4)
    presses = enumerate(simulation.better_presses)
    finer = [c for n, p in presses for c in simulation.originals(count, seed.child("finer", n), p)]
    copies = filter(None, simulation.photocopies(2 * count, seed.child("photocopies")))
    log.info("Learning what damage looks like")
    finder = train_finder(
        [*training, *validation], [*finer, *copies], effort.finder_steps, seed.child("finder")
    )
    start = None
    if len(training) * training[0].template.size < PRETRAIN_BELOW_SYMBOLS:
        log.info("Pre-training the mismatch detector on the simulator")
        practice = simulation.originals(effort.practice_codes, seed.child("practice"))
        start = _train_detector(practice, validation, finer, effort, seed.child("pre-training"))

    found: dict[int, str] = {}
    while True:
        training, validation = scans.parts(split.training, split.validation)
        log.info("Training on %d originals", len(training))
        detector = _train_detector(training, validation, finer, effort, seed.child("own"), start)
        usual, gate = _gates([*training, *validation], seed.child("gate"))
        trained = Trained(detector, finder, usual, gate, split, {}, pretrained=start is not None)
        found = _find_outliers(scans.originals, trained) | found
        outliers = {scans.paths[place]: found[place] for place in sorted(found)}
        _check_the_rest(scans, outliers, settings.miss_rate)
        before, split = split, split.without(found, settings.miss_rate)
        if (split.training, split.validation) == (before.training, before.validation):
            return replace(trained, split=split, outliers=outliers)


def _train_detector(
    training: Sequence[Capture],
    validation: Sequence[Capture],
    finer: Sequence[Capture],
    effort: Effort,
    seed: Seed,
    start: Mismatch | None = None,
) -> Mismatch:
    """From fresh weights, or more gently on from `start`.

    `finer` are simulated prints from better presses. They teach it that on a cleaner print, a
    symbol that doesn't show was never printed.
    """
    detector = Mismatch(width=effort.width, **schedule(effort.detector_steps))
    if start:
        steps = math.ceil(TUNING_SHARE * effort.detector_steps)
        detector = Mismatch(width=effort.width, learning_rate=TUNING_RATE, **schedule(steps))
    room = MOST_SYMBOLS // (len(training) * training[0].template.size)
    own = _varied(training, int(np.clip(room, 3, MOST_COPIES)), seed.child("training"))
    others = [_resized(each, training[0].template.shape) for each in finer]
    others = _varied(others, math.ceil(FINER_SHARE * len(own) / len(others)), seed.child("finer"))
    fitted = detector.using(Runtime(seed, "cpu")).fit(
        *as_arrays(own + others[: round(FINER_SHARE * len(own))]),
        validation=as_arrays(_varied(validation, 2, seed.child("validation"))),
        start=start,
    )
    # In single precision and on the CPU, a threshold means the same on every machine.
    return fitted.model_copy(update={"precision": "float32"})


def _varied(captures: Sequence[Capture], copies: int, seed: Seed) -> list[Capture]:
    """A network learns a few dozen codes by heart, and their sheet with them. So most copies are
    mirrored, and four in five drift. No turns: a printer's two axes differ."""
    varied: list[Capture] = []
    for copy in range(copies):
        flipped = [mirrored(each, MIRRORS[copy % len(MIRRORS)]) for each in captures]
        varied += drifted(flipped, seed.child(copy)) if copy % 5 else flipped
    return varied


def _resized(capture: Capture, shape: tuple[int, ...]) -> Capture:
    """Cut, or extended by reflection, to `shape`."""

    def resized(image: NDArray[Any], scale: int) -> NDArray[Any]:
        rows, columns = (scale * n for n in shape)
        return np.pad(image, ((0, rows), (0, columns)), "symmetric")[:rows, :columns].copy()

    template, pixels = resized(capture.template, 1), resized(capture.pixels, capture.px_per_symbol)
    return replace(capture, template=template, pixels=pixels)


def _gates(originals: Sequence[Capture], seed: Seed) -> tuple[Gate, Gate]:
    usual = Gate.learn([originals, turned(originals, seed)])
    parts = [each.part(DRIFTED_SYMBOLS) for each in originals]
    some = [parts[n % len(parts)] for n in range(DRIFTED_CAPTURES)]
    changed = drifted(some, seed)
    changed[::10] = [defocused(each) for each in some[::10]]
    return usual, usual.widened(some, changed)


def _find_outliers(originals: Sequence[Capture], trained: Trained) -> dict[int, str]:
    """Those that are damaged, badly captured or no originals at all: why, by their places.

    A harmless speck makes no outlier, since later captures have them too.
    """
    readings, scores = trained.read(originals), scores_of(originals, trained.detector)
    usual = Spread.of(scores)
    shortfalls = (usual.median - scores) / max(usual.sd, SMALLEST_SD_NATS)
    # A finder that has had little training sees some damage everywhere.
    harmful = HARMFUL_REACH + 3 * np.quantile([each.damage.reach for each in readings], 0.75)
    reasons = (
        _why_outlying(reading, trained.gate, sds, harmful)
        for reading, sds in zip(readings, shortfalls, strict=True)
    )
    return {place: reason for place, reason in enumerate(reasons) if reason}


def _why_outlying(
    reading: Reading, gate: Gate, shortfall_sds: float, harmful_reach: float
) -> str | None:
    damage, odd = reading.damage, shortfall_sds > ODD_SDS
    large = damage.reach > harmful_reach and shortfall_sds > 0
    words = damage.words if odd or large else ""
    if odd and not words and (crowded := clusters(reading.suspicion)).any():
        words = describe(crowded, reading.capture)
    if words:
        return f"{words[0].upper()}{words[1:]}."
    if found := refusal(reading, gate):
        return found[1]
    if shortfall_sds > FAR_SDS:
        return "It matches its template far less well than the others do. Is it a copy?"
    return None


def _check_the_rest(scans: EnrolmentSet, outliers: dict[Path, str], miss_rate: float) -> None:
    count = len(scans.originals)
    named = "".join(f"\n  {path}: {reason}" for path, reason in outliers.items())
    if len(outliers) > MOST_OUTLYING_SHARE * count:
        raise CdplabError(
            f"{scans.folder}: {len(outliers)} of {count} originals are damaged or unlike the "
            "others. Enroll clean scans of one printer, paper and scanner setting at a time."
            f"{named}"
        )
    check_enough(count - len(outliers), miss_rate, scans.folder, f" These were left out:{named}")
