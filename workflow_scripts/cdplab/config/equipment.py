"""The printers and scanners that an experiment names, loaded."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from cdplab.config.devices import ScannerSpec
from cdplab.config.experiment import DeviceChanges, ExperimentSpec
from cdplab.config.memoryless import MemorylessSpec
from cdplab.config.preset_files import Printer, is_preset_path, load_printer, load_scanner
from cdplab.config.spec import check_name
from cdplab.config.validation import unknown
from cdplab.errors import CdplabError

DeviceSpec = TypeVar("DeviceSpec")


@dataclass(frozen=True)
class Device(Generic[DeviceSpec]):
    name: str
    spec: DeviceSpec


Scanner = Device[ScannerSpec | None]

# A memoryless channel is a printer and a scanner in one.
BUILT_IN_SCANNER: Scanner = Device("memoryless", None)


@dataclass(frozen=True)
class Equipment:
    printers: list[Device[Printer]]
    fake_printers: list[Device[Printer]]
    scanners: list[Scanner]
    attack_scanners: dict[str, Scanner]
    """By the name of the attack."""
    names: list[str]
    """Of every device that the experiment mentions."""


def load_equipment(spec: ExperimentSpec) -> Equipment:
    sources: dict[str, str] = {}

    def load(references: Iterable[str], loader: Callable[..., Any], role: str) -> list[Device[Any]]:
        devices = [_load(spec, reference, loader, role, sources) for reference in references]
        if len({device.name for device in devices}) < len(devices):
            raise CdplabError(f"{role}: a device is listed twice.")
        return devices

    printers = load(spec.printers, load_printer, "printers")
    fake_printers = load(spec.fake_printers or spec.printers, load_printer, "fake_printers")
    scanners = load(spec.scanners, load_scanner, "scanners")
    [attacker_scanner] = load([spec.attacker_scanner], load_scanner, "attacker_scanner")
    attack_scanners = dict.fromkeys(spec.attacks, attacker_scanner)
    for name, attack in spec.attacks.items():
        if attack.scanner:
            [attack_scanners[name]] = load(
                [attack.scanner], load_scanner, f"attacks.{name}.scanner"
            )

    memoryless = {isinstance(each.spec, MemorylessSpec) for each in printers + fake_printers}
    if len(memoryless) > 1:
        raise CdplabError("printers: memoryless and physical printers can't be mixed.")
    if True in memoryless:
        scanners, attack_scanners = (
            [BUILT_IN_SCANNER],
            dict.fromkeys(spec.attacks, BUILT_IN_SCANNER),
        )
    return Equipment(printers, fake_printers, scanners, attack_scanners, list(sources))


def check_devices_are_used(entries: Iterable[str], used: Collection[str]) -> None:
    """An entry that no point of a sweep uses is likely a misspelt change to a preset."""
    for name in entries:
        if name not in used:
            raise CdplabError(f"devices: nothing uses this entry: {unknown('device', name, used)}")


def _load(
    spec: ExperimentSpec,
    reference: str,
    loader: Callable[..., Any],
    role: str,
    sources: dict[str, str],
) -> Device[Any]:
    """`sources` records what each name stands for, since tables know a device by name alone."""
    name = Path(reference).stem if is_preset_path(reference) else reference
    entry = spec.devices.get(name, DeviceChanges())
    if sources.setdefault(name, reference) != reference:
        raise CdplabError(
            f"{role}: {reference} and {sources[name]} would both be called '{name}'. "
            f"Name one under devices, as 'other: {{preset: {reference}}}'."
        )
    try:
        device = loader(entry.preset or reference, **entry.model_dump(exclude={"preset"}))
    except CdplabError as error:
        raise CdplabError(
            f"{f'devices.{name}' if name in spec.devices else role}: {error}"
        ) from None
    return Device(check_name(name, f"{role} (a file can be given a name under devices)"), device)
