"""Imports one shard of real templates, or of scans registered against them."""

from pathlib import Path

import numpy as np

from cdplab.images import grey
from cdplab.scans.loading import load_files, load_templates
from cdplab.storage.image_sets import ImageSet, pattern_pixels, write_image_set
from cdplab.workflow.stages.context import Context
from cdplab.workflow.survey import read_survey


def run(
    job: Context,
    survey: Path,
    role: str,
    split: str,
    templates: dict[str, Path],
    scans: dict[str, Path] | None,
    runs: dict[str, str],
    registered: bool,
) -> None:
    surveyed = read_survey(survey)
    if scans is None:
        ids, px_per_symbol, left_out = list(templates), 1, {}
        images = pattern_pixels(np.stack(list(load_templates(templates).values())))
    else:
        px_per_symbol, bits = surveyed.formats[role].px_per_symbol, surveyed.formats[role].bits
        loaded = load_files(templates, scans, px_per_symbol, registered)
        ids, images = loaded.ids.tolist(), loaded.scans
        left_out = {str(path): reason for path, reason in loaded.left_out.items()}
        if 8 * images.itemsize != bits:
            images = np.rint(grey(images) * (2**bits - 1)).astype(f"uint{bits}")
    # With a prefix, no file's name can start a formula in a table.
    codes, run_names = [f"{split}-{code}" for code in ids], [f"run-{runs[code]}" for code in ids]
    imported = ImageSet(
        images, np.array(codes), np.array(run_names), px_per_symbol, surveyed.dots_per_symbol
    )
    write_image_set(job.output, imported, job.provenance | {"left_out": left_out})
