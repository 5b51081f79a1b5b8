"""An experiment's results folder: starting a run in it, locking it, and pruning it.

Snakemake's own lock is a file that outlives a killed run. These are locks that the system holds,
and frees however their process ends.
"""

from __future__ import annotations

import errno
import fcntl
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cdplab.errors import CdplabError
from cdplab.storage.atomic import check_writable, copy_out, withdraw
from cdplab.workflow.code_digest import code_digest
from cdplab.workflow.jobs import (
    CHECKPOINT_FILE,
    FIGURES,
    JOB_FILE,
    LOG_FILE,
    RECOMMENDED,
    RULES,
    Job,
    to_json,
)
from cdplab.workflow.resources import can_use_gpu
from cdplab.workflow.survey import read_survey

if TYPE_CHECKING:  # every job takes a lock, and shouldn't pay for importing the planner
    from cdplab.workflow.plan import Plan

PLAN_FILE, FINISHED_PLAN_FILE = "plan.json", ".finished-plan.json"
OWNER_FILE = ".experiment"  # the path of the experiment's file
ANY_STEM = "*." + "[0-9a-f]" * 12
PARTIAL_FILES = ".*.partial.*"  # as storage.atomic names them
RUN_LOCK, JOBS_LOCK = ".run.lock", ".jobs.lock"
NO_LOCKS = errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP


# Starting a run


def start_run(plan: Plan, device: str | None = None) -> None:
    """Clears what is outdated or half written, and describes every job. No job may be running.

    `device` replaces the experiment's.
    """
    check_folder_is_own(plan)
    _check_surveyed_sizes(plan)
    plan.folder.mkdir(parents=True, exist_ok=True)
    _check_folders_are_writable(plan)
    if plan.file:
        (plan.folder / OWNER_FILE).write_bytes(os.fsencode(plan.file))
    if is_finished(plan.folder) and (plan.folder / PLAN_FILE).exists():
        (plan.folder / PLAN_FILE).replace(plan.folder / FINISHED_PLAN_FILE)
    _withdraw_outdated(plan)
    for partial in plan.folder.rglob(PARTIAL_FILES):
        partial.unlink()
    for job in plan.jobs:
        path = plan.folder / job.file(JOB_FILE)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_describe(job, plan, device or plan.spec.device))
    # An earlier run's model is still in use if this one starts from it.
    used = [job.stem for job in plan.jobs] + [
        Path(path).stem for job in plan.jobs for path in job.external
    ]
    (partial := plan.folder / ".plan.partial.json").write_text(json.dumps(used, indent=0))
    partial.replace(plan.folder / PLAN_FILE)


def check_folder_is_own(plan: Plan) -> None:
    """Files of one name share a folder. One that was moved or deleted leaves it to the next."""
    if not (plan.file and (record := plan.folder / OWNER_FILE).exists()):
        return
    owner = Path(os.fsdecode(record.read_bytes()))
    if owner.is_file() and not owner.samefile(plan.file):
        raise CdplabError(
            f"{plan.folder} holds the results of {owner}, which those of {plan.file} would "
            "replace. Rename one of the two files."
        )


def outdated_results(plan: Plan) -> list[Path]:
    """Tables, figures and the report keep their names, so only a record shows whose they are."""
    return [
        plan.folder / name
        for rule in RULES
        if not any((plan.folder / job.output).exists() for job in plan.of(rule))
        for name in RULES[rule].published
        if (plan.folder / name).exists()
    ]


def is_finished(folder: Path) -> bool:
    return any(folder.glob(RULES["write_report"].output.format(stem="report.*")))


def _check_surveyed_sizes(plan: Plan) -> None:
    """A survey checks the limits itself, unless it is done already."""
    for job in plan.of("survey_data"):
        if (output := plan.folder / job.output).exists():
            for demands in job.checks["demands"]:
                demands.check_real(read_survey(output))


def _check_folders_are_writable(plan: Plan) -> None:
    """Those of the jobs still to run. Snakemake would meet one late, and with a traceback."""
    to_run = [job for job in plan.jobs if not (plan.folder / job.output).exists()]
    files = [job.output for job in to_run]
    files += [job.file(LOG_FILE) for job in to_run]
    folders = {plan.folder / parent for file in files for parent in Path(file).parents}
    for folder in sorted(filter(Path.exists, folders)):
        check_writable(folder)


def _withdraw_outdated(plan: Plan) -> None:
    stems = {job.stem for job in plan.jobs}
    for name, rule in RULES.items():
        # Without its instructions, a job that an earlier run left in a queue can't publish.
        for pattern in (rule.output, JOB_FILE) if rule.published else ():
            for path in plan.folder.glob(pattern.format(rule=name, stem=ANY_STEM)):
                if path.stem not in stems:
                    path.unlink()
    for path in outdated_results(plan):
        (withdraw if path.is_dir() else Path.unlink)(path)
    for originals in filter(Path.is_dir, (plan.folder / FIGURES, plan.folder / RECOMMENDED)):
        copy_out(originals, replace=False)


def _describe(job: Job, plan: Plan, device: str) -> str:
    description = {
        "rule": job.rule,
        "name": job.name,
        "identity": job.identity,
        "results": str(plan.folder),
        "output": str(plan.folder / job.output),
        "checkpoint": str(plan.folder / job.file(CHECKPOINT_FILE)),
        "device": device if can_use_gpu(job) else "cpu",
        "jobs_per_gpu": plan.spec.jobs_per_card,
        "sources": job.sources,
        "code_digest": code_digest(job.sources),
        "external": job.external,
        "arguments": job.arguments,
        "checks": job.checks,
        "labels": job.labels,
    }
    return to_json(description, lambda source: str(plan.folder / source.output))


# Pruning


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
    patterns = {JOB_FILE, LOG_FILE, CHECKPOINT_FILE, *(rule.output for rule in RULES.values())}
    patterns = {each.format(rule="*", stem=ANY_STEM) for each in patterns}
    found = (path for pattern in patterns for path in folder.glob(pattern))
    return sorted(path for path in found if path.stem not in current)


# Locks


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Waits for any other run, and for jobs that outlived theirs, and keeps later runs waiting."""
    check_writable(folder)
    with _locked(folder / RUN_LOCK, fcntl.LOCK_EX, f"another run in {folder}"):
        with _locked(folder / JOBS_LOCK, fcntl.LOCK_EX, f"the jobs of a killed run in {folder}"):
            pass
        yield


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Marks a job as running."""
    with _locked(folder / JOBS_LOCK, fcntl.LOCK_SH, "a starting run"):
        yield


@contextmanager
def _locked(path: Path, mode: int, holder: str) -> Iterator[None]:
    # NFS wants a file open for reading to share its lock, and for writing to own it.
    with path.open("a+") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            _say(f"waiting for {holder} to end.")
            fcntl.flock(file, mode)
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            if path.name == RUN_LOCK:
                _say(f"{path.parent} is on a file system with no locks. Start no second run in it.")
        yield


def _say(message: str) -> None:
    print(f"cdplab: {message}", file=sys.stderr, flush=True)
