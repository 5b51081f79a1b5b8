"""Calling the stage that a job file describes."""

import importlib
import json
import logging
import resource
import sys
import time
from pathlib import Path
from typing import Any

from pydantic import validate_call

from cdplab.errors import CdplabError
from cdplab.runtime import log
from cdplab.workflow.code_digest import PACKAGE_FOLDER, digest_files, digest_of_users_file
from cdplab.workflow.locks import working_in
from cdplab.workflow.stages.context import Context

CHANGED = "has changed since this run was planned. Start it again."


def run_job(job_file: Path) -> None:
    job = json.loads(job_file.read_text())
    with working_in(Path(job["results"])):
        stage = importlib.import_module(f"cdplab.workflow.stages.{job['rule']}")
        _check_unchanged(job)
        output, checkpoint = Path(job["output"]), Path(job["checkpoint"])

        def work(device: str) -> None:
            provenance = {key: job[key] for key in ("identity", "code_digest", "arguments")}
            context = Context(output, device, checkpoint, provenance | {"device": device})
            validate_call(stage.run)(context, **job["arguments"], **job["checks"])

        if job["device"] == "cpu":
            work("cpu")
        else:
            from cdplab.workflow.gpus import on_a_gpu

            on_a_gpu(work, job["device"], job["jobs_per_card"])
        checkpoint.unlink(missing_ok=True)
        try:
            _check_unchanged(job)  # again, since a library is imported only as it is used
        except CdplabError:
            output.unlink()
            raise


def main(job_file: Path) -> None:
    handler = logging.StreamHandler()
    name = f"{job_file.parent.name} {job_file.stem.rpartition('.')[0]}"
    handler.setFormatter(logging.Formatter(f"[{name}] %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    started = time.monotonic()
    try:
        run_job(job_file)
    except (CdplabError, OSError) as error:
        log.error("%s", error)
        sys.exit(1)
    # Linux counts in kilobytes, and macOS in bytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak / (1e6 if sys.platform == "darwin" else 1e3)
    log.info("done in %.1f s, with %.0f MB", time.monotonic() - started, peak_mb)


def _check_unchanged(job: dict[str, Any]) -> None:
    """An edit made during a run would put new results under the old identity."""
    if digest_files(PACKAGE_FOLDER / file for file in job["sources"]) != job["code_digest"]:
        raise CdplabError(f"cdplab's code {CHANGED}")
    for path, digest in job["external"].items():
        if digest_of_users_file(path, "A file of this run") != digest:
            raise CdplabError(f"{path} {CHANGED}")
