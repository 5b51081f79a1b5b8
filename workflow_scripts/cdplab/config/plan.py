"""Expanding an experiment into its plan of jobs."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cdplab.config.consistency import ORIGINAL, OTHER_TEMPLATE, TRUE_TEMPLATE, check_consistency
from cdplab.config.equipment import check_devices_are_used, load_equipment
from cdplab.config.experiment import ExperimentSpec
from cdplab.config.jobs import Job
from cdplab.config.planner import Detector, Planner, Source
from cdplab.config.sweeps import Label, expand_sweep, merge
from cdplab.config.validation import validate
from cdplab.config.yaml_files import read_settings
from cdplab.errors import CdplabError

DEFAULT_CONFIG = Path("config.yaml")


@dataclass(frozen=True)
class Plan:
    name: str
    spec: ExperimentSpec
    jobs: list[Job]

    @property
    def folder(self) -> Path:
        return Path("results", self.name)

    def of(self, *rules: str) -> list[Job]:
        return [job for job in self.jobs if job.rule in rules]


def load_plan(files: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None) -> Plan:
    """The plan of the experiment in one file, or config.yaml, with `overrides` laid over it."""
    if len(files) > 1:
        raise CdplabError("An experiment is one file. Change settings of it with --config.")
    if not files and not DEFAULT_CONFIG.exists():
        raise CdplabError(f"There is no {DEFAULT_CONFIG} here. `cdplab init` writes one.")
    path = Path(os.path.relpath(files[0])) if files else DEFAULT_CONFIG
    name = "default" if path == DEFAULT_CONFIG else path.stem
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise CdplabError(
            f"{path}: an experiment's file name becomes a folder, so it may hold only letters, "
            "digits, spaces, '_', '.' and '-'."
        )
    settings = merge(read_settings(path), _with_nulls(overrides or {}))
    try:
        return make_plan(name, validate(ExperimentSpec, settings))
    except CdplabError as error:
        raise CdplabError(f"{path}{' with --config' if overrides else ''}: {error}") from None


def make_plan(name: str, spec: ExperimentSpec) -> Plan:
    jobs: dict[str, Job] = {}
    planners: list[tuple[dict[str, Label], Planner]] = []
    for point in expand_sweep(spec):
        equipment = load_equipment(point.spec)
        check_consistency(point.spec, equipment)
        planners += [
            (
                point.labels | {"replicate": replicate},
                Planner(point.spec, equipment, replicate, jobs),
            )
            for replicate in range(spec.replicates)
        ]

    check_devices_are_used(
        (name for _, planner in planners for name in planner.spec.devices),
        dict.fromkeys(name for _, planner in planners for name in planner.equipment.names),
    )

    estimations: list[dict[str, Any]] = []
    trials = []
    for labels, planner in planners:
        estimations += _estimations(planner, labels)
        trials += [_trial(planner, detector, labels) for detector in planner.detectors()]
    tables = Job(
        "write_tables",
        "tables",
        {"estimations": estimations, "trials": trials, "paper": spec.paper},
        (f"cdplab.evaluation.{spec.paper}",) if spec.paper else (),
    )
    theory = None
    if spec.theory:
        seed = [spec.seed, ["theory"]]
        theory = Job("work_out_theory", "theory", {"spec": spec.theory, "seed": seed})

    _, first = planners[0]
    results = {"tables": tables, "theory": theory, "paper": spec.paper}
    paper_report = (f"cdplab.report.{spec.paper}",) if spec.paper else ()
    figures = Job("draw_figures", "figures", results | _illustrations(first), paper_report)
    ignoring_template = [n for n, each in spec.authenticators.items() if not each.reads_template]
    report = Job(
        "write_report",
        "report",
        results
        | {
            "figures": figures,
            "name": name,
            "settings": spec.model_dump(mode="json", exclude={"device"}),
            "ignoring_template": ignoring_template,
        },
        paper_report,
    )
    return Plan(name, spec, [*jobs.values(), *filter(None, [tables, theory, figures, report])])


def _with_nulls(value: Any) -> Any:
    """Snakemake hands over every value of `--config` as text, YAML's null included."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_nulls(each) for each in value]
    return None if value in ("null", "~", "") else value


def _estimations(planner: Planner, labels: dict[str, Label]) -> Iterator[dict[str, Any]]:
    if planner.replicate != planner.image_replicate:
        return
    shards = planner.shards("test")
    for printer in planner.equipment.printers:
        for attack, scanner in planner.equipment.attack_scanners.items():
            names = {"printer": printer.name, "attack": attack, "attacker_scanner": scanner.name}
            model = planner.attack_model(attack, printer)
            codes = model.arguments["training_codes"] if model else 0
            yield {
                "labels": labels | names | {"prints_used": 1, "training_codes": codes},
                "model": model,
                "templates": [planner.templates("test", shard) for shard in shards],
                "estimates": [planner.estimates(attack, printer, "test", s) for s in shards],
            }


def _trial(planner: Planner, detector: Detector, labels: dict[str, Label]) -> dict[str, Any]:
    """One detector against every attack."""
    spec = planner.spec
    fixed_threshold = spec.authenticators[detector.authenticator].fixed_threshold
    threats = dict.fromkeys(spec.attacks, "single_print")
    if spec.controls:
        threats |= dict.fromkeys([TRUE_TEMPLATE, OTHER_TEMPLATE], "control")
    names = {
        "authenticator": detector.authenticator,
        "trained_on": detector.trained_on,
        "scanner": detector.scanner.name,
    }
    return {
        "labels": labels | names,
        "miss_rate": spec.miss_rate,
        "fixed_threshold": fixed_threshold,
        "validation": (
            planner.scores(detector, ORIGINAL, "validation") if fixed_threshold is None else []
        ),
        "originals": planner.scores(detector, ORIGINAL, "test"),
        "fakes": [
            {
                "attack": attack,
                "threat": threat,
                "seen_on": [
                    source.fake_printer.name
                    for source in detector.fakes_seen
                    if source.attack == attack and source.fake_printer
                ],
                "scores": planner.scores(detector, attack, "test"),
            }
            for attack, threat in threats.items()
        ],
    }


def _illustrations(planner: Planner) -> dict[str, Any]:
    """What the figures show beyond the tables: sample images, training curves and features."""
    equipment, shard = planner.equipment, planner.shards("test")[0]
    attacks, scanner = planner.spec.attacks, equipment.scanners[0]
    learners = [detector for detector in planner.detectors() if detector.fakes_seen]

    def sample(source: Source) -> Job:
        return planner.scans(source, scanner, "verifier", "test", shard)

    models = {
        f"{attack} attack on {printer.name}": planner.attack_model(attack, printer)
        for attack in attacks
        for printer in equipment.printers
    } | {each.title: planner.detector_model(each) for each in learners}
    return {
        "samples": [
            {
                "printer": printer.name,
                "attack": attack,
                "template": planner.templates("test", shard),
                "original": sample(Source(printer)),
                "estimate": planner.estimates(attack, printer, "test", shard),
                "fakes": {
                    a.name: sample(Source(printer, attack, a)) for a in equipment.fake_printers
                },
            }
            for printer in equipment.printers
            for attack in attacks
        ],
        "models": {title: model for title, model in models.items() if model},
        "features": {
            each.title: {
                attack: planner.scores(each, attack, "test")[0] for attack in [ORIGINAL, *attacks]
            }
            for each in learners
        },
    }
