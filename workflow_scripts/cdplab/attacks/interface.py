"""The functions that an attack's module provides."""

import importlib
from typing import Any, Protocol

from cdplab.config.attacks import Attack
from cdplab.images import Pairs, Patterns, Scans
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


class AttackModule(Protocol):
    def fit(self, spec: Any, training: Pairs, validation: Pairs, runtime: Runtime) -> Model:
        """Learns from the attacker's own pairs. Only a `LearningAttack` has this."""

    def estimate(self, spec: Any, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
        """The patterns to reprint, with one cell for each symbol or for each printer dot."""


def attack_module(spec: Attack) -> AttackModule:
    return importlib.import_module(spec.module)
