"""Which of an experiment's methods play the parts in a paper's tables, whatever their names."""

from collections.abc import Mapping
from typing import Any

from cdplab.config.attacks import Attack
from cdplab.workflow.consistency import attack_codes, px_per_symbol
from cdplab.workflow.equipment import Scanner
from cdplab.workflow.planning.detectors import Planner
from cdplab.workflow.sweeps import Label

# For each setting that defines a part, the values that it may have. A recipe may be scaled down.
Part = dict[str, list[Any]]

IMAGES_PER_CODE = {"grid_13_fold": 13}


def _sae(codes: list[int], augmented: bool) -> Part:
    patches = ["grid_13_fold"] if augmented else ["grid", "random"]
    return {"method": ["sae"], "training_codes": codes, "patches": patches, "augment": [False]}


def _lda(features: str) -> Part:
    return {"method": ["lda"], "classifier": ["lda"], "features": [features], "training_codes": [5]}


_SIXTY = [58, 59, 60]  # less those that validate

# By the names that a paper's CSV gives them.
ATTACKS: dict[str, dict[str, Part]] = {
    "yadav2019": {
        "threshold_127": {"method": ["threshold"], "level": [127], "enhance": ["none"]},
        "otsu": {"method": ["otsu"], "enhance": ["none"]},
        **{f"lda_f{number}": _lda(f"f{number}") for number in range(1, 6)},
        "sae_1_aug": _sae([1], augmented=True),
        "sae_5": _sae([5], augmented=False),
        "sae_5_aug": _sae([5], augmented=True),
        "sae_60": _sae(_SIXTY, augmented=False),
        "sae": _sae(_SIXTY, augmented=True),
    },
    "pulfer2022": {},
}
AUTHENTICATORS: dict[str, dict[str, Part]] = {
    "yadav2019": {
        "ber_127": {"method": ["ber"], "level": [127]},
        "ber_otsu": {"method": ["ber"], "level": [None]},
    },
    "pulfer2022": {
        "correlation": {"method": ["correlation"]},
        "resnet18": {"method": ["resnet18"], "setup": ["each_fake_printer"]},
        "resnet18_setup2": {"method": ["resnet18"], "setup": ["all_fake_printers"]},
        "resnet18_setup3": {"method": ["resnet18"], "setup": ["all_printers"]},
    },
}


def paper_of(planned: list[tuple[dict[str, Label], Planner]]) -> dict[str, Any] | None:
    """The fields of `evaluation.published.Paper`, if the experiment names one."""
    if not (name := planned[0][1].originals.spec.paper):
        return None
    return {"name": name, "casts": [_cast(name, *each) for each in planned]}


def _cast(paper: str, labels: dict[str, Label], planner: Planner) -> dict[str, Any]:
    spec, equipment = planner.originals.spec, planner.originals.equipment
    estimators: dict[str, dict[str, Any]] = {
        name: each.model_dump() | {"training_codes": attack_codes(spec, each)[0]}
        for name, each in spec.attacks.items()
        if isinstance(each, Attack)
        and each.prints == 1
        and not getattr(each, "training_printers", None)
    }
    attacks = _players(ATTACKS[paper], estimators)
    defences = {name: each.model_dump() for name, each in spec.authenticators.items()}

    def resolutions(scanner: Scanner) -> list[int]:
        return [px_per_symbol(spec, printer, scanner) for printer in equipment.printers]

    return {
        "labels": labels,
        "attacks": attacks,
        "authenticators": _players(AUTHENTICATORS[paper], defences),
        "images_per_code": {
            part: IMAGES_PER_CODE.get(estimators[name].get("patches", ""), 1)
            for part, name in attacks.items()
        },
        "scanner": equipment.scanners[0].name,
        "simulated_attacks": list(spec.attacks),
        "survey": planner.originals.survey,
        "verifier_px": resolutions(equipment.scanners[0]),
        "attacker_px": {p: resolutions(equipment.attack_scanners[n]) for p, n in attacks.items()},
    }


def _players(parts: dict[str, Part], methods: Mapping[str, dict[str, Any]]) -> dict[str, str]:
    """The method for each part that has one: of several, its namesake or else the first."""
    players = {}
    for part, wanted in parts.items():
        able = [
            name
            for name, settings in methods.items()
            if all(settings.get(key) in values for key, values in wanted.items())
        ]
        if able:
            players[part] = part if part in able else able[0]
    return players
