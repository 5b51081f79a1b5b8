"""The jobs that answer the design question: one for each printer and verifier."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from cdplab.authenticators.base import Authenticator
from cdplab.config.devices import PrinterSpec
from cdplab.config.preset_files import PRESET_FOLDER, is_preset_path
from cdplab.errors import CdplabError
from cdplab.evaluation.threats import ORIGINAL
from cdplab.workflow.code_digest import PACKAGE_FOLDER, code_of, digest_of_users_file
from cdplab.workflow.experiment import ExperimentSpec, Label, targets_of, threat_of
from cdplab.workflow.jobs import Job
from cdplab.workflow.planning.detectors import Detector, Planner
from cdplab.workflow.planning.fresh import Change, FreshOriginals, counted_attacks, resized

# Swept settings that the defender chooses. A design has to hold under every value of any other.
CHOICES = ("templates", "areas", "authenticators")
# These tell one question from another.
EQUIPMENT = ("printers", "scanners")
FEWEST_CODES, FEWEST_RUNS = 50, 10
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
    specs = [planner.originals.spec for _, planner in planned]
    methods = [m for each in specs for m in (*each.attacks.values(), *each.authenticators.values())]
    modules, files = code_of(*methods, Authenticator.named({"method": "enrolled_print"}))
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


def _points(
    labels: dict[str, Label], planner: Planner
) -> Iterator[tuple[tuple[str, str], dict[str, Any]]]:
    """What one planner's test codes say to each question."""
    spec, equipment = planner.originals.spec, planner.originals.equipment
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
            judges = [d for d in defences if d.scanner == scanner and printer in d.printers]
            trials = [_trial(planner, detector) for detector in judges]
            yield (printer.name, scanner.name), shared | {"symbol_mm": symbol_mm, "trials": trials}
    _check_confirmation(planner)


def _candidates(spec: ExperimentSpec) -> set[str]:
    """Where adaptive attacks count, an authenticator that none adapts to can show nothing."""
    targets = {target for name, target in targets_of(spec).items() if name in counted_attacks(spec)}
    return targets or {name for name, each in spec.authenticators.items() if each.reads_template}


def _check_confirmation(planner: Planner) -> None:
    """Plans what a chosen design would need, so that a limit is met before the sweep, not after."""
    spec, equipment = planner.originals.spec, planner.originals.equipment
    assert spec.design is not None
    for sign in (-1, 1):
        change = Change(**{name: 1 + sign * share for name, share in spec.design.drift})
        for printer, scanner in product(equipment.printers, equipment.scanners):
            change.of_printer(printer)
            change.of_scanner(scanner)
    sizes = [resized(spec, symbols) for symbols in spec.areas or [spec.templates.symbols]]
    largest = max(sizes, key=lambda each: each.splits.train * each.templates.symbols**2)
    trial = Planner(FreshOriginals(largest, equipment, 0, {}))
    try:
        for detector in trial.detectors():
            trial.model(detector)
        for attack in counted_attacks(spec):
            for source in trial.fakes.sources(attack, equipment.printers):
                trial.fakes.model(source, equipment.scanners[0])
    except CdplabError as error:
        side = largest.templates.symbols
        raise CdplabError(f"design: to confirm a code of {side} symbols, {error}") from None


def _trial(planner: Planner, detector: Detector) -> dict[str, Any]:
    kinds = [ORIGINAL, *counted_attacks(planner.originals.spec)]
    scores = {kind: planner.scores(detector, kind, "test") for kind in kinds}
    return {"authenticator": detector.authenticator, "scores": scores}


def _is_condition(path: str) -> bool:
    return path.partition(".")[0] not in (*CHOICES, *EQUIPMENT, "assumption", "replicate")


def _preset_files(settings: Any) -> set[str]:
    """The job loads its devices again, so it has to know if a file has changed meanwhile."""
    if isinstance(settings, dict | list):
        values = settings.values() if isinstance(settings, dict) else settings
        return set().union(*map(_preset_files, values))
    is_preset = isinstance(settings, str) and is_preset_path(settings)
    return {settings} if is_preset and Path(settings).is_file() else set()
