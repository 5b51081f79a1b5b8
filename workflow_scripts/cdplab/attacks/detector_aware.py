"""Choosing the dots of a reprint so that a copy of the detector scores it highly.

The attacker's own codes stand for draws from its posterior: given what the estimator believes of
one, its template is such a draw. So training raises the score expected under the posterior, and a
victim's code is then reprinted from that belief alone.
"""

from torch import Tensor

from cdplab.attacks.reprinter import estimate, train_reprinter
from cdplab.attacks.workshop import Workshop
from cdplab.config.attacks import DetectorAwareSpec
from cdplab.images import Pairs
from cdplab.learning.patches import Patch
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

__all__ = ["estimate", "fit"]


def fit(
    spec: DetectorAwareSpec,
    training: Pairs,
    validation: Pairs,
    workshop: Workshop,
    runtime: Runtime,
) -> Model:
    detector, scanner = workshop.detector, workshop.verifier_scanner
    assert detector is not None
    assert scanner is not None

    def suspicion(batch: Patch, reprint: Tensor) -> Tensor:
        return -detector(batch[1], reprint).mean()

    return train_reprinter(spec, training, validation, workshop, runtime, scanner, suspicion)
