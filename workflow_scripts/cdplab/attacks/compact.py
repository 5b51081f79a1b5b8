"""The compact estimator: one logit for each symbol, from a network on the symbol grid."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from cdplab.config.attacks import CompactSpec
from cdplab.images import Pairs, Patterns, Scans
from cdplab.learning.loop import build, device_of, train
from cdplab.learning.networks import SymbolNet
from cdplab.learning.patches import Patch, patch_task
from cdplab.learning.tensors import decide_symbols
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def fit(
    spec: CompactSpec,
    training: Pairs,
    validation: Pairs,
    runtime: Runtime,
    start: Model | None = None,
) -> Model:
    """Trains from fresh weights, or on from those of `start`."""
    k = training.scans.px_per_symbol
    network = build(lambda: SymbolNet(k, spec.width, spec.conditioned), runtime, start)

    def loss(batch: Patch, _: np.random.Generator) -> Tensor:
        pixels, ink = batch
        return F.binary_cross_entropy_with_logits(network(pixels), ink)

    task = patch_task(
        training, validation, spec.crop_symbols, device_of(network), loss, augment=spec.augment
    )
    return train(network, task, spec, runtime)


def estimate(spec: CompactSpec, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
    network = build(lambda: SymbolNet.shaped_for(model.arrays, scans.px_per_symbol), runtime, model)
    device = device_of(network)
    return decide_symbols(lambda pixels: network(pixels) > 0, scans, device, spec.precision)
