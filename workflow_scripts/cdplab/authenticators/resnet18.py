"""The supervised authenticator of Pulfer et al. (2022)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import ResNet18Spec
from cdplab.images import Pairs, Scans, Tuples
from cdplab.learning.devices import autocast
from cdplab.learning.loop import Task, train
from cdplab.learning.patches import cut, grid_places
from cdplab.learning.resnet import ResNet18
from cdplab.learning.tuple_batches import TupleBatches, two_channels
from cdplab.learning.weights import build, device_of
from cdplab.runtime import Runtime, progress
from cdplab.storage.models import Model


def fit(spec: ResNet18Spec, training: Tuples, validation: Tuples, runtime: Runtime) -> Model:
    network = build(lambda: ResNet18(spec.width), runtime)
    device, side = device_of(network), _side(spec, training.originals[0])

    def loss(batch: Tensor) -> Tensor:
        # Both classes go through together, or batch norm could tell them apart by their batch.
        logits = network(batch.flatten(0, 1)).float().view(batch.shape[:2])
        return balanced_loss(logits[: len(training.originals)], logits[len(training.originals) :])

    augmented = TupleBatches(training, side, device, turn=True, gamma=spec.augment_gamma)
    task = Task(augmented, TupleBatches(validation, side, device), loss)
    return train(network, task, spec, runtime.seed)


def balanced_loss(original_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """The mean cross-entropy of originals plus that of fakes, however many there are of each."""
    return F.softplus(-original_logits).mean() + F.softplus(fake_logits).mean()


def score(spec: ResNet18Spec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    """The mean logit over tiles of the size that the network was trained on."""
    network = build(lambda: ResNet18(spec.width), runtime, model)
    device, side = device_of(network), _side(spec, probes.scans)
    places = grid_places(probes[:1], side)
    logits, features = [], []
    with torch.inference_mode():
        for code in progress(range(len(probes)), len(probes), "codes"):
            probe = probes[code : code + 1]
            pixels = cut(probe.scans.pixels, places, side, probe.scans.px_per_symbol)
            tiles = two_channels(cut(probe.templates, places, side, 1), pixels, device)
            with autocast(device, spec.precision):
                pooled = network.backbone(tiles).float()
            # The head stays in float32: bfloat16 logits would tie.
            logits.append(network.head(pooled).mean())
            features.append(pooled.mean(dim=0))
    scores = torch.stack(logits).double()
    if spec.score == "probability":
        scores = scores.sigmoid()
    return Scored(scores.cpu().numpy(), torch.stack(features).cpu().numpy())


def _side(spec: ResNet18Spec, scans: Scans) -> int:
    return min(spec.crop_symbols or max(scans.symbols), *scans.symbols)
