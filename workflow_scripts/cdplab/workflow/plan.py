"""Expanding an experiment into its plan of jobs."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from pathlib import Path
from typing import Any

from cdplab.config.spec import validate
from cdplab.config.yaml_files import read_settings
from cdplab.data.layouts import list_dataset
from cdplab.errors import CdplabError
from cdplab.studies.design.settings import CODES_PER_RATE
from cdplab.workflow.consistency import check_consistency, check_references
from cdplab.workflow.equipment import FITTED, check_devices_are_used, load_equipment
from cdplab.workflow.experiment import ExperimentSpec, Label, expand_sweep
from cdplab.workflow.jobs import RULES, Job
from cdplab.workflow.overrides import overridden
from cdplab.workflow.planning.design import check_design
from cdplab.workflow.planning.detectors import Planner
from cdplab.workflow.planning.originals import MAX_JOBS, Originals, RealOriginals
from cdplab.workflow.planning.summaries import summary_jobs
from cdplab.workflow.real_data import fit_to_data
from cdplab.workflow.resources import size_of

DEFAULT_CONFIG = Path("config.yaml")
MOST_VALUES_SHOWN = 12


@dataclass(frozen=True)
class Plan:
    name: str
    spec: ExperimentSpec
    jobs: list[Job]
    file: Path | None = None

    @property
    def folder(self) -> Path:
        return Path("results", self.name)

    def of(self, *rules: str) -> list[Job]:
        return [job for job in self.jobs if job.rule in rules]


def load_plan(files: Sequence[Path] = (), *overrides: Mapping[str, Any]) -> Plan:
    """The plan of the experiment in one file, or config.yaml, with `overrides` laid over it."""
    if len(files) > 1:
        raise CdplabError(
            f"An experiment is one file, and {len(files)} were given: "
            f"{', '.join(map(os.path.relpath, files))}. Change settings of it with --config."
        )
    if not files and not DEFAULT_CONFIG.exists():
        raise CdplabError(f"There is no {DEFAULT_CONFIG} here. `cdplab init` writes one.")
    path = Path(os.path.relpath(files[0])) if files else DEFAULT_CONFIG
    name = "default" if path == DEFAULT_CONFIG else path.stem
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise CdplabError(
            f"{path}: an experiment's file name becomes a folder, so it may hold only letters, "
            "digits, spaces, '_', '.' and '-'."
        )
    settings = reduce(overridden, overrides, read_settings(path))
    try:
        return replace(make_plan(name, validate(ExperimentSpec, settings)), file=path)
    except CdplabError as error:
        raise CdplabError(f"{path}{' with --config' if any(overrides) else ''}: {error}") from None


def make_plan(name: str, spec: ExperimentSpec) -> Plan:
    jobs: dict[str, Job] = {}
    planned = list(planners(spec, jobs))
    last = summary_jobs(name, spec, planned)  # which plans all that they need
    return Plan(name, spec, [*jobs.values(), *last])


def planners(
    spec: ExperimentSpec, jobs: dict[str, Job]
) -> Iterator[tuple[dict[str, Label], Planner]]:
    """A planner for each point, assumption and replicate, with the labels of its rows."""
    points = expand_sweep(spec)
    if len(points) * spec.replicates > MAX_JOBS:
        raise CdplabError(
            f"sweep: {len(points)} points in {spec.replicates} replicates would take over "
            f"{MAX_JOBS:,} jobs. Use fewer of either."
        )
    for point in points:
        check_references(point.spec)
        check_design(point.spec)
    fitted = [load_equipment(point.spec) for point in points]
    check_devices_are_used(
        (name for point in points for name in point.spec.devices),
        dict.fromkeys(name for equipment in fitted for name in equipment.names),
    )
    known_digests: dict[Path, str] = {}
    find = cache(list_dataset)
    for point, as_fitted in zip(points, fitted, strict=True):
        for assumption in [FITTED, *as_fitted.assumptions]:
            own, data = point.spec, None
            equipment = as_fitted if assumption == FITTED else load_equipment(own, assumption)
            if own.data:
                own, equipment, data = fit_to_data(own, equipment, known_digests, find)
            check_consistency(own, equipment)
            labels = dict(point.labels)
            if any(each.assumptions for each in fitted):
                labels["assumption"] = assumption
            for replicate in range(spec.replicates):
                shared = own, equipment, replicate, jobs
                originals = RealOriginals(*shared, data) if data else Originals(*shared)
                yield labels | {"replicate": replicate}, Planner(originals)


# What a dry run prints


def overview(plan: Plan) -> str:
    """What a plan will run, in a few lines."""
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
    rows = [(rule, planned[rule], missing[rule]) for rule in RULES if planned[rule]]
    for rule, total, left in [*rows, ("all", len(plan.jobs), len(waiting))]:
        yield f"  {rule:<22}{total:>8,}{total - left:>8,}{left:>8,}"


def _work(plan: Plan, waiting: list[Job]) -> Iterator[str]:
    networks = sum(job.is_network and job.rule.startswith("train") for job in waiting)
    printing = [job for job in waiting if job.rule.startswith("print")]
    scans = sum(size.codes for size in map(size_of, printing) if size)
    yield f"Still to do: {scans:,} simulated scans, and {networks:,} networks to train."
    if design := plan.spec.design:
        fewest = min(math.ceil(CODES_PER_RATE / design.p_fa), design.most_codes)
        yield (
            f"Each answer_design job then tries up to {design.attempts} designs. For each it "
            f"retrains, and draws {fewest:,} to {design.most_codes:,} fresh fakes of every kind."
        )
