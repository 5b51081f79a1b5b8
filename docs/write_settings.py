"""Rewrites the reference in configuration.md from the typed specs: `make docs`."""

import ast
import inspect
import itertools
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from cdplab.config.attacks import AttackSpec
from cdplab.config.authenticators import AuthenticatorSpec
from pydantic import BaseModel

from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.config.spec import describe_range, types_in
from cdplab.config.templates import TemplateSpec
from cdplab.studies.design.settings import DesignSpec, DriftSpec
from cdplab.workflow.experiment import DataSpec, DeviceChanges, ExperimentSpec, SplitsSpec

PAGE = Path(__file__).with_name("configuration.md")
MARKER = "<!-- `make docs` writes everything below this line. -->\n"


def page() -> str:
    sections: dict[str, type[BaseModel]] = {
        "Top level": ExperimentSpec,
        "`data`": DataSpec,
        "`templates`": TemplateSpec,
        "`splits`": SplitsSpec,
        "`design`": DesignSpec,
        "`design.drift`": DriftSpec,
        "An entry of `devices`": DeviceChanges,
        "A printer": PrinterSpec,
        "A scanner": ScannerSpec,
    }
    for kind, table in {"Attack": AttackSpec, "Authenticator": AuthenticatorSpec}.items():
        for spec in get_args(get_args(table)[0]):
            sections[f"{kind} `{spec.model_fields['method'].default}`"] = spec
    reference = "".join("\n".join(_section(*item)) + "\n" for item in sections.items())
    return PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER + reference


def _section(title: str, spec: type[BaseModel]) -> Iterator[str]:
    yield f"\n### {title}\n\n{' '.join((spec.__doc__ or '').split())}\n"
    yield "| Setting | Default | Allowed | Meaning |\n|---|---|---|---|"
    meanings = _meanings(spec)
    for name, field in spec.model_fields.items():
        if name not in ("method", "kind"):
            default = "" if field.is_required() or field.default_factory else _shown(field.default)
            allowed = ", ".join(map(_shown, _choices(field.annotation))) or describe_range(field)
            yield f"| `{name}` | {default} | {allowed} | {meanings[name]} |"


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = {name: {"method": spec.method} for name, spec in value.items()}
    return "`" + (json.dumps(value).replace('"', "") or '""') + "`"


def _choices(annotation: Any) -> list[Any]:
    literals = [each for each in types_in(annotation) if get_origin(each) is Literal]
    return [choice for literal in literals for choice in get_args(literal)]


def _meanings(spec: type[BaseModel]) -> dict[str, str]:
    """The docstring under each field, from the nearest class that gives one."""
    meanings = {}
    for owner in reversed(spec.__mro__[:-2]):
        [definition] = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
        for pair in itertools.pairwise(getattr(definition, "body", [])):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    meanings[name] = " ".join(text.split())
    return meanings


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
