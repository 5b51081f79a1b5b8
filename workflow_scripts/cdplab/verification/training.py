"""Training the two networks of a verifier."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdplab.authenticators import mismatch
from cdplab.config.authenticators import MismatchSpec
from cdplab.config.training import TrainingSpec
from cdplab.images import Tuples
from cdplab.runtime import Runtime, log
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from cdplab.verification import damage_finder
from cdplab.verification.captures import Capture, as_pairs
from cdplab.verification.drift import drifted
from cdplab.verification.scores import Score
from cdplab.verification.settings import Effort

EPOCHS = 5
MOST_SYMBOLS = 3 * 2**20
MOST_COPIES = 16
FINER_SHARE = 0.2
MIRRORS = (), (1,), (0, 1), (0,)
TUNING_RATE, TUNING_SHARE = 3e-3, 0.4
FINDER_RATE = 2e-2


def schedule(steps: int) -> dict[str, Any]:
    return {"epochs": EPOCHS, "steps_per_epoch": math.ceil(steps / EPOCHS)}


def train_finder(
    originals: Sequence[Capture], fakes: Sequence[Capture], effort: Effort, seed: Seed
) -> Model:
    log.info("Learning what damage looks like")
    spec = TrainingSpec(learning_rate=FINDER_RATE, **schedule(effort.finder_steps))
    return damage_finder.fit(originals, fakes, spec, seed)


def train_detector(
    training: Sequence[Capture],
    validation: Sequence[Capture],
    finer: Sequence[Capture],
    effort: Effort,
    seed: Seed,
    start: Score | None = None,
) -> Score:
    """From fresh weights, or more gently on from `start`.

    `finer` are simulated prints from better presses. They teach it that on a cleaner print, a
    symbol that doesn't show was never printed.
    """
    spec = MismatchSpec(width=effort.width, **schedule(effort.detector_steps))
    if start:
        steps = math.ceil(TUNING_SHARE * effort.detector_steps)
        spec = spec.model_copy(update={"learning_rate": TUNING_RATE, **schedule(steps)})
    room = MOST_SYMBOLS // (len(training) * training[0].template.size)
    own = _varied(training, int(np.clip(room, 3, MOST_COPIES)), seed.child("training"))
    others = [_resized(each, training[0].template.shape) for each in finer]
    copies = math.ceil(FINER_SHARE * len(own) / len(others))
    sets = (
        _tuples(
            own + _varied(others, copies, seed.child("finer"))[: round(FINER_SHARE * len(own))]
        ),
        _tuples(_varied(validation, 2, seed.child("validation"))),
    )
    model = mismatch.fit(spec, *sets, Runtime(seed, "cpu"), start.model if start else None)
    return Score(spec.model_copy(update={"precision": "float32"}), model)


def _varied(captures: Sequence[Capture], copies: int, seed: Seed) -> list[Capture]:
    """A network learns a few dozen codes by heart, and their sheet with them. So most copies are
    mirrored, and four in five drift. No turns: a printer's two axes differ."""
    varied: list[Capture] = []
    for copy in range(copies):
        mirrored = [_mirrored(each, MIRRORS[copy % len(MIRRORS)]) for each in captures]
        varied += drifted(mirrored, seed.child(copy)) if copy % 5 else mirrored
    return varied


def _resized(capture: Capture, shape: tuple[int, ...]) -> Capture:
    """Cut, or extended by reflection, to `shape`."""

    def resized(image: NDArray[Any], scale: int) -> NDArray[Any]:
        rows, columns = (scale * n for n in shape)
        return np.pad(image, ((0, rows), (0, columns)), "symmetric")[:rows, :columns].copy()

    template, pixels = resized(capture.template, 1), resized(capture.pixels, capture.px_per_symbol)
    return replace(capture, template=template, pixels=pixels)


def _tuples(captures: Sequence[Capture]) -> Tuples:
    pairs = as_pairs(captures)
    return Tuples(pairs.templates, [pairs.scans], [])


def _mirrored(capture: Capture, axes: tuple[int, ...]) -> Capture:
    template, pixels = np.flip(capture.template, axes).copy(), np.flip(capture.pixels, axes).copy()
    return replace(capture, template=template, pixels=pixels)
