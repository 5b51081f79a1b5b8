"""What each attack of an experiment is granted."""

from cdplab.attacks.base import Attack, Reprint
from cdplab.workflow.experiment import ExperimentSpec

# What an attacker pays for. Attacks that differ in nothing else follow one recipe.
_MEANS = {"prints", "scanner", "training_codes", "training_printers", "fake_printers"}


def estimator_of(spec: ExperimentSpec, name: str) -> tuple[str, Attack]:
    """The attack itself, or the one that it builds on."""
    attack = spec.attacks[name]
    return estimator_of(spec, attack.estimator) if isinstance(attack, Reprint) else (name, attack)


def threat_of(spec: ExperimentSpec, name: str) -> str:
    """Real fakes are taken to come from a single print."""
    if name not in spec.attacks:
        return "single_print"
    if isinstance(attack := spec.attacks[name], Reprint) and attack.is_adaptive():
        return "adaptive"
    return "multi_print" if estimator_of(spec, name)[1].prints > 1 else "single_print"


def targets_of(spec: ExperimentSpec) -> dict[str, str]:
    """For each adaptive attack, the authenticator that it adapts to."""
    reprints = {name: each for name, each in spec.attacks.items() if isinstance(each, Reprint)}
    return {name: each.target for name, each in reprints.items() if each.is_adaptive()}


def swapped_attacks(spec: ExperimentSpec) -> list[str]:
    """Those whose estimates are also presented with the originals."""
    wanted = spec.swapped == "always" or (spec.swapped == "auto" and spec.data is not None)
    attacks = spec.attacks.items() if wanted else ()
    return [name for name, each in attacks if each.can_swap_roles]


def recipe_of(spec: ExperimentSpec, name: str) -> str:
    """The first attack that differs from this one in its means alone."""
    recipe = spec.attacks[name].model_dump(exclude=_MEANS)
    return next(n for n, each in spec.attacks.items() if each.model_dump(exclude=_MEANS) == recipe)
