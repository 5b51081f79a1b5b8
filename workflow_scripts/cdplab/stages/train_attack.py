"""Trains an attack on the attacker's own pairs."""

from pathlib import Path

from cdplab.attacks.interface import attack_module
from cdplab.config.attacks import AttackSpec
from cdplab.images import Pairs
from cdplab.runtime import Runtime
from cdplab.stages.context import Context, PlannedSeed
from cdplab.storage.image_sets import read_shards
from cdplab.storage.models import write_model


def run(
    job: Context,
    spec: AttackSpec,
    seed: PlannedSeed,
    templates: list[Path],
    scans: list[Path],
    training_codes: int,
    validation_codes: int,
) -> None:
    pairs = Pairs(read_shards(templates).patterns, read_shards(scans).scans)
    training, validation = pairs[:training_codes], pairs[len(pairs) - validation_codes :]
    model = attack_module(spec).fit(spec, training, validation, Runtime(seed, job.device))
    write_model(job.output, model, job.provenance)
