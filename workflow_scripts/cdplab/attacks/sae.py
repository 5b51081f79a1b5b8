"""Binarising the scan with a selectional auto-encoder, as Yadav et al. (2019) do."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cdplab.config.attacks import SaeSpec
from cdplab.errors import CdplabError
from cdplab.images import Pairs, Patterns, Scans
from cdplab.learning.loop import build, device_of, train
from cdplab.learning.networks import SelectionalAutoEncoder
from cdplab.learning.patches import Patch, grid_places, patch_task
from cdplab.learning.tensors import decide_symbols
from cdplab.runtime import Runtime
from cdplab.storage.models import Model, read_model


def fit(spec: SaeSpec, training: Pairs, validation: Pairs, runtime: Runtime) -> Model:
    network = _initial_network(spec, runtime)
    device, k = device_of(network), training.scans.px_per_symbol
    side = min(max(spec.patch_px // k, 1), *training.scans.symbols)
    places = None
    if spec.patches != "random":
        places = grid_places(training, side, thirteen_fold=spec.patches == "grid_13_fold")

    def loss(batch: Patch, _: np.random.Generator) -> Tensor:
        pixels, templates = batch
        logits, ink = network(pixels).float(), F.interpolate(templates, scale_factor=k)
        if spec.loss == "cross_entropy":
            return F.binary_cross_entropy_with_logits(logits, ink)
        selected = logits.sigmoid()
        return 1 - 2 * (selected * ink).sum() / (selected.sum() + ink.sum())

    task = patch_task(training, validation, side, device, loss, places, spec.augment)
    return train(network, task, spec, runtime)


def estimate(spec: SaeSpec, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
    network = build(lambda: SelectionalAutoEncoder(spec.width), runtime, model)

    def majority_vote(pixels: Tensor) -> Tensor:
        return F.avg_pool2d((network(pixels) > 0).to(torch.float32), scans.px_per_symbol) > 0.5

    return decide_symbols(majority_vote, scans, device_of(network), spec.precision)


def _initial_network(spec: SaeSpec, runtime: Runtime) -> SelectionalAutoEncoder:
    start = read_model(spec.initial_weights) if spec.initial_weights else None
    if start and getattr(start.arrays.get("head.weight"), "shape", 0) != (1, spec.width, 5, 5):
        raise CdplabError(f"{spec.initial_weights} doesn't hold an SAE of width {spec.width}.")
    return build(lambda: SelectionalAutoEncoder(spec.width), runtime, start)
