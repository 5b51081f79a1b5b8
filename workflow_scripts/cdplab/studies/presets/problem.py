"""What a fit is given: figures to match, settings to move, and a way to simulate the figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

# Values by the name of an `Unknown`, and by the name of a `Target`.
Values = Mapping[str, float]
Figures = dict[str, float]


@dataclass(frozen=True)
class Target:
    """A figure from real prints. A miss of one `tolerance` costs as much as one prior width."""

    name: str
    value: float
    tolerance: float


@dataclass(frozen=True)
class Unknown:
    """A positive setting, named "preset.setting", with a lognormal prior of median `start`."""

    name: str
    start: float
    log_sd: float
    highest: float = 500


@dataclass(frozen=True)
class Problem:
    """`measure` is accurate. `sketch` is quick, and only its changes need to be right.

    Both reuse their random numbers, so a change in a figure comes from the settings alone.
    """

    targets: Sequence[Target]
    unknowns: Sequence[Unknown]
    measure: Callable[[Values], Figures]
    sketch: Callable[[Values], Figures]
    rounds: int


def settings_of(preset: str, values: Values) -> dict[str, float]:
    """The values that belong to one preset, by setting."""
    prefix = f"{preset}."
    return {name.removeprefix(prefix): v for name, v in values.items() if name.startswith(prefix)}
