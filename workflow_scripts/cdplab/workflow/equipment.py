"""The printers and scanners that an experiment names, loaded."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from cdplab.attacks.base import Reprint
from cdplab.config.devices import MemorylessSpec, PrinterSpec, ScannerSpec, Uncertainty
from cdplab.config.preset_files import (
    Printer,
    is_preset_path,
    load_printer,
    load_scanner,
    load_uncertainty,
)
from cdplab.config.spec import check_name, unknown
from cdplab.errors import CdplabError
from cdplab.workflow.experiment import DeviceChanges, ExperimentSpec
from cdplab.workflow.survey import Demands

DeviceSpec = TypeVar("DeviceSpec")


@dataclass(frozen=True)
class Device(Generic[DeviceSpec]):
    name: str
    spec: DeviceSpec
    calibrated_on: str | None = None
    """The real printer whose scans give its settings. `spec` then only says what kind it is."""


Scanner = Device[ScannerSpec | None]

# A memoryless channel is a printer and a scanner in one.
BUILT_IN_SCANNER: Scanner = Device("memoryless", None)
FITTED = "fitted"


@dataclass(frozen=True)
class Equipment:
    printers: list[Device[Printer]]
    reprinters: dict[str, dict[str, list[Device[Printer]]]]
    """By the name of the attack, then of the printer whose codes it copies."""
    training_printers: dict[str, list[Device[Printer]]]
    """Of each attack that lacks the defender's."""
    scanners: list[Scanner]
    attack_scanners: dict[str, Scanner]
    """By the name of the attack."""
    factory_scanners: dict[str, Scanner]
    """Of each authenticator that names one."""
    names: list[str]
    """Of every device that the experiment mentions."""
    assumptions: list[str]
    """Alternatives to a calibrated printer that matter with these scanners."""
    stand_ins: dict[str, Device[Printer]] = field(default_factory=dict)
    """For each real printer, the one that simulates it."""
    stand_in_scanner: Scanner | None = None
    """The one that simulates the real verifier's."""

    def stand_in(self, printer: Device[Printer]) -> Device[Printer]:
        return self.stand_ins.get(printer.name, printer)

    def demands(self, spec: ExperimentSpec, printer: Device[Printer]) -> Demands:
        """Of all that is simulated for the codes of one of the defender's printers."""
        printers = [self.stand_in(printer)]
        printers += [a for name in spec.attacks for a in self.reprinters[name][printer.name]]
        printers += [each for owned in self.training_printers.values() for each in owned]
        scanners = [*self.scanners, *self.attack_scanners.values(), *self.factory_scanners.values()]
        printers = [each for each in printers if not each.calibrated_on]
        return Demands(
            attacks=spec.attacks,
            authenticators=spec.authenticators,
            printers={p.name: p.spec for p in printers if isinstance(p.spec, PrinterSpec)},
            scanners={
                scanner.name: scanner.spec
                for scanner in scanners
                if scanner.spec and not scanner.calibrated_on
            },
        )


def load_equipment(spec: ExperimentSpec, assumption: str = FITTED) -> Equipment:
    sources: dict[str, str] = {}
    uncertainties: list[Uncertainty] = []

    def assumed_printer(preset: str, **changes: Any) -> Any:
        if uncertainty := load_uncertainty(preset):
            uncertainties.append(uncertainty)
            changes = uncertainty.alternatives.get(assumption, {}) | changes
        return load_printer(preset, **changes)

    def load(references: Iterable[str], loader: Callable[..., Any], role: str) -> list[Device[Any]]:
        devices = [_load(spec, reference, loader, role, sources) for reference in references]
        if len({device.name for device in devices}) < len(devices):
            raise CdplabError(f"{role}: a device is listed twice.")
        return devices

    printers = load(spec.printers, assumed_printer, "printers")
    fake_printers = load(spec.fake_printers or spec.printers, assumed_printer, "fake_printers")
    scanners = load(spec.scanners, load_scanner, "scanners")
    [attacker_scanner] = load([spec.attacker_scanner], load_scanner, "attacker_scanner")
    attack_scanners = dict.fromkeys(spec.attacks, attacker_scanner)
    reprinters, training_printers, all_printers = {}, {}, printers + fake_printers
    for name, attack in spec.attacks.items():
        within = f"attacks.{name}"
        own = load(attack.fake_printers or [], assumed_printer, f"{within}.fake_printers")
        reprinters[name] = {printer.name: own or fake_printers for printer in printers}
        if owned := attack.training_printers:
            training_printers[name] = load(owned, assumed_printer, f"{within}.training_printers")
        all_printers += own + training_printers.get(name, [])
        if attack.scanner:
            [attack_scanners[name]] = load([attack.scanner], load_scanner, f"{within}.scanner")
    for name, attack in spec.attacks.items():
        if isinstance(attack, Reprint):
            attack_scanners[name] = attack_scanners[attack.estimator]
    factory_scanners = {
        name: load([each.scanner], load_scanner, f"authenticators.{name}.scanner")[0]
        for name, each in spec.authenticators.items()
        if each.scanner
    }

    memoryless = {isinstance(each.spec, MemorylessSpec) for each in all_printers}
    if len(memoryless) > 1:
        raise CdplabError("printers: memoryless and physical printers can't be mixed.")
    if True in memoryless:
        scanners, factory_scanners = [BUILT_IN_SCANNER], {}
        attack_scanners = dict.fromkeys(spec.attacks, BUILT_IN_SCANNER)
    # With real data, the verifier's is the only scanner that is simulated.
    others = [] if spec.data else [*attack_scanners.values(), *factory_scanners.values()]
    assumptions = {
        alternative: None
        for uncertainty in uncertainties
        for alternative in uncertainty.alternatives
        if spec.assumptions == "all"
        and any(uncertainty.applies_to(each.spec) for each in scanners + others if each.spec)
    }
    return Equipment(
        printers,
        reprinters,
        training_printers,
        scanners,
        attack_scanners,
        factory_scanners,
        list(sources),
        list(assumptions),
    )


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
