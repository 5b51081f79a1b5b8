"""Writes the reference of the API, the settings and the commands from the source: `make docs`."""

import ast
import inspect
import itertools
import json
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator
from enum import EnumType
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import typer.main
from pydantic.fields import FieldInfo

import cdplab
from cdplab.calibration.run import Calibration
from cdplab.cli.main import app
from cdplab.config.devices import MemorylessSpec, PrinterSpec, ScannerSpec
from cdplab.config.spec import Spec, describe_range, types_in
from cdplab.config.templates import TemplateSpec
from cdplab.config.training import TrainingSpec
from cdplab.data.dataset import ScanSet
from cdplab.evaluation.result import Result
from cdplab.method import Method
from cdplab.method_names import built_in_names
from cdplab.scans.registration.single import Registered, register
from cdplab.studies.design.settings import DesignSpec, DriftSpec
from cdplab.studies.theory.settings import CaseSpec, GameSpec, TheorySpec
from cdplab.verification.settings import Settings
from cdplab.verification.verdicts import Decision
from cdplab.workflow.experiment import DataSpec, DeviceChanges, ExperimentSpec, SplitsSpec
from cdplab.workflow.jobs import STAGES
from cdplab.workflow.runs import EstimateSet, Run

FOLDER = Path(__file__).with_name("reference")
NOTICE = "<!-- `make docs` writes this page from the source. -->"

SECTIONS: dict[str, type[Spec]] = {
    "Top level": ExperimentSpec,
    "`data`": DataSpec,
    "`templates`": TemplateSpec,
    "`splits`": SplitsSpec,
    "`design`": DesignSpec,
    "`design.drift`": DriftSpec,
    "`theory`": TheorySpec,
    "An entry of `theory.channels`": CaseSpec,
    "An entry of `theory.games`": GameSpec,
    "An entry of `devices`": DeviceChanges,
    "A printer": PrinterSpec,
    "A scanner": ScannerSpec,
    "A memoryless channel": MemorylessSpec,
}
KINDS = {"attack": cdplab.Attack, "authenticator": cdplab.Authenticator}
# Which methods have a setting of their base class, where not all do.
ONLY_IF = {
    "attack": {
        "training_codes": "If it learns",
        "training_printers": "If it learns",
        "validation_codes": "If it asks for `validation`",
    },
    "authenticator": {
        "replicates": "If it learns",
        "attacks": "If it learns from fakes",
        "setup": "If it learns from fakes",
        "scanner": "If it asks for `enrolled`",
    },
}
# Most of a method's functions are for the planner. These are for its users and authors.
METHOD_MEMBERS = {
    *(
        "using",
        "with_settings",
        "device",
        "save",
        "load",
        "generator",
        "runtime",
        "px_per_symbol",
        "dots_per_symbol",
    ),
    *("fit", "estimate", "printer_settings", "score", "scorer", "suspect_map"),
    *("uses_torch", "keeps_the_grid", "builds_on", "reads_template", "swapped_tracks_below"),
    *("score_with_features", "check_size", "check_count"),
}
# What the top-level names take or give, and registration.
OTHERS = [Method, Result, ScanSet, Run, EstimateSet, Calibration, Settings, Decision]
OTHERS += [register, Registered]


def pages() -> dict[Path, str]:
    written = {"api": api(), "settings": settings(), "commands": commands()}
    return {
        FOLDER / f"{name}.md": "\n\n".join(filter(None, [NOTICE, *parts])) + "\n"
        for name, parts in written.items()
    }


def api() -> Iterator[str]:
    yield from ("# API", inspect.getdoc(cdplab).partition("\n\n")[2])
    yield "`cdp` is `cdplab`. [The library](../library.md) shows these names in use."
    for name in sorted(cdplab.__all__, key=str.lower):
        if not inspect.ismodule(thing := getattr(cdplab, name)):
            yield from _described(f"cdp.{name}", thing)
    for kind, base in KINDS.items():
        yield from (f"## `cdp.{kind}s`", "The keywords of each class are its settings.")
        rows = [
            (f"`{method.__name__}`", f"[`{name}`](settings.md#{name})", _summary(method))
            for name, method in _built_ins(base).items()
        ]
        yield _table(("Class", "In a config", "What it is"), rows)
    yield from ("## `cdp.testing`", inspect.getdoc(cdplab.testing))
    for check in (cdplab.testing.check_attack, cdplab.testing.check_authenticator):
        yield f"`{check.__name__}{_signature(check)}`: {_summary(check)}"
    for thing in OTHERS:
        yield from _described(f"{thing.__module__}.{thing.__name__}", thing)


def _described(name: str, thing: Any) -> Iterator[str]:
    yield f"## `{name}`"
    is_class = inspect.isclass(thing)
    if not is_class or (name.startswith("cdp.") and not issubclass(thing, Method | Exception)):
        yield f"`{thing.__name__}{_signature(thing)}`"
    text, _, arguments = _doc(thing).partition("Args:\n")
    arguments, _, rest = arguments.partition("\n\n")
    yield from (text.strip(), re.sub(r"^    (\w+):", r"- `\1`:", arguments, flags=re.M), rest)
    if is_class and issubclass(thing, Method) and thing is not Method:
        yield "It also has [settings](settings.md), and [`Method`'s members](#cdplabmethodmethod)."
    members = list(_members(thing)) if is_class else []
    if explained := [(member, meaning) for member, meaning in members if meaning]:
        yield _table(("Member", "Meaning"), explained)
    if others := [member for member, meaning in members if not meaning]:
        yield f"{'Also' if explained else 'Members'}: {', '.join(others)}."


def _members(owner: type) -> Iterator[tuple[str, str]]:
    meanings = _meanings(owner)
    for name in dict.fromkeys([*inspect.get_annotations(owner), *vars(owner)]):
        if name.startswith(("_", "model_")) and name != "__call__":
            continue
        if issubclass(owner, Method) and name not in METHOD_MEMBERS:
            continue
        member = getattr(owner, name, None)
        if inspect.isroutine(member) and not isinstance(member, cached_property):
            yield f"`{name}{_signature(member)}`", _doc(member)
        elif isinstance(member, property | cached_property):
            yield f"`{name}`", _doc(member)
        else:
            yield f"`{name}`", meanings.get(name, "")


def _signature(function: Any) -> str:
    """Without types, which an editor shows better."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return re.sub(r"<function .*? at \w+>", "...", str(inspect.Signature(plain)))


def _doc(thing: Any) -> str:
    text = inspect.cleandoc(thing.__doc__ or "")
    # A dataclass with no docstring is given its signature for one.
    return "" if inspect.isclass(thing) and text.startswith(f"{thing.__name__}(") else text


def _summary(thing: Any) -> str:
    return _doc(thing).partition("\n\n")[0]


def settings() -> Iterator[str]:
    yield from ("# Settings", "[Configuration](../configuration.md) shows how to set them.")
    for title, spec in SECTIONS.items():
        yield from (f"## {title}", _summary(spec), _settings_table(spec, spec.settings()))
    yield from ("## Every network", "A method that trains one lists the defaults that it changes.")
    yield _settings_table(TrainingSpec, TrainingSpec.settings())
    for kind, base in KINDS.items():
        yield from (f"## {kind.title()}s", f"### Every {kind}", "Your own have these too.")
        if base is cdplab.Attack:
            yield "One with an `estimator` has only the first two, and takes the rest from that."
        yield _settings_table(base, base.model_fields, ONLY_IF[kind])
        for name, method in _built_ins(base).items():
            yield from (f"### `{name}`", _summary(method))
            yield from _method_settings(method, base)


def _method_settings(method: type[Method], base: type[Method]) -> Iterator[str]:
    """What it doesn't share with all of its kind, or with all networks."""
    fields, shared, meanings = method.settings(), dict(base.model_fields), _meanings_of(base)
    if issubclass(method, TrainingSpec):
        shared |= TrainingSpec.model_fields
        meanings |= _meanings_of(TrainingSpec)
        yield "It has the settings of [every network](#every-network)."
    changed = [
        f"`{name}: {_as_yaml(field.default)}`"
        for name, field in fields.items()
        if name in shared and field.default != shared[name].default
    ]
    if changed:
        yield f"Changed defaults: {', '.join(changed)}."
    own = {
        name: field
        for name, field in fields.items()
        if name not in shared or _meanings_of(method)[name] != meanings[name]
    }
    if own:
        yield _settings_table(method, own)


def _built_ins(base: type[Method]) -> dict[str, type[Method]]:
    package = getattr(cdplab, base.built_ins.rpartition(".")[2])
    names = built_in_names(base.built_ins)
    return {name: getattr(package, names[name]) for name in sorted(names)}


def _settings_table(
    spec: type[Spec], fields: dict[str, FieldInfo], conditions: dict[str, str] | None = None
) -> str:
    meanings, rows = _meanings_of(spec), []
    for name, field in fields.items():
        if name != "kind":
            default = "" if field.default_factory else "Required"
            if not (field.default_factory or field.is_required()):
                default = f"`{_as_yaml(field.default)}`"
            allowed = _code(_choices(field.annotation)) or describe_range(field)
            condition = f" {conditions[name]}." if name in (conditions or {}) else ""
            rows.append((f"`{name}`", default, allowed, meanings[name] + condition))
    return _table(("Setting", "Default", "Allowed", "Meaning"), rows)


def _as_yaml(value: Any) -> str:
    def plain(spec: Spec) -> dict[str, Any]:
        return spec.model_dump(exclude_defaults=isinstance(spec, Method))

    return json.dumps(value, default=plain).replace('"', "") or '""'


def _choices(annotation: Any) -> list[Any]:
    literals = [each for each in types_in(annotation) if get_origin(each) is Literal]
    return [choice for literal in literals for choice in get_args(literal)]


def _meanings_of(spec: type[Spec]) -> dict[str, str]:
    """The docstring of each setting by its key, from the nearest class that gives one."""
    found: dict[str, str] = {}
    for owner in reversed(spec.__mro__[:-2]):
        found |= _meanings(owner)
    return {field.alias or name: found.get(name, "") for name, field in spec.model_fields.items()}


@cache
def _meanings(owner: type) -> dict[str, str]:
    """The docstring under each annotated attribute in the body of a class."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
    meanings = {}
    for pair in itertools.pairwise(getattr(definition, "body", [])):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                meanings[name] = text
    return meanings


def commands() -> Iterator[str]:
    yield "# Commands"
    yield "An error gives one message and exit code 2. [Verdicts](verdicts.md) has the other codes."
    yield "`cdplab --version` shows the version."
    group: Any = typer.main.get_command(app)
    for name, command in group.commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = " ".join(["cdplab", name, *(each.name.upper() for each in arguments)])
        yield from (f"## `{usage}`", inspect.cleandoc(command.help))
        if command.params:
            kinds = get_type_hints(command.callback)
            rows = [_parameter(each, kinds.get(each.name)) for each in command.params]
            yield _table(("Argument", "Default", "Meaning"), rows)
    yield "## Stages and rules"
    yield "`cdplab run STAGE` stops after a stage. Logs and `--set-resources` go by rule."
    yield _table(("Stage", "Rules"), [(f"`{k}`", _code(rules)) for k, rules in STAGES.items()])


def _parameter(parameter: Any, kind: Any) -> tuple[str, str, str]:
    is_option = parameter.param_type_name == "option"
    names = parameter.opts if is_option else [parameter.name.upper()]
    has_default = parameter.default is not None and parameter.default is not False
    default = "Required" if parameter.required else f"`{parameter.default}`" * has_default
    choices = [choice for each in types_in(kind) if isinstance(each, EnumType) for choice in each]
    if "|" in (parameter.metavar or ""):
        choices = parameter.metavar.split("|")
    meaning = (parameter.help or "") + f" One of {_code(choices)}." * bool(choices)
    return _code(names), default, meaning


def _code(words: Collection[Any]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in [head, *rows]]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
