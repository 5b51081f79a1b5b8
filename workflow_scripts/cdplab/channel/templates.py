"""Drawing random templates."""

from collections.abc import Sequence

import numpy as np

from cdplab.config.templates import TemplateSpec
from cdplab.images import Patterns
from cdplab.seeds import Seed


def draw_templates(spec: TemplateSpec, seeds: Sequence[Seed]) -> Patterns:
    """One template for each seed: (codes, symbols, symbols), True for ink.

    The number of inked symbols is binomial, cut to the allowed range, and their places are
    uniform. That equals redrawing until a code fits, but takes no longer when few would.
    """
    total, counts = spec.symbols**2, np.array(spec.inked_symbols)
    odds = spec.ink_density / (1 - spec.ink_density)
    log_weights = np.cumsum(np.log([1, *(odds * (total - counts[:-1]) / counts[1:])]))
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()

    templates = np.empty((len(seeds), total), dtype=bool)
    for template, seed in zip(templates, seeds, strict=True):
        generator = seed.generator()
        template[:] = generator.permutation(total) < generator.choice(counts, p=weights)
    return templates.reshape(-1, spec.symbols, spec.symbols)
