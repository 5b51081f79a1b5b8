"""The compact estimator: one logit for each symbol, from a network on the symbol grid."""

import torch.nn.functional as F
from torch import Tensor

from cdplab.config.attacks import CompactSpec
from cdplab.images import Pairs, Patterns, Scans
from cdplab.learning.loop import Task, train
from cdplab.learning.patches import Patches, grid_places
from cdplab.learning.symbol_net import SymbolNet
from cdplab.learning.tiling import decide_symbols
from cdplab.learning.weights import build, device_of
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
    network = build(lambda: SymbolNet(training.scans.px_per_symbol, spec.width), runtime, start)
    device, side = device_of(network), min(spec.crop_symbols, *training.scans.symbols)

    def loss(batch: tuple[Tensor, Tensor]) -> Tensor:
        pixels, templates = batch
        return F.binary_cross_entropy_with_logits(network(pixels).float(), templates)

    held_out = Patches(validation, side, device, grid_places(validation, side))
    task = Task(Patches(training, side, device), held_out, loss)
    return train(network, task, spec, runtime.seed)


def estimate(spec: CompactSpec, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
    network = build(lambda: SymbolNet(scans.px_per_symbol, spec.width), runtime, model)
    device = device_of(network)
    return decide_symbols(lambda pixels: network(pixels) > 0, scans, device, spec.precision)
