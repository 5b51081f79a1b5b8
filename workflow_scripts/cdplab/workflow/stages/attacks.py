"""Training an attack on the attacker's own pairs, and estimating templates with it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cdplab.attacks.base import AnyAttack
from cdplab.authenticators.base import AnyAuthenticator
from cdplab.errors import CdplabError
from cdplab.images import Arrays
from cdplab.runtime import Runtime
from cdplab.storage.image_sets import (
    pattern_pixels,
    read_averaged,
    read_codes,
    read_image_set,
    read_shards,
    write_image_set,
)
from cdplab.workflow.stages import Context, PlannedSeed, check_fit_in_memory
from cdplab.workflow.stages.prints import PlannedDevices


@dataclass(frozen=True)
class Granted:
    """What a `Reprint` asks for besides pairs. A method comes with its model, if it learns."""

    channel: PlannedDevices | None = None
    verifier: PlannedDevices | None = None
    estimator: tuple[AnyAttack, Path | None] | None = None
    detector: tuple[AnyAuthenticator, Path | None] | None = None

    def open(self, runtime: Runtime, px_per_symbol: int, dots_per_symbol: int) -> dict[str, Any]:
        given: dict[str, Any] = {}
        if self.channel:
            given["channel"] = self.channel.open("attacker", dots_per_symbol, runtime.device)
        if self.verifier:
            given["verifier"] = self.verifier.open("verifier", dots_per_symbol, runtime.device)
        if self.estimator:
            attack, model = self.estimator
            given["estimator"] = attack.restored(model).using(
                runtime, px_per_symbol=px_per_symbol, dots_per_symbol=dots_per_symbol
            )
        if self.detector:
            detector, model = self.detector
            given["detector"] = detector.restored(model).using(runtime)
        return given


def train_attack(
    job: Context,
    spec: AnyAttack,
    seed: PlannedSeed,
    templates: list[Path],
    scans: list[list[Path]],
    training_codes: int,
    validation_codes: int,
    granted: Granted,
) -> None:
    """`scans` holds, for each shard, every print that the attack averages."""
    # Real scans can be missing, or fail to register.
    spare = sum(len(read_codes(copies[0])) for copies in scans) - validation_codes
    if spare < 1:
        raise CdplabError("The attacker's split has too few scans to learn from.")
    share = min(training_codes / spare, 1)
    check_fit_in_memory((copies[0] for copies in scans), "Lower training_codes.", share)
    known, like = read_shards(templates), read_image_set(scans[0][0], slice(0))
    runtime = job.runtime(seed)

    def pairs(rows: slice) -> Arrays:
        scanned = read_shards(scans, rows)
        return known.of(scanned.codes).patterns, scanned.images

    given = granted.open(runtime, like.px_per_symbol, like.dots_per_symbol)
    if validation_codes:
        given["validation"] = pairs(slice(spare, None))
    attack = spec.using(runtime, dots_per_symbol=like.dots_per_symbol)
    attack.fit(*pairs(slice(min(training_codes, spare))), **given).save(job.output, job.provenance)


def estimate_templates(
    job: Context, spec: AnyAttack, seed: PlannedSeed, model: Path | None, scans: list[Path]
) -> None:
    """`scans` holds every print that the attack averages."""
    source = read_averaged(scans)
    attack = spec.restored(model).using(
        job.runtime(seed),
        px_per_symbol=source.px_per_symbol,
        dots_per_symbol=source.dots_per_symbol,
    )
    patterns = attack.estimate(source.images)
    cells_per_symbol = patterns.shape[-1] // source.scans.symbols[1]
    estimates = replace(source, images=pattern_pixels(patterns), px_per_symbol=cells_per_symbol)
    write_image_set(job.output, estimates, job.provenance)
