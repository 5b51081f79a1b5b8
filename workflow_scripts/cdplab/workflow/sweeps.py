"""Expanding a sweep into the experiments that it stands for."""

import itertools
import json
import math
import re
from dataclasses import dataclass
from functools import reduce
from typing import Any

from cdplab.config.spec import COMMA_ADVICE, check_name, unknown, validate
from cdplab.config.templates import TemplateSpec
from cdplab.errors import CdplabError
from cdplab.workflow.experiment import ExperimentSpec, SplitsSpec
from cdplab.workflow.overrides import merge, nested

MAX_POINTS = 500
PATH_PATTERN = r"[\w-]+(\.[\w-]+){0,4}"
NEVER_SWEPT = {
    *("description", "replicates", "replicated", "sweep", "paper", "theory"),
    *("device", "jobs_per_card", "assumptions", "design"),
}

Label = str | int | float | bool


@dataclass(frozen=True)
class Point:
    """One combination of a sweep's values. With no sweep, the one point has no labels."""

    labels: dict[str, Label]
    spec: ExperimentSpec


def expand_sweep(base: ExperimentSpec) -> list[Point]:
    axes = {path: _axis(base, path, values) for path, values in base.sweep.items()}
    if (count := math.prod(map(len, axes.values()))) > MAX_POINTS:
        sizes = " x ".join(f"{len(values)} of {path}" for path, values in axes.items())
        raise CdplabError(
            f"sweep: {count:,} combinations, and at most {MAX_POINTS} are allowed. Every value is "
            f"run with every other: {sizes}."
        )

    settings = base.model_dump(exclude_unset=True, exclude={"sweep"})
    for table in ("attacks", "authenticators"):
        settings[table] = {
            name: method.model_dump(exclude_unset=True)
            for name, method in getattr(base, table).items()
        }

    points: list[Point] = []
    for choice in itertools.product(*axes.values()):
        chosen = dict(zip(axes, choice, strict=True))
        changes = [nested(path, value) for path, (_, value) in chosen.items()]
        spec = validate(ExperimentSpec, reduce(merge, changes, settings), "sweep" if axes else "")
        labels = {path: name or _label(spec, path) for path, (name, _) in chosen.items()}
        if labels in [point.labels for point in points]:
            # [0,3,0,4] is four values.
            comma = f" {COMMA_ADVICE}" if 0 in labels.values() else ""
            raise CdplabError(f"sweep: a value is listed twice in {labels}.{comma}")
        points.append(Point(labels, spec))
    return points


def _axis(base: ExperimentSpec, path: str, values: Any) -> list[tuple[str | None, Any]]:
    """(name, value) for each value: a list has no names, and a mapping's keys are its names."""
    section, _, rest = path.partition(".")
    if not re.fullmatch(PATH_PATTERN, path):
        raise CdplabError(f"sweep: {path!r} is no path of a setting, such as 'templates.symbols'.")
    sweepable = [key for key in ExperimentSpec.model_fields if key not in NEVER_SWEPT]
    if section not in sweepable:
        for name, inner in (("templates", TemplateSpec), ("splits", SplitsSpec)):
            if path in inner.model_fields:
                raise CdplabError(f"sweep: unknown setting '{path}'. Did you mean '{name}.{path}'?")
        raise CdplabError(f"sweep: {unknown('setting to sweep', section, sweepable)}")
    if section in ("attacks", "authenticators") and rest:
        name, table = rest.partition(".")[0], getattr(base, section)
        if name not in table:
            raise CdplabError(f"sweep: {unknown(section[:-1], name, table)}")
    if path == "attacker_scanner" and any(attack.scanner for attack in base.attacks.values()):
        raise CdplabError("sweep: attacker_scanner can't be swept while an attack sets its own.")
    if path == "attacker_scanner" and isinstance(values, dict):
        raise CdplabError("sweep.attacker_scanner: give a list, since scanners have names already.")
    if not values or not isinstance(values, list | dict):
        raise CdplabError(f"sweep.{path}: expected a list of values, not {values!r}.")
    if isinstance(values, dict):
        return [(check_name(str(name), f"sweep.{path}"), value) for name, value in values.items()]
    return [(None, value) for value in values]


def _label(spec: ExperimentSpec, path: str) -> Label:
    """The value as validated, so that "0.3" and 0.3 label the same point."""
    value: Any = reduce(lambda inner, key: inner[key], path.split("."), spec.model_dump())
    if isinstance(value, dict):
        raise CdplabError(f"sweep.{path}: give each group of settings a name, as 'name: {{...}}'.")
    if isinstance(value, list):
        value = " ".join(map(str, value))
    if value is None:
        return "unset"
    # A spreadsheet would run a path that starts like a formula.
    is_formula = isinstance(value, str) and value.lstrip()[:1] in "=+-@"
    return json.dumps(value) if is_formula else value
