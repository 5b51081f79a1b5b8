"""Estimates templates from the attacker's scans."""

from dataclasses import replace
from pathlib import Path

from cdplab.attacks.interface import attack_module
from cdplab.config.attacks import AttackSpec
from cdplab.storage.image_sets import pattern_pixels, read_averaged, write_image_set
from cdplab.storage.models import Model, read_model
from cdplab.workflow.stages.context import Context, PlannedSeed


def run(
    job: Context, spec: AttackSpec, seed: PlannedSeed, model: Path | None, scans: list[Path]
) -> None:
    """`scans` holds every print that the attack averages."""
    source, learnt = read_averaged(scans), read_model(model) if model else Model()
    patterns = attack_module(spec).estimate(spec, learnt, source.scans, job.runtime(seed))
    cells_per_symbol = patterns.shape[-1] // source.scans.symbols[1]
    estimates = replace(source, images=pattern_pixels(patterns), px_per_symbol=cells_per_symbol)
    write_image_set(job.output, estimates, job.provenance)
