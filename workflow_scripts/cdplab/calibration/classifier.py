"""A small network that tries to tell patches of real scans from simulated ones."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from cdplab.config.training import TrainingSpec
from cdplab.evaluation.intervals import ScoreSample, rate_interval
from cdplab.images import Pairs
from cdplab.learning.loop import Task, build, train
from cdplab.learning.networks import SymbolNet
from cdplab.learning.patches import Patches
from cdplab.runtime import Runtime
from cdplab.seeds import Seed

PATCH_SYMBOLS, WIDTH = 8, 16
TRAINING = TrainingSpec(
    epochs=1, steps_per_epoch=500, batch_size=16, learning_rate=5e-3, precision="float32"
)
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Accuracy:
    """The share of patches told right, where 0.5 is chance, and its 95% interval."""

    rate: float
    low: float
    high: float
    patches: int


@dataclass(frozen=True)
class _Both:
    """Batches of real patches, followed by as many simulated ones."""

    real: Patches
    simulated: Patches

    def __len__(self) -> int:
        return max(len(self.real), len(self.simulated))

    def batch(self, indices: NDArray[np.int64], generator: np.random.Generator) -> Tensor:
        return torch.cat(
            [each.batch(indices, generator)[0] for each in (self.real, self.simulated)]
        )


def tell_apart(
    training: tuple[Pairs, Pairs], test: tuple[Pairs, Pairs], seed: Seed, one_print: bool = False
) -> Accuracy:
    """Each tuple is real, then simulated. The two of `test` have as many codes.

    Patches of one print are alike, which widens the interval, unless all are from `one_print`.
    """
    runtime, px_per_symbol = Runtime(seed, "cpu"), training[0].scans.px_per_symbol
    network = build(lambda: SymbolNet(px_per_symbol, WIDTH), runtime)

    def loss(pixels: Tensor, _: np.random.Generator) -> Tensor:
        is_real = torch.arange(len(pixels)) < len(pixels) // 2
        return F.binary_cross_entropy_with_logits(network(pixels).mean((1, 2, 3)), is_real.float())

    samples = _Both(*(Patches(pairs, PATCH_SYMBOLS, CPU) for pairs in training))
    # With one epoch there is nothing for validation to choose.
    few = _Both(*(Patches(pairs[:1], PATCH_SYMBOLS, CPU) for pairs in training))
    train(network, Task(samples, few, loss), TRAINING, runtime)

    corners = [range(0, n - PATCH_SYMBOLS + 1, PATCH_SYMBOLS) for n in test[0].scans.symbols]
    places = np.array(
        [
            (code, top, left, 0)
            for code in range(len(test[0]))
            for top in corners[0]
            for left in corners[1]
        ]
    )
    tiles = _Both(*(Patches(pairs, PATCH_SYMBOLS, CPU, places) for pairs in test))
    with torch.no_grad():
        scores = network.eval()(tiles.batch(np.arange(len(places)), seed.generator()))
    margins = scores.mean((1, 2, 3)).numpy() * np.repeat([1, -1], len(places))
    prints = np.concatenate([places[:, 0], places[:, 0] + len(test[0])])
    sample = ScoreSample(margins, np.arange(len(margins)) if one_print else prints)
    return Accuracy(float((margins > 0).mean()), *rate_interval(sample, margins > 0), len(margins))
