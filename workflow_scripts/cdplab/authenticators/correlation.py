"""Pearson correlation with the template."""

import numpy as np

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import CorrelationSpec
from cdplab.images import Pairs, cell_means
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def score(spec: CorrelationSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    """A blank probe, or a template of one colour, correlates with nothing and scores 0."""
    scores = []
    for template, pixels in zip(probes.templates, probes.scans.pixels, strict=True):
        # The template is constant over a symbol, so the covariance needs only symbol means.
        white = template.mean() - template
        covariance = np.mean(white * cell_means(pixels, probes.scans.px_per_symbol))
        spread = white.std() * pixels.std()
        scores.append(covariance / spread if spread else 0.0)
    return Scored(np.array(scores))
