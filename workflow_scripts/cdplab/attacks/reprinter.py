"""A network that chooses the dots of a reprint, trained through the differentiable channel.

One network serves every code, so a fake costs one pass rather than an optimisation of its own.
"""

import math
from collections.abc import Callable
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cdplab.attacks.workshop import Workshop
from cdplab.channel.noise import Noise
from cdplab.channel.printer import print_at_size
from cdplab.channel.scanner import scan_paper
from cdplab.config.attacks import NeuralReprint
from cdplab.config.devices import ScannerSpec
from cdplab.images import Pairs, Patterns, Scans
from cdplab.learning.loop import build, device_of, load_weights, train
from cdplab.learning.networks import GridNet, SymbolNet
from cdplab.learning.patches import Patch, patch_task
from cdplab.learning.tensors import decide_symbols, to_device
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.models import Model

# Dots start as the estimate's, but none is so sure that training would never try the other colour.
SUREST_LOGIT = 4.0


class Reprinter(nn.Module):
    """Maps a scan to a logit of ink for each of `cells` by `cells` dots in a symbol.

    It corrects a fixed estimator's posterior, from that posterior and, if it `sees_scan`, pixels.
    """

    def __init__(self, estimator: SymbolNet, cells: int, width: int, sees_scan: bool) -> None:
        super().__init__()
        self.estimator, self.cells, self.sees_scan = estimator, cells, sees_scan
        inputs = 1 + sees_scan * estimator.px_per_symbol**2
        self.correction = GridNet(inputs, cells**2, width, stem_kernel=1 if sees_scan else 3)
        for parameter in self.correction.head.parameters():
            nn.init.zeros_(parameter)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.estimator.eval()
        return self

    def forward(self, pixels: Tensor) -> Tensor:
        with torch.no_grad():
            belief = torch.tanh(self.estimator(pixels) / SUREST_LOGIT)
        known = belief
        if self.sees_scan:
            known = torch.cat([belief, F.pixel_unshuffle(pixels, self.estimator.px_per_symbol)], 1)
        return F.pixel_shuffle(SUREST_LOGIT * belief + self.correction(known), self.cells)


def train_reprinter(
    spec: NeuralReprint,
    training: Pairs,
    validation: Pairs,
    workshop: Workshop,
    runtime: Runtime,
    scanner: ScannerSpec,
    judge: Callable[[Patch, Tensor], Tensor],
) -> Model:
    """Lowers `judge`, the loss of a patch of the attacker's own codes and its reprint's scan."""
    like = training.scans
    finer = workshop.printer.resolution_dpi / workshop.code_dpi
    cells = max(1, round(like.dots_per_symbol * finer))
    network = build(lambda: _network(spec, like, cells, workshop.estimator), runtime)
    load_weights(network.estimator, workshop.estimator.arrays)
    device = device_of(network)

    def loss(batch: Patch, generator: np.random.Generator) -> Tensor:
        chance = network(batch[0])[:, 0].sigmoid()
        draws = generator.random(chance.shape, np.float32)
        dots = chance > (to_device(draws, device) if network.training else 0.5)
        # A printer has no grey: it prints the dots, and their gradient goes to their chances.
        ink = dots + chance - chance.detach()
        noise = Noise([Seed(int(root)) for root in generator.integers(2**62, size=len(ink))])
        code_dots = [side * like.dots_per_symbol for side in batch[1].shape[2:]]
        with torch.autocast(device.type, enabled=False):
            paper = print_at_size(ink, code_dots, workshop.code_dpi, workshop.printer, noise, noise)
            reprint = scan_paper(paper, scanner, noise, like.dots_per_symbol)
        return judge(batch, reprint[:, None] * 2 - 1)

    task = patch_task(training, validation, spec.crop_symbols, device, loss)
    return train(network, task, spec, runtime, tuned=True)


def estimate(spec: NeuralReprint, model: Model, scans: Scans, runtime: Runtime) -> Patterns:
    cells = math.isqrt(len(model.arrays["correction.head.weight"]))
    network = build(lambda: _network(spec, scans, cells, model, "estimator."), runtime, model)
    device = device_of(network)
    return decide_symbols(lambda pixels: network(pixels) > 0, scans, device, spec.precision)


def _network(
    spec: NeuralReprint, like: Scans, cells: int, model: Model, prefix: str = ""
) -> Reprinter:
    """`model` holds the estimator's weights, under names that start with `prefix`."""
    estimator = SymbolNet.shaped_for(model.arrays, like.px_per_symbol, prefix)
    return Reprinter(estimator, cells, spec.width, sees_scan=spec.threat != "adaptive")
