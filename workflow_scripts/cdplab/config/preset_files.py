"""Loading printers and scanners from built-in presets or the user's own files."""

from functools import cache
from pathlib import Path
from typing import Any

from cdplab.config.devices import MemorylessSpec, PrinterSpec, ScannerSpec, Uncertainty
from cdplab.config.spec import Model, as_number, unknown, validate
from cdplab.config.yaml_files import read_settings
from cdplab.errors import CdplabError, check_format_version

PRESET_FOLDER = Path(__file__).parent / "presets"
PRESET_FORMAT_VERSION = 1
UNCERTAINTY_KEY = "uncertainty"
PRINTER_FILE, SCANNER_FILE = "printer.yaml", "scanner.yaml"  # in the folder of a calibration

Printer = PrinterSpec | MemorylessSpec


def load_printer(preset: str | Path, /, **changes: Any) -> Any:
    """A printer, physical or memoryless, by preset name or YAML path.

    Keywords replace its settings, and `scale` maps settings to factors.
    """
    settings = {k: v for k, v in _find("printer", str(preset)).items() if k != UNCERTAINTY_KEY}
    spec: type[Printer] = MemorylessSpec if "family" in settings else PrinterSpec
    return _changed(spec, settings, changes, str(preset))


def load_scanner(preset: str | Path, /, **changes: Any) -> ScannerSpec:
    """A scanner by preset name or YAML path, changed like a printer."""
    return _changed(ScannerSpec, _find("scanner", str(preset)), changes, str(preset))


def load_uncertainty(preset: str | Path, /) -> Uncertainty | None:
    """What calibration left open about a printer, or None if its preset doesn't say."""
    block = _find("printer", str(preset)).get(UNCERTAINTY_KEY)
    if block is None:
        return None
    within = f"{preset}: {UNCERTAINTY_KEY}"
    uncertainty, printer = validate(Uncertainty, block, within), load_printer(preset).model_dump()
    for name, changes in uncertainty.alternatives.items():
        validate(PrinterSpec, printer | changes, f"{within}.alternatives.{name}")
    return uncertainty


def is_preset_path(preset: str) -> bool:
    return preset.lower().endswith((".yaml", ".yml"))


def _find(kind: str, preset: str) -> dict[str, Any]:
    if is_preset_path(preset):
        settings = _read_preset(Path(preset))
    elif preset in (built_in := _built_in(kind)):
        settings = built_in[preset]
    else:
        raise CdplabError(f"{unknown(kind, preset, built_in)} A .yaml file works too.")
    if settings.get("kind", kind) != kind:
        raise CdplabError(f"{preset}: kind is '{settings['kind'] or ''}', but '{kind}' is needed.")
    return settings


def _changed(
    spec: type[Model], settings: dict[str, Any], changes: dict[str, Any], preset: str
) -> Model:
    factors = changes.pop("scale", {})
    settings = validate(spec, settings | changes, preset).model_dump()
    numeric = [key for key, value in settings.items() if isinstance(value, float)]
    for key, factor in factors.items():
        if key not in numeric:
            raise CdplabError(f"{preset}: scale: {unknown('setting', key, numeric)}")
        settings[key] *= factor
    return validate(spec, settings, preset)


@cache
def _built_in(kind: str) -> dict[str, dict[str, Any]]:
    presets = {path.stem: _read_preset(path) for path in sorted(PRESET_FOLDER.glob("*.yaml"))}
    return {name: settings for name, settings in presets.items() if settings["kind"] == kind}


def _read_preset(path: Path) -> dict[str, Any]:
    settings = read_settings(path)
    version = as_number(settings.pop("format_version", PRESET_FORMAT_VERSION))
    check_format_version(version, PRESET_FORMAT_VERSION, path)
    if settings.get(UNCERTAINTY_KEY, {}) is None:
        raise CdplabError(f"{path}: {UNCERTAINTY_KEY} is empty, as if the file were cut short.")
    return settings
