"""Authenticators with what they have learnt, applied to captures."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cdplab.authenticators.interface import authenticator_module
from cdplab.config.authenticators import Authenticator
from cdplab.errors import CdplabError
from cdplab.images import Floats
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from cdplab.verification.captures import Capture, as_pairs

MISMATCH, CORRELATION = "mismatch", "correlation"

# Scoring draws nothing at random, and a threshold must mean the same on every machine.
_RUNTIME = Runtime(Seed(0), "cpu")
_BATCH_CODES = 32


@dataclass(frozen=True)
class Score:
    spec: Authenticator
    model: Model = field(default_factory=Model)

    def of(self, captures: Sequence[Capture]) -> Floats:
        score = authenticator_module(self.spec).score
        parts: list[Floats] = [np.empty(0)]
        for start in range(0, len(captures), _BATCH_CODES):
            pairs = as_pairs(captures[start : start + _BATCH_CODES])
            parts.append(score(self.spec, self.model, pairs, _RUNTIME).scores)
        return _numbers(np.concatenate(parts))

    def suspect_map(self, capture: Capture) -> Floats:
        module = authenticator_module(self.spec)
        return _numbers(module.suspect_map(self.spec, self.model, as_pairs([capture]), _RUNTIME)[0])


def _numbers(scores: Floats) -> Floats:
    if not np.isfinite(scores).all():
        raise CdplabError(
            "A score isn't a number, so the model is damaged or its training diverged. "
            "Enroll again, with another --seed if need be."
        )
    return scores
