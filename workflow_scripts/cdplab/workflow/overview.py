"""What a plan will run, in a few lines."""

import math
from collections import Counter
from collections.abc import Iterator

from cdplab.studies.design.settings import CODES_PER_RATE
from cdplab.workflow.extents import extent_of
from cdplab.workflow.jobs import OUTPUTS, Job
from cdplab.workflow.plan import Plan

MOST_VALUES_SHOWN = 12


def overview(plan: Plan) -> str:
    waiting = [job for job in plan.jobs if not (plan.folder / job.output).exists()]
    return "\n".join([*_sweep(plan), "", *_jobs(plan, waiting), "", *_work(plan, waiting), ""])


def _sweep(plan: Plan) -> Iterator[str]:
    spec = plan.spec
    points = math.prod(map(len, spec.sweep.values()))
    repeats = f", each in {spec.replicates} replicates" if spec.replicates > 1 else ""
    yield f"{plan.name}: {points} point{'s' * (points > 1)}{repeats}"
    for path, values in spec.sweep.items():
        yield _line(path, values)
    yield "At each point, unless swept:" if spec.sweep else "With:"
    for name in ("printers", "scanners", "attacks", "authenticators", "areas"):
        if name not in spec.sweep and (values := getattr(spec, name)):
            yield _line(name, values)


def _line(name: str, values: list[object] | dict[str, object]) -> str:
    shown = ", ".join(str(value) for value in list(values)[:MOST_VALUES_SHOWN])
    rest = len(values) - MOST_VALUES_SHOWN
    return f"  {name}: {shown}{f' and {rest} more' if rest > 0 else ''}"


def _jobs(plan: Plan, waiting: list[Job]) -> Iterator[str]:
    planned, missing = (Counter(job.rule for job in jobs) for jobs in (plan.jobs, waiting))
    yield f"  {'Jobs':<22}{'planned':>8}{'done':>8}{'to run':>8}"
    rows = [(rule, planned[rule], missing[rule]) for rule in OUTPUTS if planned[rule]]
    for rule, total, left in [*rows, ("all", len(plan.jobs), len(waiting))]:
        yield f"  {rule:<22}{total:>8,}{total - left:>8,}{left:>8,}"


def _work(plan: Plan, waiting: list[Job]) -> Iterator[str]:
    networks = sum(job.is_network and job.rule.startswith("train") for job in waiting)
    scans = sum(extent_of(job).codes for job in waiting if job.rule.startswith("print"))
    yield f"Still to do: {scans:,} simulated scans, and {networks:,} networks to train."
    if design := plan.spec.design:
        fewest = min(math.ceil(CODES_PER_RATE / design.p_fa), design.most_codes)
        yield (
            f"Each answer_design job then tries up to {design.attempts} designs. For each it "
            f"retrains, and draws {fewest:,} to {design.most_codes:,} fresh fakes of every kind."
        )
