"""What a command line says about an experiment: its file, and changes to its settings."""

import argparse
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cdplab.config.yaml_files import read_yaml
from cdplab.errors import CdplabError

KEY_PATTERN = r"[\w-]+(\.[\w-]+){0,9}"


@dataclass(frozen=True)
class CommandLine:
    files: list[str]
    """The value of each `--configfile`."""
    changes: list[list[str]]
    """The entries of each `--config`."""
    rest: list[str]


def read_command_line(arguments: Sequence[str]) -> CommandLine:
    """Snakemake itself keeps only the last of an option that is given twice."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--configfile", "--configfiles", action="append", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="append", default=[])
    try:
        found, rest = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        raise CdplabError(str(error)) from None
    return CommandLine(found.configfile, found.config, rest)


def read_overrides(entries: Iterable[str]) -> list[dict[str, Any]]:
    """Each KEY=VALUE of `--config`, read as in a file. Snakemake would make 10 of `data=010`."""
    overrides = []
    for entry in entries:
        key, equals, text = entry.partition("=")
        if not (equals and re.fullmatch(KEY_PATTERN, key)):
            raise CdplabError(
                f"--config takes entries such as seed=3 and splits.test=400, not {entry!r}. "
                "Name a stage before --config."
            )
        # Plain text stays whole, even with the ': ' or ' #' that would cut it in a file.
        is_yaml = text.strip() in ("", "~", "null") or text.lstrip()[0] in "{['\""
        overrides.append({key: read_yaml(text, f"--config {key}") if is_yaml else text})
    return overrides


def overridden(settings: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` with the value at each dotted path changed. An empty mapping clears its place."""
    changed = dict(settings)
    for path, value in overrides.items():
        if value == {}:
            changed = merge(changed, nested(path, None))
        changed = merge(changed, nested(path, value))
    return changed


def nested(path: str, value: Any) -> dict[str, Any]:
    """`a.b` as `{a: {b: value}}`. The keys of a sweep are paths themselves."""
    section, _, rest = path.partition(".")
    if not rest:
        return {section: value}
    return {section: {rest: value} if section == "sweep" else nested(rest, value)}


def merge(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`settings` with `changes` laid over it. Mappings merge, and anything else replaces."""
    return _merge(_in_full(settings), _in_full(changes))


def _merge(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(settings)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if both else value
    return merged


def _in_full(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Or a change of the folder would drop the other settings of `data`, and they the folder."""
    if isinstance(folder := settings.get("data"), str):
        return {**settings, "data": {"folder": folder}}
    return settings
