"""Calling the stage that a job file describes."""

import importlib
import json
import logging
import sys
import time
from pathlib import Path

from pydantic import validate_call

from cdplab.config.code_digest import code_digest, digest_files
from cdplab.errors import CdplabError
from cdplab.runtime import log
from cdplab.stages.context import Context


def run_job(job_file: Path) -> None:
    job = json.loads(job_file.read_text())
    stage = importlib.import_module(f"cdplab.stages.{job['rule']}")
    # An edit made during a run would put new results under the old identity.
    if code_digest(tuple(job["sources"])) != job["code_digest"]:
        raise CdplabError("cdplab's code has changed since this run was planned. Start it again.")
    for path, digest in job["external"].items():
        if digest_files([Path(path)]) != digest:
            raise CdplabError(f"{path} has changed since this run was planned. Start it again.")
    checkpoint = Path(job["checkpoint"])

    def work(device: str) -> None:
        provenance = {key: job[key] for key in ("identity", "code_digest", "arguments")}
        context = Context(Path(job["output"]), device, checkpoint, provenance | {"device": device})
        validate_call(stage.run)(context, **job["arguments"])

    if job["device"] == "cpu":
        work("cpu")
    else:
        from cdplab.learning.cards import on_a_card

        on_a_card(work, job["device"], job["jobs_per_card"])
    checkpoint.unlink(missing_ok=True)


def main(job_file: Path) -> None:
    handler = logging.StreamHandler()
    name = f"{job_file.parent.name} {job_file.stem.rpartition('.')[0]}"
    handler.setFormatter(logging.Formatter(f"[{name}] %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    started = time.monotonic()
    try:
        run_job(job_file)
    except CdplabError as error:
        log.error("%s", error)
        sys.exit(1)
    log.info("done in %.1f s", time.monotonic() - started)
