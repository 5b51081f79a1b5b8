"""The supervised authenticator of Pulfer et al. (2022)."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import ResNet18Spec
from cdplab.images import Pairs, Tuples
from cdplab.learning.devices import autocast
from cdplab.learning.loop import Task, build, device_of, train
from cdplab.learning.networks import ResNet18
from cdplab.learning.patches import TupleBatches, tile_starts, two_channels
from cdplab.learning.tensors import Scorer, for_each_code
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def fit(spec: ResNet18Spec, training: Tuples, validation: Tuples, runtime: Runtime) -> Model:
    network = build(lambda: ResNet18(spec.width), runtime)
    device, side = device_of(network), _side(spec, *training.originals[0].symbols)

    def loss(batch: Tensor, _: np.random.Generator) -> Tensor:
        # Both classes go through together, or batch norm could tell them apart by their batch.
        logits = network(batch.flatten(0, 1)).float().view(batch.shape[:2])
        return balanced_loss(logits[: len(training.originals)], logits[len(training.originals) :])

    augmented = TupleBatches(training, side, device, turn=True, gamma=spec.augment_gamma)
    task = Task(augmented, TupleBatches(validation, side, device), loss)
    return train(network, task, spec, runtime)


def balanced_loss(original_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """The mean cross-entropy of originals plus that of fakes, however many there are of each."""
    return F.softplus(-original_logits).mean() + F.softplus(fake_logits).mean()


def scorer(spec: ResNet18Spec, model: Model, runtime: Runtime) -> Scorer:
    network = build(lambda: ResNet18(spec.width), runtime, model).requires_grad_(False)
    return lambda ink, pixels: _logit_and_features(spec, network, ink, pixels)[:, 0]


def score(spec: ResNet18Spec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    network = build(lambda: ResNet18(spec.width), runtime, model)
    outputs = for_each_code(
        lambda ink, pixels: _logit_and_features(spec, network, ink, pixels),
        device_of(network),
        probes.templates,
        probes.scans.pixels,
    )
    scores = torch.from_numpy(outputs[:, 0]).double()
    return Scored(
        (scores.sigmoid() if spec.score == "probability" else scores).numpy(), outputs[:, 1:]
    )


def _logit_and_features(
    spec: ResNet18Spec, network: ResNet18, ink: Tensor, pixels: Tensor
) -> Tensor:
    """(codes, 1 + features): their means over tiles of the size that the network was trained on."""
    rows, columns = ink.shape[2:]
    side, k, pairs = (
        _side(spec, rows, columns),
        pixels.shape[-1] // columns,
        two_channels(ink, pixels),
    )
    tiles = [
        pairs[:, :, top * k : (top + side) * k, left * k : (left + side) * k]
        for top in tile_starts(rows, side)
        for left in tile_starts(columns, side)
    ]
    with autocast(ink.device, spec.precision):
        pooled = network.backbone(torch.cat(tiles)).float()
    # The head stays in float32: bfloat16 logits would tie.
    outputs = torch.cat([network.head(pooled), pooled], dim=1)
    return outputs.view(len(tiles), len(ink), -1).mean(dim=0)


def _side(spec: ResNet18Spec, rows: int, columns: int) -> int:
    return min(spec.crop_symbols or rows, rows, columns)
