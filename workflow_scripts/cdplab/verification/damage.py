"""Damage to a code: finding it, naming it, and mending the capture.

A forger's errors are scattered, and look like print. Damage is local, and doesn't. A network, the
finder, learns the difference. What it misses may still show as a cluster of wrong symbols.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from cdplab.config.training import TrainingSpec
from cdplab.images import Floats, Patterns, Pixels, cell_means, enlarge, grey
from cdplab.learning.loop import Task, build, train
from cdplab.learning.networks import MismatchNet
from cdplab.learning.tensors import for_each_code, network_input, to_device
from cdplab.runtime import Runtime
from cdplab.scans.registration.views import blur
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from cdplab.verification.augmentation import defocused, drifted, sharpened, spoilt
from cdplab.verification.captures import (
    FILTER_SIDE,
    RIM_SYMBOLS,
    Capture,
    as_arrays,
    as_pixels,
    without_rim,
)
from cdplab.verification.settings import schedule

# Chances of being hidden: a part needs one sure symbol, and then takes in the likely ones around.
SURE, LIKELY = 0.7, 0.3
# A dark line shows only where it crosses paper, so its chances are averaged along it.
LINE_SYMBOLS, LINE_ANGLES, SURE_ON_A_LINE = 25, 24, 0.3
REACH_SYMBOLS = 4
MOST_REACH = 0.45

FINDER_WIDTH, FINDER_RATE = 16, 2e-2
PRIOR_LOGIT = -2.5
WINDOW_SYMBOLS = 30
WINDOWS_PER_STEP = 2
SPOILT_SHARE, FAKE_SHARE = 0.7, 0.2
# Not even a photocopy's share of wrong symbols is damage.
MOST_WRONG = 0.35
FAR_DEFOCUS, FAR_SHARPENING = (0.5, 1.2), (3, 8)

STRIP_SYMBOLS, STRIP_ANGLES = 4, 60
SQUARE_SHARES = 0.1, 0.2, 0.4
MOST_CLUSTERS = 3
LEAST_CROWDING = 4.0
# Scattered errors give under 10, in the best of all the strips and squares.
LEAST_SURPRISE_NATS = 11.0

_CPU = torch.device("cpu")
Batch = tuple[Tensor, Tensor, Tensor]


@dataclass(frozen=True)
class Damage:
    hidden: Patterns
    """Of the inner symbols."""
    words: str = ""
    """What it looks like and where it is, as a clause."""

    @classmethod
    def none(cls, capture: Capture) -> Self:
        return cls(np.zeros_like(capture.inner_template))

    @classmethod
    def find(cls, finder: Model, capture: Capture) -> Self:
        chances = _chances_of_being_hidden(finder, capture)
        along = np.max([cv2.filter2D(chances, -1, line, borderType=0) for line in _lines()], axis=0)
        lined = along > SURE_ON_A_LINE
        _, parts = cv2.connectedComponents((lined | (chances > LIKELY)).astype(np.uint8))
        hidden = np.isin(parts, parts[lined | (chances > SURE)])
        if not hidden.any() or hidden.all():
            return cls(hidden, "the whole code is covered" * bool(hidden.any()))
        return cls(_grown(hidden, 1), describe(hidden, capture))

    @cached_property
    def reach(self) -> float:
        """The share of the code in or near the damage. Many specks reach further than one blot.

        That is what stops a forger who covers his doubtful symbols one by one.
        """
        return float(_grown(self.hidden, REACH_SYMBOLS - 1).mean())

    @property
    def is_extensive(self) -> bool:
        """Whether too little is left to judge by."""
        return self.reach > MOST_REACH

    def mend(self, capture: Capture) -> Capture:
        """Paints in what the intact part predicts, so that the damage sways nothing around it."""
        if not self.hidden.any() or self.is_extensive:
            return capture
        k, (rows, columns) = capture.px_per_symbol, capture.template.shape
        hidden = np.pad(self.hidden, RIM_SYMBOLS, "edge")
        padded = np.pad(capture.template, FILTER_SIDE // 2)
        around = sliding_window_view(padded, (FILTER_SIDE, FILTER_SIDE)).reshape(rows * columns, -1)
        terms = np.column_stack([around, np.ones(len(around))]).astype(np.float32)
        image = grey(capture.pixels)
        cells = image.reshape(rows, k, columns, k).swapaxes(1, 2).reshape(rows * columns, k * k)
        known, seen = terms[~hidden.ravel()], cells[~hidden.ravel()]
        weights = np.linalg.lstsq(known.T @ known, known.T @ seen)[0]
        painted = (terms @ weights).reshape(rows, columns, k, k).swapaxes(1, 2).reshape(image.shape)
        painted = blur(painted.clip(seen.min(), seen.max()), k / 6)
        return replace(capture, pixels=as_pixels(np.where(enlarge(hidden, k), painted, image)))


def describe(hidden: Patterns, capture: Capture) -> str:
    """Names the likely cause and the place of the largest part."""
    means = without_rim(cell_means(grey(capture.pixels), capture.px_per_symbol))
    _, parts, sizes, centres = cv2.connectedComponentsWithStats(_grown(hidden, 2).astype(np.uint8))
    largest = 1 + int(sizes[1:, cv2.CC_STAT_AREA].argmax())
    lighter = means[hidden & (parts == largest)].mean() > means.mean()
    cause = "glare, a scratch or a light mark" if lighter else "a pen line, dirt or a dark mark"
    column, row = np.rint(centres[largest] + RIM_SYMBOLS).astype(int)
    elsewhere = ", and elsewhere" * (len(sizes) > 2)
    return f"it is damaged by {cause} around row {row}, column {column}{elsewhere}"


def _chances_of_being_hidden(finder: Model, capture: Capture) -> Floats:
    network = build(
        lambda: MismatchNet(capture.px_per_symbol, FINDER_WIDTH), Runtime(Seed(0), "cpu"), finder
    )
    images = capture.inner_template[None], capture.levelled[None]
    return for_each_code(lambda *inputs: network.logits(*inputs).sigmoid(), _CPU, *images)[0, 0]


def _grown(mask: Patterns, symbols: int) -> Patterns:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * symbols + 1,) * 2)
    return cv2.dilate(mask.astype(np.uint8), disc) > 0


@cache
def _lines() -> list[Floats]:
    y, x = np.indices((LINE_SYMBOLS, LINE_SYMBOLS)) - LINE_SYMBOLS // 2
    turns = [(x + 1j * y) * np.exp(1j * np.pi * n / LINE_ANGLES) for n in range(LINE_ANGLES)]
    lines = [(1 - np.abs(z.imag)).clip(0) * (np.abs(z.real) < LINE_SYMBOLS / 2) for z in turns]
    return [(line / line.sum()).astype(np.float32) for line in lines]


def train_finder(
    originals: Sequence[Capture], fakes: Sequence[Capture], steps: int, seed: Seed
) -> Model:
    """A few of the `originals` may be damaged already: the drawn damage outweighs theirs.

    The `fakes` show that a print can look unlike any original, and yet be undamaged.
    """
    spec, runtime = TrainingSpec(learning_rate=FINDER_RATE, **schedule(steps)), Runtime(seed, "cpu")
    count = WINDOWS_PER_STEP * spec.epochs * (spec.steps_per_epoch or 1)
    network = build(lambda: MismatchNet(originals[0].px_per_symbol, FINDER_WIDTH), runtime)
    torch.nn.init.constant_(network.get_parameter("head.bias"), PRIOR_LOGIT)

    def loss(batch: Batch, _: Generator) -> Tensor:
        ink, pixels, hidden = batch
        return F.binary_cross_entropy_with_logits(network.logits(ink, pixels), hidden)

    training = _windows(originals, fakes, count, seed.child("training"))
    validation = _windows(originals, fakes, 1 + count // 16, seed.child("validation"))
    return train(network, Task(training, validation, loss), spec, runtime)


@dataclass(frozen=True)
class _Windows:
    """Parts of prints, most of them spoilt, and the symbols that are hidden in each."""

    templates: Patterns
    scans: Pixels
    hidden: Patterns

    def __len__(self) -> int:
        return len(self.scans)

    def batch(self, indices: NDArray[np.int64], generator: Generator) -> Batch:
        templates = self.templates[indices]
        rates = MOST_WRONG * generator.random((len(indices), 1, 1)) ** 3
        wrong = generator.random(templates.shape) < rates
        stacks = templates ^ wrong, self.scans[indices], self.hidden[indices]
        ink, pixels, hidden = (network_input(to_device(stack, _CPU)) for stack in stacks)
        return ink, pixels, hidden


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
    return _Windows(*as_arrays(captures), without_rim(np.stack(hidden)))


def _window(capture: Capture, side: int, generator: Generator) -> Capture:
    corner = generator.integers(np.subtract(capture.template.shape, side), endpoint=True)
    return capture.part(side, *corner.tolist())


def clusters(suspicion: Floats) -> Patterns:
    """The strips and squares that are crowded with suspect symbols, as no forger's are."""
    found = np.zeros(suspicion.shape, bool)
    for _ in range(MOST_CLUSTERS):
        errors = np.where(found, 0, suspicion).astype(np.float32)
        surprise, region = max(
            ((_surprise(errors, region), region) for region in _densest_regions(errors)),
            key=lambda candidate: candidate[0],
        )
        if surprise < LEAST_SURPRISE_NATS:
            break
        found |= region
    return found


def _densest_regions(errors: Floats) -> Iterator[Patterns]:
    y, x = np.indices(errors.shape)
    for angle in np.linspace(0, np.pi, STRIP_ANGLES, endpoint=False):
        across = x * np.cos(angle) + y * np.sin(angle)
        lanes = np.rint(across - across.min()).astype(int)
        sums = np.convolve(np.bincount(lanes.ravel(), errors.ravel()), np.ones(STRIP_SYMBOLS))
        yield (lanes <= sums.argmax()) & (lanes > sums.argmax() - STRIP_SYMBOLS)
    for share in SQUARE_SHARES:
        half = round(share * min(errors.shape) / 2)
        means = cv2.blur(errors, (2 * half + 1,) * 2, borderType=cv2.BORDER_CONSTANT)
        row, column = np.unravel_index(means.argmax(), errors.shape)
        yield (np.abs(y - row) <= half) & (np.abs(x - column) <= half)


def _surprise(errors: Floats, region: Patterns) -> float:
    """The log-likelihood ratio of two rates of errors to one: Kulldorff's scan statistic."""
    inside, total, share = float(errors[region].sum()), float(errors.sum()), float(region.mean())
    outside = total - inside + 1e-6
    if not inside or inside / share < LEAST_CROWDING * outside / (1 - share):
        return 0.0
    counts, expected = np.array([inside, outside]), total * np.array([share, 1 - share])
    return float(counts @ np.log(counts / expected))
