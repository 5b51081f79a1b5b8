"""The jobs that answer the design question, and the experiments that stand for a design.

There is one job for each printer and verifier. Which models it needs depends on the sweep's
scores, so it plans those itself. What can be refused before the sweep is refused here.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cdplab.config.devices import PrinterSpec
from cdplab.config.preset_files import PRESET_FOLDER, is_preset_path
from cdplab.config.spec import validate
from cdplab.errors import CdplabError
from cdplab.evaluation.threats import ORIGINAL
from cdplab.workflow.code_digest import PACKAGE_FOLDER, code_of, digest_of_users_file
from cdplab.workflow.equipment import Device
from cdplab.workflow.experiment import ExperimentSpec, Label, estimator_of, targets_of, threat_of
from cdplab.workflow.jobs import Job, module_of
from cdplab.workflow.overrides import merge
from cdplab.workflow.planning.detectors import Detector, Planner
from cdplab.workflow.planning.originals import Originals

# Swept settings that the defender chooses. A design has to hold under every value of any other.
CHOICES = ("templates", "areas", "authenticators")
# These tell one question from another.
EQUIPMENT = ("printers", "scanners")
FEWEST_CODES, FEWEST_RUNS = 50, 10
MOST_CODES_IN_A_SPLIT = 1_000_000
# None of these bears on an answer, so changing one doesn't confirm it again.
_IDLE = {"description", "device", "jobs_per_card", "paper", "theory", "sweep", "replicates"}


def check_design(spec: ExperimentSpec) -> None:
    """That the point `spec` of a sweep can answer its question."""
    if spec.design is None:
        return
    if spec.data:
        raise CdplabError(
            "design: a design is confirmed on thousands of fresh codes, which real data can't "
            "supply. Fit presets to the scans with `cdplab calibrate`, and name those instead."
        )
    if spec.swapped == "always" or spec.tiles > 1:
        raise CdplabError(
            "design: a design is confirmed on whole, printed fakes, so leave out swapped and tiles."
        )
    present = dict.fromkeys(threat_of(spec, name) for name in spec.attacks)
    for threat in spec.design.threats or []:
        if threat not in present:
            raise CdplabError(
                f"design.threats: no attack here is {threat}, so nothing would test that threat. "
                f"Add one under attacks. Those here are: {', '.join(present)}."
            )
    if not any(each.reads_template for each in spec.authenticators.values()):
        raise CdplabError("design: list an authenticator that isn't a mere control.")
    if spec.splits.test < (fewest := max(FEWEST_CODES, FEWEST_RUNS * spec.codes_per_run)):
        raise CdplabError(
            f"splits.test: choosing a design needs at least {FEWEST_CODES} codes from "
            f"{FEWEST_RUNS} print runs. Allowed: at least {fewest}."
        )
    for symbols in spec.areas or []:
        resized(spec, min(symbols, spec.templates.symbols))


def questions(spec: ExperimentSpec, planned: list[tuple[dict[str, Label], Planner]]) -> list[Job]:
    if spec.design is None:
        return []
    points: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for labels, planner in planned:
        for question, point in _points(labels, planner):
            points.setdefault(question, []).append(point)
    specs = [planner.spec for _, planner in planned]
    methods = [m for each in specs for m in (*each.attacks.values(), *each.authenticators.values())]
    modules, files = code_of(*methods)
    # It runs the jobs that train its models, and those that they need, so their code is its own.
    modules += tuple(map(module_of, ("print_originals", "train_attack", "train_authenticator")))
    sweep = spec.model_dump()["sweep"]
    conditions = {path: values for path, values in sweep.items() if _is_condition(path)}
    # A remedy may try a scanner that the experiment doesn't name.
    shipped = sorted(PRESET_FOLDER.glob("*.yaml"))
    presets = tuple(path.relative_to(PACKAGE_FOLDER).as_posix() for path in shipped)
    return [
        Job(
            "answer_design",
            f"{printer}.{scanner}",
            {"printer": printer, "scanner": scanner, "points": own, "conditions": conditions},
            modules,
            files
            | {path: digest_of_users_file(path, "design") for path in sorted(_preset_files(own))},
            presets,
        )
        for (printer, scanner), own in points.items()
    ]


def counted_attacks(spec: ExperimentSpec) -> list[str]:
    threats = spec.design and spec.design.threats
    return [name for name in spec.attacks if not threats or threat_of(spec, name) in threats]


def changed(spec: ExperimentSpec, **changes: Any) -> ExperimentSpec:
    return validate(ExperimentSpec, merge(spec.model_dump(), changes), "design")


def resized(spec: ExperimentSpec, symbols: int) -> ExperimentSpec:
    """Whole codes of this side. Everyone learns from at least as many symbols as before."""
    times = math.ceil((spec.templates.symbols / symbols) ** 2)

    def more(settings: Any, *counts: str) -> dict[str, int]:
        given = {name: count for name in counts if (count := settings.model_dump().get(name))}
        return {name: min(count * times, MOST_CODES_IN_A_SPLIT) for name, count in given.items()}

    attacks = {n: more(a, "training_codes", "validation_codes") for n, a in spec.attacks.items()}
    splits = more(spec.splits, "attacker", "train", "validation")
    return changed(spec, templates={"symbols": symbols}, areas=None, splits=splits, attacks=attacks)


def averaging(spec: ExperimentSpec, prints: int) -> ExperimentSpec:
    """Every attack sees this many prints of each code."""
    estimators = {estimator_of(spec, name)[0] for name in spec.attacks}
    return changed(spec, attacks={name: {"prints": prints} for name in estimators})


def _points(
    labels: dict[str, Label], planner: Planner
) -> Iterator[tuple[tuple[str, str], dict[str, Any]]]:
    """What one planner's test codes say to each question."""
    spec, equipment = planner.spec, planner.equipment
    candidates = _candidates(spec)
    defences = [d for d in planner.detectors() if d.authenticator in candidates]
    shared = {
        "choices": {k: v for k, v in labels.items() if k.partition(".")[0] in CHOICES},
        "conditions": {k: v for k, v in labels.items() if _is_condition(k)},
        "spec": spec.model_dump(mode="json", exclude=_IDLE),
    }
    for printer in equipment.printers:
        if not isinstance(printer.spec, PrinterSpec):
            raise CdplabError(
                "design: a memoryless channel has no size in millimetres. `theory` gives its "
                "exact error rates."
            )
        symbol_mm = printer.spec.dot_pitch_um * spec.templates.dots_per_symbol / 1000
        for scanner in equipment.scanners:
            assert scanner.spec is not None
            own = [d for d in defences if d.scanner == scanner and printer in d.printers]
            point = shared | {"symbol_mm": symbol_mm, "scanner_ppi": scanner.spec.resolution_ppi}
            scores = [(detector.authenticator, _scores(planner, detector)) for detector in own]
            yield (printer.name, scanner.name), point | {"scores": scores}
    _check_confirmation(planner)


def _candidates(spec: ExperimentSpec) -> set[str]:
    """Where adaptive attacks count, an authenticator that none adapts to can show nothing."""
    targets = {target for name, target in targets_of(spec).items() if name in counted_attacks(spec)}
    return targets or {name for name, each in spec.authenticators.items() if each.reads_template}


def _check_confirmation(planner: Planner) -> None:
    """Plans what a chosen design would need, so that a limit is met before the sweep, not after."""
    spec, equipment = planner.spec, planner.equipment
    assert spec.design is not None
    for drift in spec.design.drift.drifts().values():
        _check_drift(equipment.printers, drift.of_printer)
        _check_drift(equipment.scanners, drift.of_scanner)
    sizes = [resized(spec, symbols) for symbols in spec.areas or [spec.templates.symbols]]
    largest = max(sizes, key=lambda each: each.splits.train * each.templates.symbols**2)
    confirming = Planner(Originals(largest, equipment, 0, {}))
    try:
        for detector in confirming.detectors():
            confirming.model(detector)
        for attack in counted_attacks(spec):
            for source in confirming.fakes.sources(attack, equipment.printers):
                confirming.fakes.model(source, equipment.scanners[0])
    except CdplabError as error:
        side = largest.templates.symbols
        raise CdplabError(f"design: to confirm a code of {side} symbols, {error}") from None


def _check_drift(devices: list[Device[Any]], changes: Callable[[Any], dict[str, float]]) -> None:
    for device in devices:
        settings = device.spec.model_dump() | changes(device.spec)
        validate(type(device.spec), settings, f"design.drift is too large for {device.name}")


def _scores(planner: Planner, detector: Detector) -> dict[str, list[Job]]:
    kinds = [ORIGINAL, *counted_attacks(planner.spec)]
    return {kind: planner.scores(detector, kind, "test") for kind in kinds}


def _is_condition(path: str) -> bool:
    return path.partition(".")[0] not in (*CHOICES, *EQUIPMENT, "assumption", "replicate")


def _preset_files(settings: Any) -> set[str]:
    """The job loads its devices again, so it has to know if a file has changed meanwhile."""
    if isinstance(settings, dict | list):
        values = settings.values() if isinstance(settings, dict) else settings
        return set().union(*map(_preset_files, values))
    is_preset = isinstance(settings, str) and is_preset_path(settings)
    return {settings} if is_preset and Path(settings).is_file() else set()
