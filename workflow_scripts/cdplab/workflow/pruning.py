"""Deleting what earlier settings or code left in a results folder."""

import json
from pathlib import Path

from cdplab.errors import CdplabError
from cdplab.workflow.job_files import ANY_STEM, FINISHED_PLAN_FILE, PLAN_FILE, is_finished
from cdplab.workflow.jobs import CHECKPOINT_FILE, JOB_FILE, LOG_FILE, OUTPUTS
from cdplab.workflow.locks import alone_in


def prune_results(folder: Path) -> tuple[int, float]:
    """Deletes what the folder's last plan doesn't use. Returns the files' number and megabytes."""
    if not (folder / PLAN_FILE).is_file():
        raise CdplabError(f"{folder} is not an experiment's results folder: it has no {PLAN_FILE}.")
    with alone_in(folder):
        unused = _unused_files(folder)
        megabytes = sum(path.stat().st_size for path in unused) / 1e6
        for path in unused:
            path.unlink()
    return len(unused), megabytes


def _unused_files(folder: Path) -> list[Path]:
    current = set(json.loads((folder / PLAN_FILE).read_text()))
    # A brief trial of other settings mustn't cost a week's models.
    if not is_finished(folder) and (folder / FINISHED_PLAN_FILE).exists():
        current |= set(json.loads((folder / FINISHED_PLAN_FILE).read_text()))
    patterns = {output.format(ANY_STEM) for output in OUTPUTS.values()}
    patterns |= {
        each.format(rule="*", stem=ANY_STEM) for each in (JOB_FILE, LOG_FILE, CHECKPOINT_FILE)
    }
    found = (path for pattern in patterns for path in folder.glob(pattern))
    return sorted(path for path in found if path.stem not in current)
