"""An experiment: all that a config file can set, its threats, and the points of its sweep."""

import itertools
import json
import math
import re
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any, Literal, cast

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    field_serializer,
    field_validator,
    model_validator,
)

from cdplab.attacks.base import AnyAttack, Attack, Reprint
from cdplab.authenticators.base import AnyAuthenticator, Authenticator
from cdplab.config.spec import (
    COMMA_ADVICE,
    Devices,
    Name,
    OneOrMore,
    Spec,
    as_number,
    as_number_or_truth,
    check_name,
    unknown,
    validate,
)
from cdplab.config.templates import TemplateSpec
from cdplab.errors import CdplabError
from cdplab.method import Method
from cdplab.method_names import built_in_names
from cdplab.studies.design.settings import DesignSpec
from cdplab.studies.theory.settings import TheorySpec
from cdplab.workflow.overrides import merge, nested

DEFAULT_ATTACKS = {"otsu": {"method": "otsu"}, "lda_f3": {"method": "lda"}}
DEFAULT_AUTHENTICATORS = {"correlation": {"method": "correlation"}, "ber_otsu": {"method": "ber"}}

CodeCount = Annotated[int, Field(ge=2, le=1_000_000)]

# The settings that can be swept and hold names or paths, in which 010 isn't 10.
TEXT_SETTINGS = {
    *("data", "folder", "preset", "initial_weights", "attacks", "estimator", "target"),
    *("printers", "fake_printers", "training_printers", "scanners", "scanner", "attacker_scanner"),
}
# What an attacker pays for. Attacks that differ in nothing else follow one recipe.
_MEANS = {"prints", "scanner", "training_codes", "training_printers", "fake_printers"}

MAX_POINTS = 500
PATH_PATTERN = r"[\w-]+(\.[\w-]+){0,4}"
NEVER_SWEPT = {
    *("description", "replicates", "replicated", "sweep", "paper", "theory"),
    *("device", "jobs_per_card", "assumptions", "design"),
}

Label = str | int | float | bool


def _table_of(kind: type[Method], section: str) -> BeforeValidator:
    def read(table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        methods = {}
        for name, entry in table.items():
            if entry is None or (isinstance(entry, dict) and "method" not in entry):
                _check_is_a_method(str(name), kind, section)
                entry = {"method": name, **(entry or {})}
            methods[name] = kind.named(entry, f"{section}.{check_name(str(name), section)}")
        return methods

    return BeforeValidator(read)


def _check_is_a_method(name: str, kind: type[Method], section: str) -> None:
    if name not in (known := built_in_names(kind.built_ins)):
        raise CdplabError(
            f"{section}.{check_name(name, section)}: {unknown('method', name, known)} An entry "
            "without `method` is taken for the method of its name."
        )


def _read_swept(key: str, value: Any) -> Any:
    """A sweep's values are validated only point by point, but the report shows them all."""
    if isinstance(value, dict):
        return {name: _read_swept(name, each) for name, each in value.items()}
    if isinstance(value, list):
        return [_read_swept(key, each) for each in value]
    return value if key in TEXT_SETTINGS else as_number_or_truth(value)


Areas = Annotated[list[Annotated[int, Field(ge=8)]], OneOrMore, Field(min_length=1)]
Attacks = Annotated[dict[Name, AnyAttack], Field(min_length=1), _table_of(Attack, "attacks")]
Authenticators = Annotated[
    dict[Name, AnyAuthenticator], Field(min_length=1), _table_of(Authenticator, "authenticators")
]


class SplitsSpec(Spec):
    """How many templates each split has. No template is in two."""

    attacker: CodeCount = 60
    """The attacker's own codes, to learn from."""
    train: CodeCount = 200
    """The defender's codes, to train authenticators on."""
    validation: CodeCount = 100
    """The defender's codes, to stop training and set thresholds."""
    test: CodeCount = 200
    """The codes that every reported figure comes from."""


class DataSpec(Spec):
    """Real scans in the place of simulated ones. `data: FOLDER` is short for `folder` alone."""

    folder: str
    """A folder of your own, or of a public data set."""
    layout: Literal["auto", "own", "indigo", "pulfer", "csgc", "scantrust"] = "auto"
    """How its files are arranged."""
    density: int = Field(default=50, ge=1, le=99)
    """The percentage of ink, which chooses among the codes of the Indigo set."""
    px_per_symbol: int | None = Field(default=None, ge=1, le=32)
    """The verifier's resolution; `null` keeps the nearest to the scans' own."""
    fakes: Literal["auto", "real", "simulated", "both"] = "auto"
    """`auto` takes the real fakes if there are any, and otherwise simulates `attacks`."""

    @model_validator(mode="before")
    @classmethod
    def _has_a_folder(cls, settings: Any) -> Any:
        if isinstance(settings, dict) and settings.get("folder") is None:
            raise ValueError("name the folder of your scans, as in --config data=FOLDER")
        return settings


class DeviceChanges(Spec):
    """A printer or scanner made from a preset. Any other key replaces that setting of it."""

    model_config = ConfigDict(extra="allow")

    preset: str | None = None
    """The preset or YAML file to start from; `null` takes the preset of the entry's own name."""
    scale: dict[str, float] = Field(default_factory=dict)
    """Factors to multiply settings by."""

    @model_validator(mode="before")
    @classmethod
    def _read_changes(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        return {k: v if k in cls.model_fields else as_number(v) for k, v in entry.items()}


class ExperimentSpec(Spec):
    """The top level of a config file."""

    description: str | None = None
    """Shown at the head of the report."""
    seed: int = Field(default=0, ge=0)
    """The root of every random stream."""
    replicates: int = Field(default=1, ge=1, le=1000)
    """Independent repeats."""
    replicated: Literal["everything", "authenticators"] = "everything"
    """What a replicate repeats: all of it, or only the training of authenticators."""
    data: DataSpec | None = None
    """Real scans to work on."""
    templates: TemplateSpec = Field(default_factory=TemplateSpec)
    """The design of the codes."""
    splits: SplitsSpec = Field(default_factory=SplitsSpec)
    """How many codes each party has."""
    codes_per_run: int = Field(default=5, ge=1, le=1_000_000)
    """Codes printed together, which share the state that the printer was in."""
    printers: Devices = Field(default=["indigo5500"])
    """The defender's printers: presets, YAML files or names from `devices`."""
    fake_printers: Devices | None = None
    """The printers that reprint each estimate; `null` means the defender's, which with `data` is
    calibrated on the scans."""
    scanners: Devices = Field(default=["v850-2400"])
    """The verifier's scanners. With `data`, leave it out to have one calibrated on the scans."""
    attacker_scanner: str = "v850-6400"
    """The attacker's scanner."""
    devices: dict[Name, DeviceChanges] = Field(default_factory=dict)
    """Changes to presets, and new devices made from them."""
    assumptions: Literal["all", "fitted"] = "all"
    """Where a calibrated printer meets another scanner, `all` repeats the experiment with each of
    the alternatives that calibration couldn't rule out."""
    attacks: Attacks = Field(default=cast(Any, DEFAULT_ATTACKS), validate_default=True)
    """Attacks by name. `method` can be left out where it equals the name."""
    authenticators: Authenticators = Field(
        default=cast(Any, DEFAULT_AUTHENTICATORS), validate_default=True
    )
    """Authenticators by name, likewise."""
    controls: bool = True
    """Also scores reprints of the true template and prints of another, to expose leaks."""
    swapped: Literal["auto", "always", "never"] = "auto"
    """Also presents each original with a forger's estimate in the place of its template. `auto`
    does so wherever simulated fakes meet real originals."""
    areas: Areas | None = None
    """Sides of the central squares to score, in symbols; `null` scores whole codes."""
    tiles: int = Field(default=1, ge=1, le=16)
    """Scores up to this many squares of each area across a code, and as many down."""
    miss_rate: float = Field(default=0.05, ge=1e-12, lt=1)
    """The share of originals that a threshold may reject, set on the validation split."""
    sweep: dict[str, Any] = Field(default_factory=dict)
    """Maps dotted paths of settings to lists of values. Every combination is run."""
    design: DesignSpec | None = None
    """Asks for the smallest code that meets a target."""
    paper: Literal["yadav2019", "pulfer2022"] | None = None
    """Sets the results beside this paper's, in `published.csv`."""
    theory: TheorySpec | None = None
    """Adds exact error rates of memoryless channels, and their minimax game."""
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """Where torch computes: `auto`, `cpu`, `cuda` or `cuda:N`. Changing it reruns nothing."""
    jobs_per_card: int | None = Field(default=None, ge=1, le=64)
    """Jobs that may use one GPU at once, each within its own share of the memory; `null` allows
    one for every 6 GB."""
    codes_per_shard: int | None = Field(default=None, ge=1)
    """The most codes that one job handles; `null` sets it from their size."""

    @field_validator("data", mode="before")
    @classmethod
    def _folder_alone(cls, data: Any) -> Any:
        return {"folder": data} if isinstance(data, str | int) else data

    @field_validator("templates", "splits", "devices", "sweep", mode="before")
    @classmethod
    def _empty_section(cls, section: Any) -> Any:
        """A heading whose entries are all commented out."""
        return {} if section is None else section

    @field_serializer("sweep")
    def _show_sweep(self, sweep: dict[str, Any]) -> dict[str, Any]:
        """In one spelling. The points themselves are made from the values as they were written."""

        def read(key: str, values: Any) -> Any:
            if isinstance(values, dict):
                return {name: _read_swept(key, each) for name, each in values.items()}
            return _read_swept(key, values)

        return {path: read(path.rpartition(".")[2], values) for path, values in sweep.items()}


# What each attack is granted


def estimator_of(spec: ExperimentSpec, name: str) -> tuple[str, Attack]:
    """The attack itself, or the one that it builds on."""
    attack = spec.attacks[name]
    return estimator_of(spec, attack.estimator) if isinstance(attack, Reprint) else (name, attack)


def threat_of(spec: ExperimentSpec, name: str) -> str:
    """Real fakes are taken to come from a single print."""
    if name not in spec.attacks:
        return "single_print"
    if isinstance(attack := spec.attacks[name], Reprint) and attack.is_adaptive():
        return "adaptive"
    return "multi_print" if estimator_of(spec, name)[1].prints > 1 else "single_print"


def targets_of(spec: ExperimentSpec) -> dict[str, str]:
    """For each adaptive attack, the authenticator that it adapts to."""
    reprints = {name: each for name, each in spec.attacks.items() if isinstance(each, Reprint)}
    return {name: each.target for name, each in reprints.items() if each.is_adaptive()}


def swapped_attacks(spec: ExperimentSpec) -> list[str]:
    """Those whose estimates are also presented with the originals."""
    wanted = spec.swapped == "always" or (spec.swapped == "auto" and spec.data is not None)
    attacks = spec.attacks.items() if wanted else ()
    return [name for name, each in attacks if each.can_swap_roles]


def recipe_of(spec: ExperimentSpec, name: str) -> str:
    """The first attack that differs from this one in its means alone."""
    recipe = spec.attacks[name].model_dump(exclude=_MEANS)
    return next(n for n, each in spec.attacks.items() if each.model_dump(exclude=_MEANS) == recipe)


# Sweeps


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
    settings = spec.model_dump(mode="json")
    value: Any = reduce(lambda inner, key: inner[key], path.split("."), settings)
    if isinstance(value, dict):
        raise CdplabError(f"sweep.{path}: give each group of settings a name, as 'name: {{...}}'.")
    if isinstance(value, list):
        value = " ".join(map(str, value))
    if value is None:
        return "unset"
    # A spreadsheet would run a path that starts like a formula.
    is_formula = isinstance(value, str) and value.lstrip()[:1] in "=+-@"
    return json.dumps(value) if is_formula else value
