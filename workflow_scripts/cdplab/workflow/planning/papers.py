"""For each point of an experiment that repeats a paper, who plays the paper's parts."""

from typing import Any

from cdplab.attacks.base import Reprint
from cdplab.studies.papers.parts import cast_attacks, cast_authenticators, images_per_code
from cdplab.workflow.consistency import attack_codes, px_per_symbol
from cdplab.workflow.equipment import Scanner
from cdplab.workflow.planning.detectors import Planner
from cdplab.workflow.sweeps import Label


def paper_of(planned: list[tuple[dict[str, Label], Planner]]) -> dict[str, Any] | None:
    """The fields of `write_tables.PlannedReproduction`, if the experiment names one."""
    if not (name := planned[0][1].originals.spec.paper):
        return None
    return {
        "name": name,
        "casts": [_cast(name, *each) for each in planned],
        "surveys": [planner.originals.survey for _, planner in planned],
    }


def _cast(paper: str, labels: dict[str, Label], planner: Planner) -> dict[str, Any]:
    spec, equipment = planner.originals.spec, planner.originals.equipment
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
