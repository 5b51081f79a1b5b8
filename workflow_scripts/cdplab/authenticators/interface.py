"""The functions that an authenticator's module provides."""

import importlib
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from cdplab.config.authenticators import Authenticator
from cdplab.images import Floats, Pairs, Tuples
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

if TYPE_CHECKING:
    from cdplab.learning.tensors import Scorer


class Scored(NamedTuple):
    scores: Floats
    """One for each probe. Higher means more likely genuine."""
    features: Floats | None = None
    """(probes, features) that a network decided from, for the PCA figure."""


class AuthenticatorModule(Protocol):
    def fit(self, spec: Any, training: Tuples, validation: Tuples, runtime: Runtime) -> Model:
        """Learns from the defender's codes. Only a `LearningAuthenticator` has this."""

    def score(self, spec: Any, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
        """Scores each probe against its template, whatever else is in the set."""

    def scorer(self, spec: Any, model: Model, runtime: Runtime) -> "Scorer":
        """The score as a function of tensors, if the spec is `differentiable`."""

    def suspect_map(self, spec: Any, model: Model, probes: Pairs, runtime: Runtime) -> Floats:
        """The probability that each symbol is wrong, if the spec `draws_map`."""


def authenticator_module(spec: Authenticator) -> AuthenticatorModule:
    return importlib.import_module(spec.module)
