"""The mismatch detector, which learns from originals alone.

A fake is a faithful print of a slightly wrong template. Flipping a few symbols of an original's
template makes just such a pair, so a network can learn to find them with no fake to see. Both
classes share their scans, which leaves it no shortcut through the printer's look.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cdplab.authenticators.interface import Scored
from cdplab.config.authenticators import MismatchSpec
from cdplab.images import Floats, Pairs, Tuples
from cdplab.learning.devices import autocast, choose_device
from cdplab.learning.loop import build, device_of, train
from cdplab.learning.networks import GridNet
from cdplab.learning.patches import Patch, patch_task
from cdplab.learning.tensors import Scorer, for_each_code, to_device
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

# No one symbol, such as one under a speck of dust, counts for more than this many nats.
STRONGEST_EVIDENCE = 10.0


class MismatchNet(GridNet):
    """The logit that each symbol of a template is not the one that was printed."""

    def __init__(self, px_per_symbol: int, width: int) -> None:
        super().__init__(1 + px_per_symbol**2, 1, width, conditioned=True)
        self.px_per_symbol = px_per_symbol

    def logits(self, ink: Tensor, pixels: Tensor) -> Tensor:
        channels = torch.cat([2 * ink - 1, F.pixel_unshuffle(pixels, self.px_per_symbol)], dim=1)
        return self(channels.contiguous(memory_format=torch.channels_last))


def fit(
    spec: MismatchSpec,
    training: Tuples,
    validation: Tuples,
    runtime: Runtime,
    start: Model | None = None,
) -> Model:
    """Trains from fresh weights, or on from those of `start`."""
    k = training.genuine.scans.px_per_symbol
    network = build(lambda: MismatchNet(k, spec.width), runtime, start)
    device = device_of(network)
    if start is None:
        torch.nn.init.constant_(network.get_parameter("head.bias"), _logit(spec.flip_rate))

    def loss(batch: Patch, generator: np.random.Generator) -> Tensor:
        pixels, ink = batch
        flipped = to_device(generator.random(ink.shape) < spec.flip_rate, device).float()
        logits = network.logits((ink - flipped).abs(), pixels)
        return F.binary_cross_entropy_with_logits(logits, flipped)

    task = patch_task(training.genuine, validation.genuine, spec.crop_symbols, device, loss)
    return train(network, task, spec, runtime, tuned=start is not None)


def scorer(spec: MismatchSpec, model: Model, runtime: Runtime) -> Scorer:
    """The mean log-likelihood ratio of original to fake, in nats for each symbol."""
    evidence, rate = _evidence(spec, model, runtime), spec.expected_error_rate
    return lambda ink, pixels: -torch.log1p(rate * evidence(ink, pixels).expm1()).mean(dim=(1, 2))


def score(spec: MismatchSpec, model: Model, probes: Pairs, runtime: Runtime) -> Scored:
    judge, device = scorer(spec, model, runtime), choose_device(runtime.device)
    return Scored(for_each_code(judge, device, probes.templates, probes.scans.pixels))


def suspect_map(spec: MismatchSpec, model: Model, probes: Pairs, runtime: Runtime) -> Floats:
    """(probes, rows, columns): the probability that each symbol was printed wrongly."""
    evidence, prior = _evidence(spec, model, runtime), _logit(spec.expected_error_rate)
    return for_each_code(
        lambda ink, pixels: (evidence(ink, pixels) + prior).sigmoid(),
        choose_device(runtime.device),
        probes.templates,
        probes.scans.pixels,
    )


def _evidence(spec: MismatchSpec, model: Model, runtime: Runtime) -> Scorer:
    """Each symbol's log-likelihood ratio of wrong to right: its logit, less the training prior."""
    k = math.isqrt(model.arrays["stem.0.weight"].shape[1] - 1)
    network = build(lambda: MismatchNet(k, spec.width), runtime, model).requires_grad_(False)

    def evidence(ink: Tensor, pixels: Tensor) -> Tensor:
        with autocast(ink.device, spec.precision):
            logits = network.logits(ink, pixels)[:, 0]
        return (logits - _logit(spec.flip_rate)).clamp(max=STRONGEST_EVIDENCE)

    return evidence


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
