"""Drawing random templates."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from cdplab.config.spec import validate
from cdplab.config.templates import TemplateSpec
from cdplab.errors import CdplabError
from cdplab.images import Patterns
from cdplab.seeds import Seed, Seeds, for_each

MAX_SYMBOLS = 2**33  # 8 GB


def random_codes(
    count: int,
    symbols: int = 64,
    seed: Seeds = 0,
    *,
    ink_density: float = 0.5,
    density_tolerance: float | None = None,
) -> Patterns:
    """(count, symbols, symbols), True for ink. Anyone who knows the seed has the codes too.

    `density_tolerance` holds each code's share of ink that close to `ink_density`.
    """
    settings = {"symbols": symbols, "ink_density": ink_density}
    spec = validate(
        TemplateSpec, settings | {"density_tolerance": density_tolerance}, "random_codes"
    )
    most = MAX_SYMBOLS // spec.symbols**2
    if not isinstance(count, Integral) or not 1 <= int(count) <= most:
        raise CdplabError(
            f"random_codes: count is a whole number from 1 to {most:,}, not {count!r}."
        )
    return draw_templates(spec, for_each(seed, count, "template"))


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
