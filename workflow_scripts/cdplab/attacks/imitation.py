"""Imitating the look of one original, its flaws included, with the dots of a finer printer."""

from torch import Tensor

from cdplab.attacks.reprinter import estimate, train_reprinter
from cdplab.attacks.workshop import Workshop
from cdplab.config.attacks import ImitationSpec
from cdplab.images import Pairs
from cdplab.learning.patches import Patch
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

__all__ = ["estimate", "fit"]


def fit(
    spec: ImitationSpec, training: Pairs, validation: Pairs, workshop: Workshop, runtime: Runtime
) -> Model:
    # A patch is reprinted on bare paper, so its rim lacks the ink that lay around the original's.
    rim = training.scans.px_per_symbol

    def unlikeness(batch: Patch, reprint: Tensor) -> Tensor:
        return (reprint - batch[0])[..., rim:-rim, rim:-rim].square().mean()

    scanner = workshop.own_scanner
    return train_reprinter(spec, training, validation, workshop, runtime, scanner, unlikeness)
