"""Draws one shard of a split's templates."""

import numpy as np

from cdplab.channel.templates import draw_templates
from cdplab.config.templates import TemplateSpec
from cdplab.storage.image_sets import ImageSet, pattern_pixels, write_image_set
from cdplab.workflow.stages.context import Context, PlannedSeed


def run(
    job: Context,
    spec: TemplateSpec,
    seed: PlannedSeed,
    split: str,
    first: int,
    count: int,
    codes_per_run: int,
) -> None:
    numbers = range(first, first + count)
    codes = [f"{split}-{number:06}" for number in numbers]
    runs = [f"{split}-run{number // codes_per_run:06}" for number in numbers]
    images = pattern_pixels(draw_templates(spec, [seed.child(code) for code in codes]))
    templates = ImageSet(images, np.array(codes), np.array(runs), 1, spec.dots_per_symbol)
    write_image_set(job.output, templates, job.provenance)
