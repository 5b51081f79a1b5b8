"""Laying a plan out in its results folder, where each job finds its instructions."""

import json
import shutil
from pathlib import Path

from cdplab.config.code_digest import code_digest
from cdplab.config.jobs import OUTPUTS, PUBLISHED, Job, to_json
from cdplab.config.plan import Plan
from cdplab.errors import CdplabError

PLAN_FILE = "plan.json"
JOB_FILE = "jobs/{rule}/{stem}.json"
LOG_FILE = "logs/{rule}/{stem}.log"
CHECKPOINT_FILE = "checkpoints/{rule}/{stem}.safetensors"


def start_run(plan: Plan) -> None:
    """Withdraws tables, figures and reports that the plan outdates, and describes every job."""
    for rule, files in PUBLISHED.items():
        if not any((plan.folder / job.output).exists() for job in plan.of(rule)):
            for name in files:
                _remove(plan.folder / name)
    outputs = {plan.folder / job.output for job in plan.jobs}
    for record in set(plan.folder.glob(OUTPUTS["write_tables"].format("*"))) - outputs:
        record.unlink()

    for job in plan.jobs:
        path = plan.folder / JOB_FILE.format(rule=job.rule, stem=job.stem)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_describe(job, plan))
    # An earlier run's model is still in use if this one starts from it.
    used = [job.stem for job in plan.jobs] + [
        Path(path).stem for job in plan.jobs for path in job.external
    ]
    (plan.folder / PLAN_FILE).write_text(json.dumps(used, indent=0))


def unused_files(folder: Path) -> list[Path]:
    """What earlier settings or code left in a results folder, and its last plan doesn't use."""
    if not (folder / PLAN_FILE).is_file():
        raise CdplabError(f"{folder} is not an experiment's results folder: it has no {PLAN_FILE}.")
    current = set(json.loads((folder / PLAN_FILE).read_text()))
    stem = "*." + "[0-9a-f]" * 12
    patterns = {output.format(stem) for output in OUTPUTS.values()}
    patterns |= {each.format(rule="*", stem=stem) for each in (JOB_FILE, LOG_FILE, CHECKPOINT_FILE)}
    found = (path for pattern in patterns for path in folder.glob(pattern))
    return sorted(path for path in found if path.stem not in current)


def _describe(job: Job, plan: Plan) -> str:
    description = {
        "rule": job.rule,
        "name": job.name,
        "identity": job.identity,
        "output": str(plan.folder / job.output),
        "checkpoint": str(plan.folder / CHECKPOINT_FILE.format(rule=job.rule, stem=job.stem)),
        "device": plan.spec.device if job.can_use_gpu else "cpu",
        "jobs_per_card": plan.spec.jobs_per_card,
        "sources": job.sources,
        "code_digest": code_digest(job.sources),
        "external": job.external,
        "arguments": job.arguments,
    }
    return to_json(description, lambda source: str(plan.folder / source.output))


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
