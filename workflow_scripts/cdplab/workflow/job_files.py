"""Laying a plan out in its results folder, where each job finds its instructions."""

import json
import os
from pathlib import Path

from cdplab.errors import CdplabError
from cdplab.storage.atomic import copy_out, withdraw
from cdplab.workflow.code_digest import code_digest
from cdplab.workflow.jobs import (
    CHECKPOINT_FILE,
    FIGURES,
    JOB_FILE,
    LOG_FILE,
    OUTPUTS,
    PUBLISHED,
    RECOMMENDED,
    Job,
    to_json,
)
from cdplab.workflow.locks import check_writable
from cdplab.workflow.needs import needs_of
from cdplab.workflow.plan import Plan
from cdplab.workflow.survey import read_survey

PLAN_FILE, FINISHED_PLAN_FILE = "plan.json", ".finished-plan.json"
OWNER_FILE = ".experiment"  # the path of the experiment's file
ANY_STEM = "*." + "[0-9a-f]" * 12
PARTIAL_FILES = ".*.partial.*"  # as storage.atomic names them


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
        path = plan.folder / JOB_FILE.format(rule=job.rule, stem=job.stem)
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
    """Tables, figures and the report keep their names, so only their record can vouch for them."""
    return [
        plan.folder / name
        for rule, names in PUBLISHED.items()
        if not any((plan.folder / job.output).exists() for job in plan.of(rule))
        for name in names
        if (plan.folder / name).exists()
    ]


def is_finished(folder: Path) -> bool:
    return any(folder.glob(OUTPUTS["write_report"].format("report.*")))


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
    files += [LOG_FILE.format(rule=job.rule, stem=job.stem) for job in to_run]
    folders = {plan.folder / parent for file in files for parent in Path(file).parents}
    for folder in sorted(filter(Path.exists, folders)):
        check_writable(folder)


def _withdraw_outdated(plan: Plan) -> None:
    stems = {job.stem for job in plan.jobs}
    for rule in PUBLISHED:
        # Without its instructions, a job that an earlier run left in a queue can't publish.
        for pattern in (OUTPUTS[rule].format(ANY_STEM), JOB_FILE.format(rule=rule, stem="*")):
            for path in plan.folder.glob(pattern):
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
        "checkpoint": str(plan.folder / CHECKPOINT_FILE.format(rule=job.rule, stem=job.stem)),
        "device": device if needs_of(job).can_use_gpu else "cpu",
        "jobs_per_card": plan.spec.jobs_per_card,
        "sources": job.sources,
        "code_digest": code_digest(job.sources),
        "external": job.external,
        "arguments": job.arguments,
        "checks": job.checks,
    }
    return to_json(description, lambda source: str(plan.folder / source.output))
