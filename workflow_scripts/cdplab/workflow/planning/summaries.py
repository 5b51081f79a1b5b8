"""The jobs that sum an experiment up: its tables, its figures and its report.

Planning pulls from here. Naming what a summary needs plans those jobs, and theirs in turn.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cdplab.attacks.base import Reprint
from cdplab.evaluation.threats import ORIGINAL, OTHER_TEMPLATE, SWAPPED, TRUE_TEMPLATE
from cdplab.studies.papers.parts import cast_attacks, cast_authenticators, images_per_code
from cdplab.workflow.code_digest import code_of
from cdplab.workflow.consistency import attack_codes, px_per_symbol
from cdplab.workflow.equipment import Scanner
from cdplab.workflow.experiment import ExperimentSpec, Label, recipe_of, swapped_attacks, threat_of
from cdplab.workflow.jobs import Job
from cdplab.workflow.planning.design import questions
from cdplab.workflow.planning.detectors import Detector, Planner
from cdplab.workflow.planning.fakes import Source
from cdplab.workflow.planning.originals import RealOriginals

Planned = list[tuple[dict[str, Label], Planner]]
"""A planner for each point, assumption and replicate, with the labels of its rows."""


def summary_jobs(name: str, spec: ExperimentSpec, planned: Planned) -> list[Job]:
    rows: dict[str, list[dict[str, Any]]] = {"estimations": [], "trials": []}
    for labels, planner in planned:
        rows["estimations"] += _estimations(planner, labels)
        rows["trials"] += [_trial(planner, each, labels) for each in planner.detectors()]
    paper = _paper(spec.paper, planned) if spec.paper else None
    paper_code = (f"cdplab.studies.papers.{spec.paper}",) if spec.paper else ()
    tables = Job("write_tables", "tables", rows | {"paper": paper}, paper_code)

    theory = {"spec": spec.theory, "seed": [spec.seed, ["theory"]]}
    worked_out = Job("work_out_theory", "theory", theory) if spec.theory else None
    answers = questions(spec, planned)
    design = Job("write_design", "design", {"answers": answers}) if answers else None

    _, first = planned[0]
    results = {"tables": tables, "theory": worked_out, "paper": paper, "answers": answers}
    results["roles"] = _roles([planner for _, planner in planned])
    shown = _illustrations(first)
    mapper_code, files = code_of(*[shown["mapper"]["spec"]] if shown["mapper"] else [])
    figures = Job("draw_figures", "figures", results | shown, paper_code + mapper_code, files)

    described = {
        "figures": figures,
        "design": design,
        "name": name,
        "settings": spec.model_dump(mode="json", exclude={"device", "jobs_per_card"}),
        "data": _data(first.originals) if isinstance(first.originals, RealOriginals) else None,
    }
    report = Job("write_report", "report", results | described, paper_code)
    return list(filter(None, [tables, worked_out, *answers, design, figures, report]))


def _estimations(planner: Planner, labels: dict[str, Label]) -> Iterator[dict[str, Any]]:
    """The rows of estimation.csv. A tuned reprint has none: its estimator's row stands for it."""
    originals, fakes = planner.originals, planner.fakes
    spec, equipment = planner.spec, planner.equipment
    if originals.replicate != originals.image_replicate:
        return
    for printer in equipment.printers:
        for name, attack in spec.attacks.items():
            if isinstance(attack, Reprint):
                continue
            source, verifier = Source(printer, name), equipment.scanners[0]
            model, learns = fakes.model(source, verifier), attack.learns()
            scanner = equipment.attack_scanners[name]
            columns = {
                "printer": printer.name,
                "attack": name,
                "recipe": recipe_of(spec, name),
                "attacker_scanner": scanner.name,
                "attacker_ppi": scanner.spec.resolution_ppi
                if scanner.spec and not spec.data
                else "",
                "prints_used": attack.prints,
                "training_printer": fakes.training_printer(name, printer).name if learns else "",
                "training_codes": model.arguments["training_codes"] if model else 0,
            }
            swapped = replace(source, swapped=True)
            yield {
                "labels": labels
                | {key: value for key, value in columns.items() if key not in labels},
                "model": model,
                "shards": _estimated(planner, source),
                "swapped": _estimated(planner, swapped) if name in swapped_attacks(spec) else [],
            }


def _estimated(planner: Planner, source: Source) -> list[tuple[Job, Job]]:
    """Each shard of the test templates, with its estimates."""
    originals, verifier = planner.originals, planner.equipment.scanners[0]
    return [
        (originals.templates(shard), estimates)
        for shard in originals.shards("test")
        if (estimates := planner.fakes.estimates(source, verifier, shard))
    ]


def _trial(planner: Planner, detector: Detector, labels: dict[str, Label]) -> dict[str, Any]:
    """One detector against every attack."""
    spec, equipment = planner.spec, planner.equipment
    method = spec.authenticators[detector.authenticator]
    fixed_threshold, threats = method.fixed_threshold, []
    if detector.meets_fakes:
        threats += [(name, threat_of(spec, name)) for name in equipment.reprinters]
        threats += [(TRUE_TEMPLATE, "control"), (OTHER_TEMPLATE, "control")] * spec.controls
    if detector.meets_swapped:
        threats += [(name, SWAPPED) for name in swapped_attacks(spec)]

    def fakes(attack: str, threat: str) -> dict[str, Any]:
        simulated = threat == "control" or (attack in spec.attacks and threat != SWAPPED)
        return {
            "attack": attack,
            "threat": threat,
            "scanner": ((simulated and equipment.stand_in_scanner) or detector.scanner).name,
            "seen_on": [s.reprinted_on for s in detector.fakes_seen if s.attack == attack],
            "scores": planner.scores(detector, attack, "test", threat == SWAPPED),
        }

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
        "fakes": [fakes(attack, threat) for attack, threat in threats],
        "swapped_tracks_below": method.swapped_tracks_below,
    }


def _illustrations(planner: Planner) -> dict[str, Any]:
    """What the figures show beyond the tables: scores, images, training curves and features."""
    originals, fakes = planner.originals, planner.fakes
    spec, equipment, shard = planner.spec, planner.equipment, originals.shards("test")[0]
    scanner, detectors = equipment.scanners[0], list(planner.detectors())
    sources = {
        (printer, attack): found
        for printer in equipment.printers
        for attack in equipment.reprinters
        if (found := fakes.sources(attack, [printer]))
    }
    firsts = [found[0] for found in sources.values() if found[0].attack in spec.attacks]
    models = {
        f"{source.attack} attack on {source.printer.name}": fakes.model(source, scanner)
        for source in firsts
    } | {each.title: planner.model(each) for each in detectors}
    samples: list[dict[str, Any]] = [
        {
            "printer": printer.name,
            "attack": attack,
            "template": originals.templates(shard),
            "original": fakes.probes(Source(printer), scanner, shard),
            "estimate": (fakes.estimates(found[0], scanner, shard) if found[0] in firsts else None),
            "fakes": {s.reprinter.name: fakes.probes(s, scanner, shard) for s in found},
        }
        for (printer, attack), found in sources.items()
    ]
    # A map of a real code would show a forger what to mend.
    mappers = [d for d in detectors if spec.authenticators[d.authenticator].has("suspect_map")]
    mapper = next((d for d in mappers if not spec.data), None)
    return {
        "trials": [_trial(planner, detector, {}) for detector in detectors],
        "samples": [s for s in samples if s["original"] and all(s["fakes"].values())],
        "secret": spec.data is not None,
        "mapper": mapper
        and {
            "name": mapper.authenticator,
            "spec": spec.authenticators[mapper.authenticator].as_computed(),
            "model": planner.model(mapper),
        },
        "models": {title: model for title, model in models.items() if model},
        "features": {each.title: _featured(planner, each) for each in detectors if each.fakes_seen},
    }


def _featured(planner: Planner, detector: Detector) -> dict[str, Job]:
    """The first scores of the originals, and of each attack of the kind that it learnt from."""
    spec, swapped = planner.spec, detector.fakes_seen[0].swapped
    attacks = swapped_attacks(spec) if swapped else planner.equipment.reprinters
    scores = {ORIGINAL: planner.scores(detector, ORIGINAL, "test")}
    scores |= {attack: planner.scores(detector, attack, "test", swapped) for attack in attacks}
    return {attack: jobs[0] for attack, jobs in scores.items() if jobs}


def _roles(planners: list[Planner]) -> dict[str, Any]:
    """What the report has to know of the methods, beyond their names."""
    specs = [planner.spec for planner in planners]
    methods = {name: each for spec in specs for name, each in spec.authenticators.items()}
    adaptive = {
        (name, attack.estimator, attack.target): None
        for spec in specs
        for name, attack in spec.attacks.items()
        if isinstance(attack, Reprint) and attack.is_adaptive()
    }
    fakes = {
        (attack, source.printer.name, source.reprinter.name): None
        for planner in planners
        for attack in planner.equipment.reprinters
        for source in planner.fakes.sources(attack, planner.equipment.printers)
    }
    return {
        "fakes": list(fakes),
        "ignoring_template": [name for name, each in methods.items() if not each.reads_template],
        "knowing_the_print": [name for name, each in methods.items() if each.needs("enrolled")],
        "adaptive": list(adaptive),
    }


def _data(originals: RealOriginals) -> dict[str, Any]:
    """What the report says of real scans."""
    jobs, data = originals.jobs.values(), originals.data
    return {
        "notes": data.notes,
        "left_out": {str(path): why for path, why in data.files.left_out.items()},
        "survey": originals.survey,
        "areas": originals.areas or [],
        "imports": [job for job in jobs if job.rule == "import_images"],
        "calibrations": {job.name: job for job in jobs if job.rule == "calibrate_devices"},
    }


def _paper(name: str, planned: Planned) -> dict[str, Any]:
    """Who plays a paper's parts at each point: the fields of `tables.PlannedReproduction`."""
    return {
        "name": name,
        "casts": [_cast(name, *each) for each in planned],
        "surveys": [planner.originals.survey for _, planner in planned],
    }


def _cast(paper: str, labels: dict[str, Label], planner: Planner) -> dict[str, Any]:
    spec, equipment = planner.spec, planner.equipment
    estimators: dict[str, dict[str, Any]] = {
        name: each.model_dump() | {"training_codes": attack_codes(spec, each)[0]}
        for name, each in spec.attacks.items()
        if not isinstance(each, Reprint)
    }
    attacks = cast_attacks(paper, estimators)
    defences = {name: each.model_dump() for name, each in spec.authenticators.items()}

    def resolutions(scanner: Scanner) -> list[int]:
        return [px_per_symbol(spec, printer, scanner) for printer in equipment.printers]

    return {
        "labels": labels,
        "attacks": attacks,
        "authenticators": cast_authenticators(paper, defences),
        "images_per_code": {p: images_per_code(estimators[n]) for p, n in attacks.items()},
        "scanner": equipment.scanners[0].name,
        "simulated_attacks": list(spec.attacks),
        "verifier_px": resolutions(equipment.scanners[0]),
        "attacker_px": {p: resolutions(equipment.attack_scanners[n]) for p, n in attacks.items()},
    }
