"""The functions that an authenticator's module provides."""

import importlib
from typing import Any, NamedTuple, Protocol

from cdplab.config.authenticators import Authenticator
from cdplab.images import Floats, Pairs, Tuples
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


class Scored(NamedTuple):
    scores: Floats
    """One for each probe. Higher means more likely genuine."""
    features: Floats | None = None
    """(probes, features) that a network decided from, for the PCA figure."""


class AuthenticatorModule(Protocol):
    def fit(self, spec: Any, training: Tuples, validation: Tuples, runtime: Runtime) -> Model:
        """Learns from the defender's codes. Only a `SupervisedAuthenticator` has this."""

    def score(self, spec: Any, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
        """Scores each probe against its template, whatever else is in the set."""


def authenticator_module(spec: Authenticator) -> AuthenticatorModule:
    return importlib.import_module(spec.module)
