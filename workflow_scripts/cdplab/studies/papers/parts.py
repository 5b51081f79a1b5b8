"""Which of an experiment's methods play the parts in a paper's tables, whatever their names.

Planning imports this, so it needs only the standard library.
"""

from collections.abc import Mapping
from typing import Any

Settings = Mapping[str, Any]
# For each setting that defines a part, the values that it may have. A recipe may be scaled down.
Part = dict[str, list[Any]]

_SIXTY = [58, 59, 60]  # less those that validate


def _sae(codes: list[int], augmented: bool) -> Part:
    patches = ["grid_13_fold"] if augmented else ["grid", "random"]
    return {"method": ["sae"], "training_codes": codes, "patches": patches, "augment": [False]}


def _lda(features: str) -> Part:
    return {"method": ["lda"], "classifier": ["lda"], "features": [features], "training_codes": [5]}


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


def cast_attacks(paper: str, attacks: Mapping[str, Settings]) -> dict[str, str]:
    """By part, from each estimator's settings. The papers' have one print, of a known printer."""
    plain = {
        name: settings
        for name, settings in attacks.items()
        if settings.get("prints") == 1 and not settings.get("training_printers")
    }
    return _players(ATTACKS[paper], plain)


def cast_authenticators(paper: str, authenticators: Mapping[str, Settings]) -> dict[str, str]:
    return _players(AUTHENTICATORS[paper], authenticators)


def images_per_code(attack: Settings) -> int:
    """Yadav et al. count each augmented copy of a code as a training image."""
    return 13 if attack.get("patches") == "grid_13_fold" else 1


def _players(parts: dict[str, Part], methods: Mapping[str, Settings]) -> dict[str, str]:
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
