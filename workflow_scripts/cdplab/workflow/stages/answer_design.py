"""Puts the design question for one printer and one verifier to `cdplab.studies.design`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from cdplab.authenticators import EnrolledPrint
from cdplab.evaluation.intervals import ScoreSample
from cdplab.evaluation.trials import Labels, by_source
from cdplab.method_names import name_of
from cdplab.storage.tables import read_scores
from cdplab.studies.design.answers import Design, SweptDesign, answer
from cdplab.studies.design.fresh_codes import ProbeKind, Scenario
from cdplab.workflow.equipment import load_equipment
from cdplab.workflow.experiment import ExperimentSpec, estimator_of, targets_of, threat_of
from cdplab.workflow.jobs import FRESH_FOLDER
from cdplab.workflow.planning.design import averaging, changed, counted_attacks, resized
from cdplab.workflow.stages import Context
from cdplab.workflow.stages.scenarios import FreshFolder, plan_scenarios

# A remedy tries it, so its code has to be among this module's imports.
ENROLLED = name_of(EnrolledPrint)
COUNTS = (
    "training_codes",
    "validation_codes",
    "splits.attacker",
    "splits.train",
    "splits.validation",
)


@dataclass(frozen=True)
class ScoredPoint:
    """One point of the sweep, under one assumption and in one replicate."""

    choices: Labels
    conditions: Labels
    spec: ExperimentSpec
    symbol_mm: float
    scanner_ppi: float
    scores: list[tuple[str, dict[str, list[Path]]]]
    """Each model of an authenticator, with its scores of originals and of each counted attack."""

    def designs(self, printer: str) -> Iterator[SweptDesign]:
        """One for each of those models, and each area that it scored."""
        spec = self.spec
        prints = max(estimator_of(spec, attack)[1].prints for attack in counted_attacks(spec))
        for name, files in self.scores:
            by_area: dict[int, dict[ProbeKind, ScoreSample]] = {}
            for attack, paths in files.items():
                found = by_source(read_scores(paths))
                for group in sorted(each for each in found if each.printer == printer):
                    kind = ProbeKind(attack, group.fake_printer)
                    by_area.setdefault(group.symbols, {})[kind] = found[group]
            for symbols, samples in sorted(by_area.items()):
                yield SweptDesign(
                    Design(self.choices, name, symbols),
                    samples,
                    spec.templates,
                    self.symbol_mm,
                    self.scanner_ppi,
                    prints,
                    spec.authenticators[name].needs("enrolled"),
                )


def answer_design(
    job: Context, printer: str, scanner: str, points: list[ScoredPoint], conditions: dict[str, Any]
) -> None:
    """`conditions` is the part of the sweep that the defender doesn't choose."""
    folder = FreshFolder(job, job.results / FRESH_FOLDER / f"{printer}.{scanner}")

    def scenarios(design: Design) -> Iterator[Scenario]:
        verifier = design.better_scanner or scanner
        name = ENROLLED if design.enrolled_print else design.authenticator
        planned = [
            each
            for labels, spec in _experiments(design, points)
            for each in plan_scenarios(labels, spec, printer, verifier, name)
        ]
        return (each.fitted(folder) for each in planned)

    target = points[0].spec.design
    assert target is not None
    threats = {threat_of(p.spec, name): 0 for p in points for name in counted_attacks(p.spec)}
    sweep = (swept for point in points for swept in point.designs(printer))
    found = answer(printer, scanner, target, list(threats), sweep, scenarios)
    if design := found.design:
        confirmed = [spec for _, spec in _experiments(design, points)]
        found.experiment = recommended(confirmed, scanner, design.authenticator, conditions)
    folder.tidy()
    # The job file has the arguments, which repeat the settings for every point.
    brief = {key: value for key, value in job.provenance.items() if key != "arguments"}
    replace(job, provenance=brief).record(answer=asdict(found))


def _experiments(design: Design, points: list[ScoredPoint]) -> list[tuple[Labels, ExperimentSpec]]:
    """The experiment that stands for a design, under each condition that it was a candidate in."""
    own = {
        repr(point.conditions): point
        for point in points
        if point.choices == design.choices and design.authenticator in dict(point.scores)
    }
    return [(point.conditions, _experiment(design, point.spec)) for point in own.values()]


def _experiment(design: Design, swept: ExperimentSpec) -> ExperimentSpec:
    spec = resized(swept, design.symbols)
    if design.unique_code:
        # The attacks that counted still do, though they are now single-print ones.
        threats = spec.design and spec.design.threats and [*spec.design.threats, "single_print"]
        spec = changed(averaging(spec, 1), design={"threats": threats})
    if design.enrolled_print:
        spec = changed(spec, authenticators={ENROLLED: {"method": ENROLLED}})
    return changed(spec, scanners=[design.better_scanner]) if design.better_scanner else spec


def recommended(
    experiments: list[ExperimentSpec], scanner: str, authenticator: str, conditions: dict[str, Any]
) -> dict[str, Any]:
    """Settings whose one candidate is the design of `experiments`, under the same conditions."""
    spec, verifiers = experiments[0], load_equipment(experiments[0]).scanners
    references = zip(spec.scanners, verifiers, strict=True)
    spec = changed(spec, scanners=[ref for ref, each in references if each.name == scanner])
    # An adaptive attack needs its target, which is then a candidate too.
    needed = {authenticator, *targets_of(spec).values()}
    kept = {name: each for name, each in spec.authenticators.items() if name in needed}
    spec = spec.model_copy(update={"authenticators": kept})

    used = load_equipment(spec).names
    settings = spec.model_dump(mode="json", exclude_defaults=True)
    for table in ("attacks", "authenticators"):
        settings[table] = {
            name: each.model_dump(mode="json", exclude_defaults=True)
            for name, each in getattr(spec, table).items()
        }
    # A swept condition may name any device, so only the other verifiers' entries are dropped.
    others = {each.name for each in verifiers} - set(used)
    swept = repr(conditions)
    devices = settings.pop("devices", {})
    devices = {n: d for n, d in devices.items() if n in used or (n in swept and n not in others)}
    dropped = ("seed", *(f"devices.{name}" for name in others))
    sweep = {p: v for p, v in conditions.items() if ".".join(p.split(".")[:2]) not in dropped}
    # A smaller code learns from more codes, so swept counts are those that it was confirmed with.
    confirmed = [each.model_dump() for each in experiments]
    for path in filter(lambda path: path.endswith(COUNTS), list(sweep)):
        sweep[path] = list(dict.fromkeys(reduce(getitem, path.split("."), c) for c in confirmed))
    extras = {"design": settings.get("design", {}), "devices": devices, "sweep": sweep}
    return settings | {key: value for key, value in extras.items() if value or key == "design"}
