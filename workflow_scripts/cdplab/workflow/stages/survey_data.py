"""Checks real templates as a whole, and settles the size and depth that all scans will have."""

from pathlib import Path
from statistics import median

from cdplab.errors import CdplabError
from cdplab.scans.loading import (
    as_on_sheets,
    find_duplicates,
    load_files,
    load_templates,
    same_template,
)
from cdplab.workflow.limits import Demands
from cdplab.workflow.stages.context import Context
from cdplab.workflow.survey import ScanFormat, Survey


def run(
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
    """`scans` holds a few files of each role. The folder's sheets overrule `dpi` and the dots."""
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
    job.vouch(survey=survey.model_dump())
