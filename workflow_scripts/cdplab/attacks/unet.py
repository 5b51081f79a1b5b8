"""Estimating the template with a U-Net, as Chaban et al. (2021) do."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from cdplab.config.attacks import UNetSpec
from cdplab.images import Pairs, Patterns, Scans
from cdplab.learning.loop import build, device_of, train
from cdplab.learning.networks import UNet
from cdplab.learning.patches import Patch, patch_task
from cdplab.learning.tensors import decide_symbols
from cdplab.runtime import Runtime
from cdplab.storage.models import Model


def fit(spec: UNetSpec, training: Pairs, validation: Pairs, runtime: Runtime) -> Model:
    network, k = build(lambda: UNet(spec.width), runtime), training.scans.px_per_symbol

    def loss(batch: Patch, _: np.random.Generator) -> Tensor:
        pixels, ink = batch
        return F.mse_loss(network(pixels), F.interpolate(ink, scale_factor=k))

    side, device = max(spec.patch_px // k, 1), device_of(network)
    task = patch_task(training, validation, side, device, loss, augment=spec.augment)
    return train(network, task, spec, runtime)


def estimate(spec: UNetSpec, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
    network = build(lambda: UNet(spec.width), runtime, model)

    def mean_over_symbol(pixels: Tensor) -> Tensor:
        return F.avg_pool2d(network(pixels), scans.px_per_symbol) > 0.5

    return decide_symbols(mean_over_symbol, scans, device_of(network), spec.precision)
