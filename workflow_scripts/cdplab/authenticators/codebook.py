"""The codebook of Tutt et al. (2022): how often each 3x3 pattern's centre is read wrongly."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import CodebookSpec
from cdplab.data.binarise import binarise
from cdplab.images import Pairs, Patterns, Tuples, cell_means
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

PATTERNS = 2**9
# Through a poor camera no pattern is reliable, and the mask keeps the best of them.
FEWEST_MASKED_IN = 64


def fit(spec: CodebookSpec, training: Tuples, validation: Tuples, runtime: Runtime) -> Model:
    seen, flipped = np.zeros((2, PATTERNS))
    for patterns, errors in _readings(spec, training.genuine):
        seen += np.bincount(patterns, minlength=PATTERNS)
        flipped += np.bincount(patterns, errors, minlength=PATTERNS)
    # Jeffreys' prior keeps a pattern that never flipped from counting as one that can't.
    return Model({"flip_rates": (flipped + 0.5) / (seen + 1)})


def score(spec: CodebookSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    rates = model.arrays["flip_rates"]
    reliable = rates <= max(spec.mask_below, np.sort(rates)[FEWEST_MASKED_IN - 1])
    scores = []
    for patterns, errors in _readings(spec, probes):
        if spec.score == "likelihood":
            scores.append(np.log(np.where(errors, rates[patterns], 1 - rates[patterns])).mean())
        else:
            counted = reliable[patterns]
            scores.append(-errors[counted].sum() / max(counted.sum(), 1))
    return Scored(np.array(scores))


def _readings(spec: CodebookSpec, pairs: Pairs) -> Iterator[tuple[NDArray[np.intp], Patterns]]:
    """For each code, every symbol's pattern and whether it was read wrongly."""
    for code, template in enumerate(pairs.templates):
        scan = pairs.scans[code : code + 1]
        if spec.binarise == "otsu":
            seen = binarise(scan, None)[0]
        else:
            means = cell_means(scan.pixels[0], scan.px_per_symbol)
            seen = means <= np.quantile(means, template.mean())
        padded, (rows, columns) = np.pad(template, 1).astype(np.intp), template.shape
        patterns = np.zeros(template.shape, np.intp)
        for down, across in product(range(3), repeat=2):
            patterns = 2 * patterns + padded[down : down + rows, across : across + columns]
        yield patterns.ravel(), (seen != template).ravel()
