"""Comparing the probe with the scan that a network predicts from the template.

After Pulfer et al. (2022) and Chaban et al. (2024).
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cdplab.authenticators.correlation import pearson
from cdplab.authenticators.interface import Scored
from cdplab.channel.filters import blur
from cdplab.config.authenticators import SyntheticReferenceSpec
from cdplab.images import Pairs, Tuples
from cdplab.learning.devices import autocast, choose_device
from cdplab.learning.loop import build, device_of, train
from cdplab.learning.networks import GridNet
from cdplab.learning.patches import Patch, patch_task
from cdplab.learning.tensors import Scorer, for_each_code
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

# A fake is far off in a few symbols, and a rough original a little off in all of them.
RESIDUAL_POWER = 6
FOCUS_SYMBOLS = 0.5
TINY = 1e-9


def fit(
    spec: SyntheticReferenceSpec, training: Tuples, validation: Tuples, runtime: Runtime
) -> Model:
    k = training.genuine.scans.px_per_symbol
    network = build(lambda: GridNet(1, k**2, spec.width), runtime)

    def loss(batch: Patch, _: np.random.Generator) -> Tensor:
        pixels, ink = batch
        return F.mse_loss(network(2 * ink - 1), F.pixel_unshuffle(pixels, k))

    device = device_of(network)
    task = patch_task(training.genuine, validation.genuine, spec.crop_symbols, device, loss)
    return train(network, task, spec, runtime)


def scorer(spec: SyntheticReferenceSpec, model: Model, runtime: Runtime) -> Scorer:
    k = math.isqrt(len(model.arrays["head.weight"]))
    network = build(lambda: GridNet(1, k**2, spec.width), runtime, model).requires_grad_(False)

    def compare(ink: Tensor, pixels: Tensor) -> Tensor:
        with autocast(ink.device, spec.precision):
            reference = F.pixel_shuffle(network(2 * ink - 1), k)
        reference, probes = reference[:, 0].double(), pixels[:, 0].double()
        likeness = pearson(reference, probes)
        if spec.comparison == "correlation":
            return likeness
        centred = probes - probes.mean(dim=(1, 2), keepdim=True)
        # A negative of the code would fit as well as the code.
        residual = torch.where(
            likeness[:, None, None] > 0, _unexplained(centred, reference, k), centred
        )
        size = F.avg_pool2d(residual, k).pow(RESIDUAL_POWER).mean(dim=(1, 2))
        contrast = centred.var(dim=(1, 2)) ** (RESIDUAL_POWER / 2)
        return ((contrast + TINY**3) / (size + TINY**3)).log() / RESIDUAL_POWER

    return compare


def score(spec: SyntheticReferenceSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    judge, device = scorer(spec, model, runtime), choose_device(runtime.device)
    return Scored(for_each_code(judge, device, probes.templates, probes.scans.pixels))


def _unexplained(probes: Tensor, reference: Tensor, px_per_symbol: int) -> Tensor:
    """What is left once the reference has taken on each probe's tone, position and focus."""
    terms = [
        *(reference**power for power in range(4)),
        *torch.gradient(reference, dim=(1, 2)),
        blur(reference, FOCUS_SYMBOLS * px_per_symbol),
    ]
    basis, values = torch.stack(terms, dim=1).flatten(2), probes.flatten(1)[:, :, None]
    ridge = TINY * basis.shape[2] * torch.eye(len(terms)).to(basis)
    weights = torch.linalg.solve(basis @ basis.mT + ridge, basis @ values)
    return (values - basis.mT @ weights).view_as(probes)
