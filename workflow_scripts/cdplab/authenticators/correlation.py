"""Pearson correlation with the template."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import CorrelationSpec
from cdplab.images import Pairs
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

if TYPE_CHECKING:
    from cdplab.learning.tensors import Scorer


def pearson(references: Any, probes: Any) -> Any:
    """Of each pair of images, in numpy or torch. Probes may be finer by a whole factor.

    An image of one colour correlates with nothing, and gives 0.
    """
    codes, rows, columns = references.shape
    k, image = probes.shape[-1] // columns, (1, 2)
    references, probes = (x - x.mean(axis=image, keepdims=True) for x in (references, probes))
    # The reference is constant over a cell, so the covariance needs only the cells' sums.
    cells = probes.reshape(codes, rows, k, -1).sum(axis=2).reshape(codes, rows, columns, k)
    covariance = (references * cells.sum(axis=3)).mean(axis=image) / k**2
    variances = (references**2).mean(axis=image) * (probes**2).mean(axis=image)
    return covariance / (variances + 1e-20) ** 0.5


def scorer(spec: CorrelationSpec, model: Model, runtime: Runtime) -> "Scorer":
    return lambda ink, pixels: pearson(-ink[:, 0], pixels[:, 0])


def score(spec: CorrelationSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    codes = zip(probes.templates[:, None], probes.scans.pixels[:, None], strict=True)
    return Scored(np.concatenate([pearson(-1.0 * ink, 1.0 * pixels) for ink, pixels in codes]))
