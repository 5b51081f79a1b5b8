"""Symbol-by-symbol maximum likelihood, the best decoder of a memoryless channel."""

from cdplab.channel.memoryless import learn_probabilities, read_as_ink, symbol_levels
from cdplab.config.attacks import MaximumLikelihoodSpec
from cdplab.images import Pairs, Patterns, Scans
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def fit(spec: MaximumLikelihoodSpec, training: Pairs, validation: Pairs, runtime: Runtime) -> Model:
    return Model({"probabilities": learn_probabilities([training])})


def estimate(spec: MaximumLikelihoodSpec, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
    is_ink = read_as_ink(model.arrays["probabilities"]) > 0.5
    return is_ink[symbol_levels(scans)]
