"""Comparing the calibrated channel with real scans, above all with those it wasn't fitted to.

There are three checks: statistics side by side, the mean prediction against a linear filter, and a
network that tries to tell real from simulated.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor

from cdplab.attacks.lda import LDA
from cdplab.calibration.paired import PIXELS_PER_DOT_OF_WORK
from cdplab.calibration.statistics import autocorrelations, otsu_flips, template_correlations
from cdplab.channel.channel import Channel
from cdplab.channel.printer import MARGIN_DOTS
from cdplab.channel.simulate import one_thread
from cdplab.config.training import TrainingSpec
from cdplab.data.dataset import ScanSet
from cdplab.evaluation.intervals import TAIL, ScoreSample, rate_interval
from cdplab.evaluation.splits import spread_over
from cdplab.images import Floats, Pairs, Patterns, grey
from cdplab.learning.loop import Task, build, train
from cdplab.learning.networks import SymbolNet
from cdplab.learning.patches import Patches
from cdplab.runtime import Runtime, log
from cdplab.seeds import Seed

FITTED, HELD_OUT = "fitted", "held out"
OTSU_BER, LDA_BER = "Otsu BER", "LDA BER"
# A real crop has ink around it and a simulated one has none, so edges are never compared.
BORDER_SYMBOLS = 3
SMALLEST_SIDE_SYMBOLS = 8 + 2 * BORDER_SYMBOLS
MOST_CODES, RESAMPLES = 24, 2000
# For each of the two groups: how many prints are simulated, and about how many dots each has.
SIMULATED_PRINTS, PRINT_WORK = 96, 8_000


@dataclass(frozen=True)
class Accuracy:
    """The share of patches told right, where 0.5 is chance, and its 95% interval."""

    rate: float
    low: float
    high: float
    patches: int


@dataclass(frozen=True)
class Checks:
    statistics: pd.DataFrame
    """`codes`, `statistic`, `real`, `simulated`, and `low` and `high`, between which the mean of
    as many simulated codes falls 95% of the time."""
    predictions: pd.DataFrame
    """`id`, `codes`, and the errors `calibrated_rmse`, `linear_rmse` and `flat_rmse`."""
    classifier: Accuracy
    real: Pairs
    """Held-out codes."""
    simulated: Pairs
    """Equally many prints of each of them in turn."""


@one_thread()
def check(channel: Channel, fitted: ScanSet, held_out: ScanSet, seed: Seed) -> Checks:
    groups = {FITTED: fitted, HELD_OUT: held_out}
    log.info("Comparing real and simulated scans")
    crops, real, simulated = {}, {}, {}
    for name, group in groups.items():
        some = group[spread_over(range(len(group)), MOST_CODES)].pairs(channel.dots_per_symbol)
        crops[name] = _affordable(some, PRINT_WORK)
        real[name] = trimmed(crops[name])
        copies = SIMULATED_PRINTS // len(some)
        simulated[name] = simulate_like(crops[name], channel, seed.child(name), copies)

    one_print = np.array_equal(fitted.ids, held_out.ids)
    # Against a crowd of varied prints, a network would only learn to know this one.
    rival = without_variation(channel) if one_print else channel
    training = real[FITTED], simulate_like(crops[FITTED], rival, seed.child("lessons"), 4)
    test = real[HELD_OUT], simulate_like(crops[HELD_OUT], rival, seed.child("test"))
    return Checks(
        _statistics(real, simulated, seed),
        _predictions(channel, groups, seed.child("mean")),
        tell_apart(training, test, seed.child("network"), one_print),
        real[HELD_OUT],
        simulated[HELD_OUT],
    )


# Statistics side by side


def _statistics(real: dict[str, Pairs], simulated: dict[str, Pairs], seed: Seed) -> pd.DataFrame:
    # The attack learns from as many symbols on either side.
    copies = len(simulated[FITTED]) // len(real[FITTED])
    of_real = _measurer(real[FITTED])
    of_simulated = _measurer(simulated[FITTED][::copies])
    rows = []
    for name in real:
        predicted = of_simulated(simulated[name])
        for statistic, values in of_real(real[name]).items():
            drawn = seed.generator().choice(predicted[statistic], (RESAMPLES, len(values)))
            low, high = np.quantile(drawn.mean(axis=1), [TAIL, 1 - TAIL])
            rows.append((name, statistic, values.mean(), predicted[statistic].mean(), low, high))
    return pd.DataFrame(rows, columns=["codes", "statistic", "real", "simulated", "low", "high"])


def _measurer(training: Pairs) -> Callable[[Pairs], dict[str, Floats]]:
    """A function that gives each code's statistics, with an LDA attack learnt from `training`."""
    attack = LDA().fit(*training.arrays)

    def measure(pairs: Pairs) -> dict[str, Floats]:
        levels, k = grey(pairs.scans.pixels), pairs.scans.px_per_symbol
        down, across = autocorrelations(levels, k)
        misread = attack.using(px_per_symbol=k).estimate(pairs.scans.pixels) != pairs.templates
        return {
            OTSU_BER: otsu_flips(pairs).mean(axis=(1, 2)),
            LDA_BER: misread.mean(axis=(1, 2)),
            "Correlation with the template": template_correlations(pairs),
            "Mean grey": levels.mean(axis=(1, 2)),
            "Standard deviation of grey": levels.std(axis=(1, 2)),
            "Autocorrelation a symbol down": down,
            "Autocorrelation a symbol across": across,
        }

    return measure


# How well the channel's mean predicts a scan from its template, beside a linear filter

FILTER_SYMBOLS = 2 * BORDER_SYMBOLS + 1
MOST_COPIES, FEWEST_COPIES = 32, 4
# In dots: for all simulated prints together, the least for one, and for one pair of the filter's.
WORK, LEAST_WORK, FILTER_WORK = 2_000_000, 1_500, 80_000


def _predictions(channel: Channel, groups: dict[str, ScanSet], seed: Seed) -> pd.DataFrame:
    log.info("Comparing the mean prediction with a linear filter")
    weights = fit_filter(groups[FITTED].pairs(channel.dots_per_symbol))
    # All pairs share the work: with many, each is judged by a smaller central part.
    work = WORK / sum(map(len, groups.values()))
    rows = []
    for name, group in groups.items():
        pairs = group.pairs(channel.dots_per_symbol)
        for n, code in enumerate(group.ids.tolist()):
            own = prediction_errors(pairs[n : n + 1], channel, weights, seed.child(name, n), work)
            rows.append((code, name, *own))
    columns = ["id", "codes", "calibrated_rmse", "linear_rmse", "flat_rmse"]
    return pd.DataFrame(rows, columns=columns)


def fit_filter(pairs: Pairs) -> Floats:
    """Weights from 7x7 symbols and a constant to each pixel of the middle symbol."""
    pairs = _affordable(pairs, FILTER_WORK)
    cells = _cells(trimmed(pairs))
    gram, moments = np.zeros((FILTER_SYMBOLS**2 + 1,) * 2), 0.0
    for template, greys in zip(pairs.templates, cells, strict=True):
        inputs = _windows(template)
        gram, moments = gram + inputs.T @ inputs, moments + inputs.T @ greys
    return np.linalg.lstsq(gram, moments)[0]


def prediction_errors(
    pair: Pairs, channel: Channel, weights: Floats, seed: Seed, work: float
) -> Floats:
    """For one code, the RMS errors of the channel's mean, of the filter, and of one flat grey."""
    copies = int(np.clip(work / LEAST_WORK, FEWEST_COPIES, MOST_COPIES))
    pair = _affordable(pair, work / copies)
    [real], prints = _cells(trimmed(pair)), _cells(simulate_like(pair, channel, seed, copies))
    # The mean of a few prints keeps some of their noise, which the channel's mean has not.
    leftover = prints.var(axis=0, ddof=1).mean() / copies
    calibrated = max(np.square(prints.mean(axis=0) - real).mean() - leftover, 0)
    linear = np.square(_windows(pair.templates[0]) @ weights - real).mean()
    return np.sqrt([calibrated, linear, real.var()])


def _windows(template: Patterns) -> Floats:
    windows = sliding_window_view(template, (FILTER_SYMBOLS,) * 2).reshape(-1, FILTER_SYMBOLS**2)
    return np.column_stack([windows, np.ones(len(windows))])


def _cells(pairs: Pairs) -> Floats:
    """(codes, symbols, pixels of a symbol)."""
    k, (rows, columns) = pairs.scans.px_per_symbol, pairs.scans.symbols
    cells = grey(pairs.scans.pixels).reshape(-1, rows, k, columns, k).swapaxes(2, 3)
    return cells.reshape(-1, rows * columns, k * k)


# A small network that tries to tell patches of real scans from simulated ones

PATCH_SYMBOLS, WIDTH = 8, 16
TRAINING = TrainingSpec(
    epochs=1, steps_per_epoch=500, batch_size=16, learning_rate=5e-3, precision="float32"
)
CPU = torch.device("cpu")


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
    places = np.array(list(itertools.product(range(len(test[0])), *corners, [0])))
    tiles = _Both(*(Patches(pairs, PATCH_SYMBOLS, CPU, places) for pairs in test))
    with torch.no_grad():
        scores = network.eval()(tiles.batch(np.arange(len(places)), seed.generator()))
    margins = scores.mean((1, 2, 3)).numpy() * np.repeat([1, -1], len(places))
    prints = np.concatenate([places[:, 0], places[:, 0] + len(test[0])])
    sample = ScoreSample(margins, np.arange(len(margins)) if one_print else prints)
    return Accuracy(float((margins > 0).mean()), *rate_interval(sample, margins > 0), len(margins))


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


# Simulated prints to set beside real ones


def simulate_like(real: Pairs, channel: Channel, seed: Seed, copies: int = 1) -> Pairs:
    """`copies` fresh prints of each template in turn, each from a run of its own, and `trimmed`."""
    templates = real.templates.repeat(copies, axis=0)
    seeds = [seed.child(index) for index in range(len(templates))]
    return trimmed(Pairs(templates, replace(real.scans, pixels=channel(templates, seeds))))


def without_variation(channel: Channel) -> Channel:
    """The same, with every print given the same ink, jitter and focus."""
    steady = channel.with_printer(print_amount_sd=0.0, run_amount_sd=0.0, print_jitter_sd=0.0)
    return steady.with_scanner(scan_blur_sd=0.0, shift_um=0.0)


def trimmed(pairs: Pairs) -> Pairs:
    """Without the border."""
    return pairs.centre([n - 2 * BORDER_SYMBOLS for n in pairs.scans.symbols])


def _affordable(pairs: Pairs, work: float) -> Pairs:
    """The central parts of `pairs`, so small that simulating one takes about `work` dots."""
    k, dots = pairs.scans.px_per_symbol, pairs.scans.dots_per_symbol
    side_dots = math.sqrt(work / (1 + (k / dots) ** 2 / PIXELS_PER_DOT_OF_WORK)) - 2 * MARGIN_DOTS
    side = max(int(side_dots / dots), SMALLEST_SIDE_SYMBOLS)
    return pairs.centre([min(n, side) for n in pairs.scans.symbols])
