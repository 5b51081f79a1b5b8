"""Answers the design question for one printer and one verifier."""

from dataclasses import asdict, replace
from typing import Any

from cdplab.studies.design.candidates import Point
from cdplab.studies.design.question import answer
from cdplab.workflow.jobs import FRESH_FOLDER
from cdplab.workflow.stages import Context
from cdplab.workflow.stages.workbench import Workbench


def answer_design(
    job: Context, printer: str, scanner: str, points: list[Point], conditions: dict[str, Any]
) -> None:
    bench = Workbench(job.results, job.results / FRESH_FOLDER / f"{printer}.{scanner}", job.device)
    found = answer(bench, printer, scanner, points, conditions)
    bench.tidy()
    # The job file has the arguments, which repeat the settings for every point.
    brief = {key: value for key, value in job.provenance.items() if key != "arguments"}
    replace(job, provenance=brief).record(answer=asdict(found))
