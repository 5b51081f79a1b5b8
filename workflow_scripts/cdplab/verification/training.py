"""Training the scores that an enrolment chooses among."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cdplab.authenticators import codebook, mismatch, synthetic_reference
from cdplab.config.authenticators import (
    CodebookSpec,
    CorrelationSpec,
    MismatchSpec,
    SyntheticReferenceSpec,
)
from cdplab.images import Tuples, grey
from cdplab.runtime import Runtime, log
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture, as_pairs, turned
from cdplab.verification.scores import CORRELATION, MISMATCH, Score
from cdplab.verification.settings import Effort

EPOCHS = 5
MOST_SYMBOLS = 2**20
# Of the contrast. The gate lets about this much extra noise through.
STRONGEST_NOISE = 0.25
TUNING_RATE, TUNING_SHARE = 3e-3, 0.4


def schedule(steps: int) -> dict[str, Any]:
    return {"epochs": EPOCHS, "steps_per_epoch": math.ceil(steps / EPOCHS)}


def train_scores(
    training: Sequence[Capture],
    validation: Sequence[Capture],
    simulated: Sequence[Capture],
    effort: Effort,
    seed: Seed,
) -> dict[str, Score]:
    """By name, the preferred first. The detector learns from any `simulated` originals first."""
    mirrored = _varied(_with_mirrors(training), seed.child("training"))
    sets = mirrored, _varied(validation, seed.child("validation"))
    runtime, steps = Runtime(seed, "cpu"), effort.detector_steps
    detector, start = MismatchSpec(width=effort.width, **schedule(steps)), None
    if simulated:
        log.info("Pre-training the mismatch detector on the simulator")
        practice = _varied(_with_mirrors(simulated), seed.child("simulated"))
        start = mismatch.fit(detector, practice, sets[1], runtime)
        gentler = {"learning_rate": TUNING_RATE, **schedule(round(TUNING_SHARE * steps) or 1)}
        detector = detector.model_copy(update=gentler)
    log.info("Training on %d originals", len(training))
    reference = SyntheticReferenceSpec(width=effort.width, **schedule(effort.reference_steps))
    masked, exact = CodebookSpec(score="masked"), {"precision": "float32"}
    return {
        MISMATCH: Score(
            detector.model_copy(update=exact), mismatch.fit(detector, *sets, runtime, start)
        ),
        reference.method: Score(
            reference.model_copy(update=exact), synthetic_reference.fit(reference, *sets, runtime)
        ),
        masked.method: Score(masked, codebook.fit(masked, *sets, runtime)),
        CORRELATION: Score(CorrelationSpec()),
    }


def _with_mirrors(captures: Sequence[Capture]) -> list[Capture]:
    """A network learns a few dozen codes by heart. No turns: a printer's two axes differ."""
    mirrors = [(), (0, 1), (0,), (1,)]
    room = max(1, MOST_SYMBOLS // (len(captures) * captures[0].template.size))
    return [
        replace(
            each, template=np.flip(each.template, axes), pixels=np.flip(each.pixels, axes).copy()
        )
        for axes in mirrors[:room]
        for each in captures
    ]


def _varied(captures: Sequence[Capture], seed: Seed) -> Tuples:
    """Each as it is, turned, and with a little noise: what the gate lets a capture be."""
    poses = captures, turned(captures, seed)
    either = [poses[n % 2][n] for n in range(len(captures))]
    noisy = [_noisier(capture, seed.child("noise", n)) for n, capture in enumerate(either)]
    pairs = as_pairs([*poses[0], *poses[1], *noisy])
    return Tuples(pairs.templates, [pairs.scans], [])


def _noisier(capture: Capture, seed: Seed) -> Capture:
    generator, image = seed.generator(), grey(capture.pixels)
    # Finer pixels average their noise away, and so can bear more of it.
    strength = STRONGEST_NOISE * generator.random() * min(capture.px_per_symbol / 3, 1) ** 2
    noisy = image + generator.normal(0, strength * image.std(), image.shape)
    return replace(capture, pixels=np.rint(noisy.clip(0, 1) * 0xFFFF).astype(np.uint16))
