"""The functions that an attack's module provides."""

import importlib
from typing import Any, Protocol

from cdplab.attacks.workshop import Workshop
from cdplab.config.attacks import Forgery, Reprint
from cdplab.images import Pairs, Patterns, Scans
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


class AttackModule(Protocol):
    def fit(self, spec: Any, training: Pairs, validation: Pairs, runtime: Runtime) -> Model:
        """Learns from the attacker's own pairs. Only a `LearningAttack` has this."""

    def estimate(self, spec: Any, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
        """The patterns to reprint, with one cell for each symbol or for each printer dot."""


class ReprintModule(Protocol):
    def fit(
        self, spec: Any, training: Pairs, validation: Pairs, workshop: Workshop, runtime: Runtime
    ) -> Model:
        """Learns how to reprint: a network for `estimate`, or else settings for the printer."""


def attack_module(spec: Forgery) -> AttackModule:
    return importlib.import_module(spec.module)


def reprint_module(spec: Reprint) -> ReprintModule:
    return importlib.import_module(spec.module)
