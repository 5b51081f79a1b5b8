"""Tuning the reprinter's dot gain and ink until its fakes are as dark as the originals."""

import numpy as np
from scipy.optimize import least_squares

from cdplab.attacks.workshop import Workshop
from cdplab.channel.simulate import print_and_scan
from cdplab.config.attacks import MatchedSpec
from cdplab.images import Floats, Pairs, cell_means, grey
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

# Each setting that the attacker can turn, and how far.
RANGES = {"threshold": (0.05, 0.95), "ink_absorption": (0.2, 1.0)}
TRIAL_PRINTS = 60
TRIAL_SYMBOLS = 32
# Paper beyond the edge of a trial print lightens its outer symbols.
RIM_SYMBOLS = 2


def fit(
    spec: MatchedSpec, training: Pairs, validation: Pairs, workshop: Workshop, runtime: Runtime
) -> Model:
    """The printer settings under which its own templates print as on the defender's printer."""
    originals = training.centre(min(TRIAL_SYMBOLS, *training.scans.symbols))
    wanted, codes = _greys(originals), np.arange(TRIAL_PRINTS) % len(originals)
    templates = originals.templates[codes]
    prints = [runtime.seed.child("trial print", number) for number in range(TRIAL_PRINTS)]

    def misfit(values: Floats) -> Floats:
        scans = print_and_scan(
            templates,
            workshop.printer.model_copy(update=dict(zip(RANGES, values, strict=True))),
            workshop.own_scanner,
            prints,
            dots_per_symbol=originals.scans.dots_per_symbol,
            code_dpi=workshop.code_dpi,
        )
        return _greys(Pairs(templates, scans)) - wanted

    lows, highs = np.transpose(list(RANGES.values()))
    start = np.clip([getattr(workshop.printer, name) for name in RANGES], lows, highs)
    best = least_squares(misfit, start, bounds=(lows, highs), diff_step=0.02, xtol=3e-3, max_nfev=8)
    return Model({name: np.array(value) for name, value in zip(RANGES, best.x, strict=True)})


def _greys(pairs: Pairs) -> Floats:
    """The mean grey under ink and under paper, which fix brightness and dot gain between them."""
    inner = pairs.centre(len(pairs.templates[0]) - 2 * RIM_SYMBOLS)
    means = cell_means(grey(inner.scans.pixels), inner.scans.px_per_symbol).astype(float)
    return np.array([means[inner.templates].mean(), means[~inner.templates].mean()])
