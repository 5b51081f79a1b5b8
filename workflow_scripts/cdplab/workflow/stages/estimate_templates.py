"""Estimates templates from the attacker's scans."""

from dataclasses import replace
from pathlib import Path

from cdplab.attacks.base import AnyAttack
from cdplab.storage.image_sets import pattern_pixels, read_averaged, write_image_set
from cdplab.workflow.stages.context import Context, PlannedSeed


def run(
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
