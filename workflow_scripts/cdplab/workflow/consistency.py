"""Checks across the settings of an experiment, made before any job starts."""

from collections.abc import Iterable
from functools import partial

from cdplab.attacks.base import Attack, Reprint
from cdplab.config.devices import MAX_SCAN_PX, MemorylessSpec, PrinterSpec
from cdplab.config.preset_files import Printer
from cdplab.config.spec import unknown
from cdplab.errors import CdplabError, within
from cdplab.evaluation.splits import fewest_for_threshold
from cdplab.evaluation.threats import ORIGINAL, OTHER_TEMPLATE, SWAPPED, TRUE_TEMPLATE
from cdplab.method_names import name_of
from cdplab.workflow.code_digest import code_of
from cdplab.workflow.equipment import Device, Equipment, Scanner
from cdplab.workflow.experiment import ExperimentSpec, swapped_attacks, targets_of, threat_of

RESERVED_NAMES = (ORIGINAL, TRUE_TEMPLATE, OTHER_TEMPLATE)

# Scans that one job holds at once, which leaves room to work within 4 GB.
MAX_SHARD_GB = 1.2
MAX_TRAINING_GB = 2.0


def check_references(spec: ExperimentSpec) -> None:
    """That the methods which an attack builds on exist, and can serve it."""
    for name, attack in spec.attacks.items():
        if isinstance(attack, Reprint):
            estimators = {n: a for n, a in spec.attacks.items() if not isinstance(a, Reprint)}
            usable = [n for n, each in estimators.items() if isinstance(each, attack.builds_on)]
            if attack.estimator not in usable:
                what = "estimating" if attack.builds_on is Attack else name_of(attack.builds_on)
                fault = unknown(f"{what} attack", attack.estimator, usable)
                raise CdplabError(f"attacks.{name}.estimator: {fault}")
    for name, target in targets_of(spec).items():
        if target not in (usable := [n for n, a in spec.authenticators.items() if a.has("scorer")]):
            fault = unknown("differentiable authenticator", target, usable)
            raise CdplabError(f"attacks.{name}.target: {fault}")
    for section, function in {"attacks": "estimate", "authenticators": "score"}.items():
        for name, method in getattr(spec, section).items():
            with within(f"{section}.{name}"):
                code_of(method)  # whose files have to be there
                if not (
                    method.has(function)
                    or (isinstance(method, Reprint) and method.has("printer_settings"))
                ):
                    raise CdplabError(f"{method.method} has to define {function}.")


def check_consistency(spec: ExperimentSpec, equipment: Equipment) -> None:
    if spec.areas and len(set(spec.areas)) < len(spec.areas):
        raise CdplabError("areas: sides must differ.")
    if not spec.data:  # whose sizes are known only once it is surveyed
        _check_sizes(spec, equipment)
    _check_swapped(spec, equipment)
    _check_attacks(spec, equipment)
    _check_authenticators(spec, equipment)


def px_per_symbol(spec: ExperimentSpec, printer: Device[Printer], scanner: Scanner) -> int:
    if isinstance(printer.spec, PrinterSpec) and scanner.spec:
        return scanner.spec.px_per_symbol(printer.spec.dot_pitch_um, spec.templates.dots_per_symbol)
    return 1


def attack_codes(spec: ExperimentSpec, attack: Attack) -> tuple[int, int]:
    """How many of the attacker's codes train the attack, and how many validate it.

    A reprint learns from its estimator's codes.
    """
    own = spec.attacks[attack.estimator] if isinstance(attack, Reprint) else attack
    validates = own.needs("validation") or attack.needs("validation")
    validation = own.validation_codes if validates else 0
    return own.training_codes or max(spec.splits.attacker - validation, 1), validation


def check_memory(
    what: str,
    scans: Iterable[tuple[int, Device[Printer], Scanner]],
    spec: ExperimentSpec,
    limit_gb: float,
    advice: str,
) -> None:
    """`scans` lists (codes, printer, scanner) for everything that one job holds."""
    gigabytes = sum(
        codes
        * (spec.templates.symbols * px_per_symbol(spec, printer, scanner)) ** 2
        * (scanner.spec.bit_depth if scanner.spec else 8)
        / 8e9
        for codes, printer, scanner in scans
    )
    if gigabytes > limit_gb and not spec.data:
        raise CdplabError(
            f"{what} would hold {gigabytes:.1f} GB of scans, and at most {limit_gb} GB are "
            f"allowed. {advice}"
        )


def _check_sizes(spec: ExperimentSpec, equipment: Equipment) -> None:
    symbols, dots_per_symbol = spec.templates.symbols, spec.templates.dots_per_symbol
    if spec.areas and max(spec.areas) > symbols:
        raise CdplabError(f"areas: sides must be at most the code's {symbols} symbols.")
    if dots_per_symbol > 1 and isinstance(equipment.printers[0].spec, MemorylessSpec):
        raise CdplabError(
            "templates.dots_per_symbol: a memoryless channel has no dots. Allowed: 1."
        )
    if spec.splits.test <= spec.codes_per_run:
        raise CdplabError(
            f"codes_per_run: {spec.codes_per_run} puts all test codes in one print run, from which "
            f"no interval follows. Allowed: below {spec.splits.test}."
        )
    for printer in equipment.printers:
        others = [*equipment.attack_scanners.values(), *equipment.factory_scanners.values()]
        for scanner in equipment.scanners + others:
            if (side := symbols * px_per_symbol(spec, printer, scanner)) > MAX_SCAN_PX:
                raise CdplabError(
                    f"templates: {scanner.name} would scan a code from {printer.name} at {side} px "
                    f"a side, and at most {MAX_SCAN_PX} are allowed."
                )
        demands = equipment.demands(spec, printer)
        if isinstance(printer.spec, PrinterSpec):
            demands.check_devices(symbols * dots_per_symbol, printer.spec.resolution_dpi)
        px = partial(px_per_symbol, spec, printer)
        attack_px = {name: px(scanner) for name, scanner in equipment.attack_scanners.items()}
        demands.check_methods(symbols, attack_px, max(map(px, equipment.scanners)))


def _check_swapped(spec: ExperimentSpec, equipment: Equipment) -> None:
    attacks = swapped_attacks(spec)
    possible = attacks and any(each.can_swap_roles for each in spec.authenticators.values())
    if spec.swapped == "always" and not possible:
        raise CdplabError(
            "swapped: it needs an attack that estimates the template from one print, and an "
            "authenticator that compares with the template."
        )
    if attacks and SWAPPED in equipment.names:
        raise CdplabError(f"devices: the tables use the name '{SWAPPED}' already. Choose another.")


def _check_attacks(spec: ExperimentSpec, equipment: Equipment) -> None:
    for name, attack in spec.attacks.items():
        if name in RESERVED_NAMES:
            raise CdplabError(f"attacks.{name}: the tables use this name already. Choose another.")
        if isinstance(attack, Reprint) and isinstance(equipment.printers[0].spec, MemorylessSpec):
            raise CdplabError(f"attacks.{name}: a memoryless channel has no printer to tune.")
        owned = {printer.name for printer in equipment.training_printers.get(name, [])}
        for printer in equipment.printers:
            if owned == {printer.name}:
                raise CdplabError(
                    f"attacks.{name}.training_printers: list one that isn't {printer.name}, which "
                    "is the defender's."
                )
        if attack.learns():
            needed = sum(attack_codes(spec, attack))
            if needed > spec.splits.attacker:
                raise CdplabError(
                    f"attacks.{name}: needs {needed} codes to train and validate, but "
                    f"splits.attacker is {spec.splits.attacker}."
                )


def _check_authenticators(spec: ExperimentSpec, equipment: Equipment) -> None:
    fewest, attacks = fewest_for_threshold(spec.miss_rate), equipment.reprinters
    for name, authenticator in spec.authenticators.items():
        if authenticator.fixed_threshold is None and spec.splits.validation < fewest:
            raise CdplabError(
                f"splits.validation: a threshold for a miss_rate of {spec.miss_rate:g} needs at "
                f"least {fewest} codes, not {spec.splits.validation}."
            )
        if authenticator.needs("enrolled") and isinstance(
            equipment.printers[0].spec, MemorylessSpec
        ):
            raise CdplabError(f"authenticators.{name}: a memoryless print can't be scanned twice.")
        if not authenticator.needs("fakes"):
            continue
        place = f"authenticators.{name}"
        for attack in authenticator.attacks or []:
            if attack not in attacks:
                raise CdplabError(f"{place}.attacks: {unknown('attack', attack, attacks)}")
            if threat_of(spec, attack) == "adaptive":
                raise CdplabError(
                    f"{place}.attacks: {attack} adapts to a finished detector, so none can have "
                    "learnt from it."
                )
        sizes = {
            tuple(px_per_symbol(spec, printer, scanner) for scanner in equipment.scanners)
            for printer in equipment.printers
        }
        if authenticator.setup == "all_printers" and len(sizes) > 1:
            raise CdplabError(f"{place}.setup: all_printers needs printers of one resolution.")
