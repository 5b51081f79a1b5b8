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
    training, validation = (
        Pairs(read_shards(templates, rows).patterns, read_shards(scans, rows).scans)
        for rows in (
            slice(training_codes),
            slice(-validation_codes, None if validation_codes else 0),
        )
    )
    model = attack_module(spec).fit(spec, training, validation, Runtime(seed, job.device))
    write_model(job.output, model, job.provenance)
