"""A network that tells damage from wrong symbols. A forger's errors are scattered, and look like
print. Damage is local, and doesn't."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from cdplab.authenticators.mismatch import MismatchNet
from cdplab.config.training import TrainingSpec
from cdplab.images import Floats, Pairs, Patterns
from cdplab.learning.loop import Task, build, train
from cdplab.learning.tensors import for_each_code, network_input, to_device
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from cdplab.verification.captures import Capture, as_pairs, without_rim
from cdplab.verification.drift import defocused, drifted, sharpened
from cdplab.verification.spoiling import spoilt

WIDTH = 16
PRIOR_LOGIT = -2.5
WINDOW_SYMBOLS = 30
WINDOWS_PER_STEP = 2
SPOILT_SHARE, FAKE_SHARE = 0.7, 0.2
# Not even a photocopy's share of wrong symbols is damage.
MOST_WRONG = 0.35
FAR_DEFOCUS, FAR_SHARPENING = (0.5, 1.2), (3, 8)

_CPU = torch.device("cpu")
Batch = tuple[Tensor, Tensor, Tensor]


@dataclass(frozen=True)
class _Windows:
    """Parts of prints, most of them spoilt, and the symbols that are hidden in each."""

    pairs: Pairs
    hidden: Patterns

    def __len__(self) -> int:
        return len(self.pairs)

    def batch(self, indices: NDArray[np.int64], generator: Generator) -> Batch:
        templates = self.pairs.templates[indices]
        rates = MOST_WRONG * generator.random((len(indices), 1, 1)) ** 3
        wrong = generator.random(templates.shape) < rates
        stacks = templates ^ wrong, self.pairs.scans.pixels[indices], self.hidden[indices]
        ink, pixels, hidden = (network_input(to_device(stack, _CPU)) for stack in stacks)
        return ink, pixels, hidden


def fit(
    originals: Sequence[Capture], fakes: Sequence[Capture], spec: TrainingSpec, seed: Seed
) -> Model:
    """A few of the `originals` may be damaged already: the drawn damage outweighs theirs.

    The `fakes` show that a print can look unlike any original, and yet be undamaged.
    """
    runtime = Runtime(seed, "cpu")
    count = WINDOWS_PER_STEP * spec.epochs * (spec.steps_per_epoch or 1)
    network = build(lambda: MismatchNet(originals[0].px_per_symbol, WIDTH), runtime)
    torch.nn.init.constant_(network.get_parameter("head.bias"), PRIOR_LOGIT)

    def loss(batch: Batch, _: Generator) -> Tensor:
        ink, pixels, hidden = batch
        return F.binary_cross_entropy_with_logits(network.logits(ink, pixels), hidden)

    training = _windows(originals, fakes, count, seed.child("training"))
    validation = _windows(originals, fakes, 1 + count // 16, seed.child("validation"))
    return train(network, Task(training, validation, loss), spec, runtime)


def chances(model: Model, capture: Capture) -> Floats:
    """The probability that each inner symbol is hidden."""
    network = build(
        lambda: MismatchNet(capture.px_per_symbol, WIDTH), Runtime(Seed(0), "cpu"), model
    )
    images = capture.inner_template[None], capture.levelled[None]
    return for_each_code(lambda *inputs: network.logits(*inputs).sigmoid(), _CPU, *images)[0, 0]


def _windows(
    originals: Sequence[Capture], fakes: Sequence[Capture], count: int, seed: Seed
) -> _Windows:
    generator = seed.generator()
    side = min(WINDOW_SYMBOLS, *originals[0].template.shape, *fakes[0].template.shape)
    sources = [fakes if generator.random() < FAKE_SHARE else originals for _ in range(count)]
    windows = [_window(each[n % len(each)], side, generator) for n, each in enumerate(sources)]
    windows[::2] = drifted(windows[::2], seed.child("drift"))
    # What spoils all of a capture is for the quality gate to name.
    windows[1::16] = [defocused(each, generator.uniform(*FAR_DEFOCUS)) for each in windows[1::16]]
    windows[9::16] = [
        sharpened(each, generator.uniform(*FAR_SHARPENING)) for each in windows[9::16]
    ]
    nothing = np.zeros_like(windows[0].template)
    examples = [
        spoilt(each, generator) if generator.random() < SPOILT_SHARE else (each, nothing)
        for each in windows
    ]
    captures, hidden = zip(*examples, strict=True)
    return _Windows(as_pairs(captures), without_rim(np.stack(hidden)))


def _window(capture: Capture, side: int, generator: Generator) -> Capture:
    corner = generator.integers(np.subtract(capture.template.shape, side), endpoint=True)
    return capture.part(side, *corner.tolist())
