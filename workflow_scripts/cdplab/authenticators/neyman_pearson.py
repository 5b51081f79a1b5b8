"""The log-likelihood ratio of original to fake, the best test on a memoryless channel."""

import numpy as np

from cdplab.authenticators.interface import Scored
from cdplab.channel.memoryless import binarised, learn_probabilities, read_as_ink, symbol_levels
from cdplab.config.authenticators import NeymanPearsonSpec
from cdplab.images import Pairs, Tuples
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def fit(spec: NeymanPearsonSpec, training: Tuples, validation: Tuples, runtime: Runtime) -> Model:
    """The log ratio for each colour and level. All sources of fakes count as one."""
    original = learn_probabilities(training.authentic)
    fake = learn_probabilities(training.forged)
    if spec.levels == "binary":
        colours = (read_as_ink(original) > 0.5).astype(int)
        original, fake = (binarised(table, 1.0 * colours)[:, colours] for table in (original, fake))
    return Model({"log_ratios": np.log(original) - np.log(fake)})


def score(spec: NeymanPearsonSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    """The sum over a probe's symbols, in nats."""
    log_ratios = model.arrays["log_ratios"]
    codes = zip(probes.templates, symbol_levels(probes.scans), strict=True)
    return Scored(np.array([log_ratios[ink.astype(int), levels].sum() for ink, levels in codes]))
