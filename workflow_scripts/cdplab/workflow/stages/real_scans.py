"""Checking a folder of real scans, and importing it."""

from pathlib import Path
from statistics import median

import numpy as np

from cdplab.errors import CdplabError
from cdplab.images import grey
from cdplab.scans.loading import (
    as_on_sheets,
    find_duplicates,
    load_files,
    load_templates,
    same_template,
)
from cdplab.storage.image_sets import ImageSet, pattern_pixels, write_image_set
from cdplab.workflow.stages import Context
from cdplab.workflow.survey import Demands, ScanFormat, Survey, read_survey


def survey_data(
    job: Context,
    folder: Path,
    templates: dict[str, Path],
    scans: dict[str, dict[str, Path]],
    px_per_symbol: int | None,
    registered: bool,
    dpi: float,
    dots_per_symbol: int,
    demands: list[Demands],
) -> None:
    """Checks the templates as a whole, and settles the size and depth that all scans will have.

    `scans` holds a few files of each role. The folder's sheets overrule `dpi` and the dots.
    """
    # Real templates are secrets, and so are the estimates and models made from them.
    job.results.chmod(0o700)
    patterns = load_templates(templates)
    for code, first in find_duplicates(patterns).items():
        raise CdplabError(f"{same_template(templates[code], templates[first])} Remove one.")
    formats = {}
    for role, files in scans.items():
        wanted = px_per_symbol if role == "verifier" else None
        sample = load_files(templates, files, wanted, registered)
        formats[role] = ScanFormat(
            px_per_symbol=sample.px_per_symbol,
            native_px_per_symbol=round(median(sample.native_px_per_symbol)),
            bits=8 * sample.scans.itemsize,
        )
    sheet_dpi, sheet_dots = as_on_sheets(folder, templates.values())
    survey = Survey(
        symbols=sample.templates.shape[1:],
        dots_per_symbol=sheet_dots or dots_per_symbol,
        dpi=sheet_dpi or dpi,
        formats=formats,
    )
    for each in demands:
        each.check_real(survey)
    job.record(survey=survey.model_dump())


def import_images(
    job: Context,
    survey: Path,
    role: str,
    split: str,
    templates: dict[str, Path],
    scans: dict[str, Path] | None,
    runs: dict[str, str],
    registered: bool,
) -> None:
    """One shard of templates, or of scans registered against them."""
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
