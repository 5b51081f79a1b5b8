"""Loading printers and scanners from built-in presets or the user's own files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.config.validation import unknown, validate
from cdplab.config.yaml_files import read_settings
from cdplab.errors import CdplabError

PRESET_FOLDER = Path(__file__).parent / "presets"
PRESET_FORMAT_VERSION = 1

Device = TypeVar("Device", PrinterSpec, ScannerSpec)


def load_printer(preset: str | Path, **changes: Any) -> PrinterSpec:
    """A printer by preset name or YAML path, with any settings changed."""
    return load_device(PrinterSpec, str(preset), changes)


def load_scanner(preset: str | Path, **changes: Any) -> ScannerSpec:
    """A scanner by preset name or YAML path, with any settings changed."""
    return load_device(ScannerSpec, str(preset), changes)


def load_device(
    spec: type[Device], preset: str, changes: Mapping[str, Any], within: str = ""
) -> Device:
    """A preset with `changes` applied. A `scale` among them maps settings to factors."""
    kind = spec.model_fields["kind"].default
    if is_preset_path(preset):
        settings = _read_preset(Path(preset))
    elif preset in (built_in := _built_in(kind)):
        settings = built_in[preset]
    else:
        raise CdplabError(f"{unknown(kind, preset, built_in)} A .yaml file works too.")
    if settings.get("kind", kind) != kind:
        raise CdplabError(f"{preset} describes a {settings['kind']}, but a {kind} is needed.")
    # The file is checked alone first, so that its own faults are blamed on it.
    settings = validate(spec, settings, preset).model_dump() | dict(changes)
    for key, factor in settings.pop("scale", {}).items():
        if not isinstance(settings.get(key), float):
            numeric = (name for name, value in settings.items() if isinstance(value, float))
            raise CdplabError(f"{within or preset}.scale: {unknown('setting', key, numeric)}")
        settings[key] *= factor
    return validate(spec, settings, within or preset)


def is_preset_path(preset: str) -> bool:
    return preset.lower().endswith((".yaml", ".yml"))


def _built_in(kind: str) -> dict[str, dict[str, Any]]:
    presets = {path.stem: _read_preset(path) for path in sorted(PRESET_FOLDER.glob("*.yaml"))}
    return {name: settings for name, settings in presets.items() if settings["kind"] == kind}


def _read_preset(path: Path) -> dict[str, Any]:
    settings = read_settings(path)
    version = settings.pop("format_version", PRESET_FORMAT_VERSION)
    if str(version) != str(PRESET_FORMAT_VERSION):
        raise CdplabError(
            f"{path} has format version {version}, and this cdplab reads version "
            f"{PRESET_FORMAT_VERSION}. Upgrade cdplab."
        )
    return settings
