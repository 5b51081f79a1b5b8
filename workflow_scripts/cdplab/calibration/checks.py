"""Calibrated devices, printing the templates of real pairs for comparison with their scans."""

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

from cdplab.attacks import lda
from cdplab.calibration.paired import PIXELS_PER_DOT_OF_WORK, crop
from cdplab.calibration.statistics import correlations, otsu_flips, template_correlations
from cdplab.channel.printer import MARGIN_DOTS
from cdplab.channel.simulate import one_thread, print_and_scan
from cdplab.config.attacks import LdaSpec
from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.config.training import TrainingSpec
from cdplab.evaluation.intervals import TAIL, ScoreSample, rate_interval
from cdplab.evaluation.splits import spread_over
from cdplab.images import Floats, Pairs, Patterns, grey
from cdplab.learning.loop import Task, build, train
from cdplab.learning.networks import SymbolNet
from cdplab.learning.patches import Patches
from cdplab.runtime import Runtime, log
from cdplab.seeds import Seed

# A real crop has ink around it and a simulated one has none, so edges are never compared.
BORDER_SYMBOLS = 3
SMALLEST_SIDE_SYMBOLS = 8 + 2 * BORDER_SYMBOLS


@dataclass(frozen=True)
class Simulator:
    printer: PrinterSpec
    scanner: ScannerSpec

    def twins(self, real: Pairs, seed: Seed, copies: int = 1) -> Pairs:
        """`copies` fresh prints of each template in turn, each from a run of its own."""
        templates = real.templates.repeat(copies, axis=0)
        seeds = [seed.child(index) for index in range(len(templates))]
        dots = real.scans.dots_per_symbol
        scans = print_and_scan(templates, self.printer, self.scanner, seeds, dots_per_symbol=dots)
        return Pairs(templates, scans)

    def without_variation(self) -> "Simulator":
        """The same, with every print given the same ink, jitter and focus."""
        steady = dict.fromkeys(("print_amount_sd", "run_amount_sd", "print_jitter_sd"), 0.0)
        scanner = self.scanner.model_copy(update={"scan_blur_sd": 0.0, "shift_um": 0.0})
        return Simulator(self.printer.model_copy(update=steady), scanner)


def affordable(pairs: Pairs, work: float) -> Pairs:
    """The central parts of `pairs`, so small that simulating one takes about `work` dots."""
    k, dots = pairs.scans.px_per_symbol, pairs.scans.dots_per_symbol
    side_dots = math.sqrt(work / (1 + (k / dots) ** 2 / PIXELS_PER_DOT_OF_WORK)) - 2 * MARGIN_DOTS
    side = max(int(side_dots / dots), SMALLEST_SIDE_SYMBOLS)
    rows, columns = pairs.scans.symbols
    return cropped(pairs, (min(rows, side), min(columns, side)))


def cropped(pairs: Pairs, shape: tuple[int, int]) -> Pairs:
    pixels = crop(pairs.scans.pixels, shape, pairs.scans.px_per_symbol)
    return Pairs(crop(pairs.templates, shape), replace(pairs.scans, pixels=pixels))


def trimmed(pairs: Pairs) -> Pairs:
    rows, columns = (n - 2 * BORDER_SYMBOLS for n in pairs.scans.symbols)
    return cropped(pairs, (rows, columns))


def picked(pairs: Pairs, indices: list[int]) -> Pairs:
    return Pairs(pairs.templates[indices], replace(pairs.scans, pixels=pairs.scans.pixels[indices]))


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


FILTER_SYMBOLS = 2 * BORDER_SYMBOLS + 1
MOST_COPIES, FEWEST_COPIES = 32, 4
# In dots: for all simulated prints together, the least for one, and for one pair of the filter's.
WORK, LEAST_WORK, FILTER_WORK = 2_000_000, 1_500, 80_000


@dataclass(frozen=True)
class Errors:
    """Root mean square errors in grey levels from 0 to 1, one for each pair."""

    calibrated: Floats
    linear: Floats
    flat: Floats
    """Of the scan's own mean grey, for scale."""


def fit_filter(pairs: Pairs) -> Floats:
    """Weights from 7x7 symbols and a constant to each pixel of the middle symbol."""
    pairs = affordable(pairs, FILTER_WORK)
    cells = _cells(trimmed(pairs))
    gram, moments = np.zeros((FILTER_SYMBOLS**2 + 1,) * 2), 0.0
    for template, greys in zip(pairs.templates, cells, strict=True):
        inputs = _windows(template)
        gram, moments = gram + inputs.T @ inputs, moments + inputs.T @ greys
    return np.linalg.lstsq(gram, moments)[0]


def prediction_errors(
    pairs: Pairs, simulator: Simulator, weights: Floats, seed: Seed, pairs_in_all: int
) -> Errors:
    """`pairs_in_all` share the work: with many, each is judged by a smaller central part."""
    copies = int(np.clip(WORK / pairs_in_all / LEAST_WORK, FEWEST_COPIES, MOST_COPIES))
    errors = []
    for index in range(len(pairs)):
        pair = affordable(pairs[index : index + 1], WORK / pairs_in_all / copies)
        [real] = _cells(trimmed(pair))
        prints = _cells(trimmed(simulator.twins(pair, seed.child(index), copies)))
        # The mean of a few prints keeps some of their noise, which the channel's mean has not.
        leftover = prints.var(axis=0, ddof=1).mean() / copies
        calibrated = max(np.square(prints.mean(axis=0) - real).mean() - leftover, 0)
        linear = np.square(_windows(pair.templates[0]) @ weights - real).mean()
        errors.append([calibrated, linear, real.var()])
    return Errors(*np.sqrt(errors).T)


def _windows(template: Patterns) -> Floats:
    windows = sliding_window_view(template, (FILTER_SYMBOLS,) * 2).reshape(-1, FILTER_SYMBOLS**2)
    return np.column_stack([windows, np.ones(len(windows))])


def _cells(pairs: Pairs) -> Floats:
    """(codes, symbols, pixels of a symbol)."""
    k, (rows, columns) = pairs.scans.px_per_symbol, pairs.scans.symbols
    cells = grey(pairs.scans.pixels).reshape(-1, rows, k, columns, k).swapaxes(2, 3)
    return cells.reshape(-1, rows * columns, k * k)


FITTED, HELD_OUT = "fitted", "held out"
OTSU_BER, LDA_BER = "Otsu BER", "LDA BER"
MOST_CODES, RESAMPLES = 24, 2000
# For each of the two groups: how many prints are simulated, and about how many dots each has.
SIMULATED_PRINTS, PRINT_WORK = 96, 8_000


@dataclass(frozen=True)
class Group:
    """Real pairs, and their ids."""

    pairs: Pairs
    ids: list[str]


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
def check(simulator: Simulator, fitted: Group, held_out: Group, seed: Seed) -> Checks:
    groups = {FITTED: fitted, HELD_OUT: held_out}
    log.info("Comparing real and simulated scans")
    crops, real, simulated = {}, {}, {}
    for name, group in groups.items():
        some = picked(group.pairs, spread_over(list(range(len(group.ids))), MOST_CODES))
        crops[name] = affordable(some, PRINT_WORK)
        twins = simulator.twins(crops[name], seed.child(name), SIMULATED_PRINTS // len(some))
        real[name], simulated[name] = trimmed(crops[name]), trimmed(twins)

    # The attack learns from as many symbols on either side.
    copies = len(simulated[FITTED]) // len(real[FITTED])
    of_real, of_simulated = (
        _measurer(real[FITTED], seed),
        _measurer(simulated[FITTED][::copies], seed),
    )
    rows = []
    for name in groups:
        predicted = of_simulated(simulated[name])
        for statistic, values in of_real(real[name]).items():
            drawn = seed.generator().choice(predicted[statistic], (RESAMPLES, len(values)))
            low, high = np.quantile(drawn.mean(axis=1), [TAIL, 1 - TAIL])
            rows.append((name, statistic, values.mean(), predicted[statistic].mean(), low, high))

    one_print = fitted.ids == held_out.ids
    # Against a crowd of varied prints, a network would only learn to know this one.
    rival = simulator.without_variation() if one_print else simulator
    lessons = trimmed(rival.twins(crops[FITTED], seed.child("lessons"), 4))
    test = trimmed(rival.twins(crops[HELD_OUT], seed.child("test")))
    return Checks(
        pd.DataFrame(rows, columns=["codes", "statistic", "real", "simulated", "low", "high"]),
        _predictions(simulator, groups, seed.child("mean")),
        tell_apart(
            (real[FITTED], lessons), (real[HELD_OUT], test), seed.child("network"), one_print
        ),
        real[HELD_OUT],
        simulated[HELD_OUT],
    )


def _measurer(training: Pairs, seed: Seed) -> Callable[[Pairs], dict[str, Floats]]:
    """A function that gives each code's statistics, with an LDA attack learnt from `training`."""
    spec, runtime = LdaSpec(), Runtime(seed)
    model = lda.fit(spec, training, training, runtime)

    def measure(pairs: Pairs) -> dict[str, Floats]:
        levels, k = grey(pairs.scans.pixels), pairs.scans.px_per_symbol
        misread = lda.estimate(spec, model, pairs.scans, runtime) != pairs.templates
        return {
            OTSU_BER: otsu_flips(pairs).mean(axis=(1, 2)),
            LDA_BER: misread.mean(axis=(1, 2)),
            "Correlation with the template": template_correlations(pairs),
            "Mean grey": levels.mean(axis=(1, 2)),
            "Standard deviation of grey": levels.std(axis=(1, 2)),
            "Autocorrelation a symbol down": correlations(levels[:, k:], levels[:, :-k]),
            "Autocorrelation a symbol across": correlations(levels[..., k:], levels[..., :-k]),
        }

    return measure


def _predictions(simulator: Simulator, groups: dict[str, Group], seed: Seed) -> pd.DataFrame:
    log.info("Comparing the mean prediction with a linear filter")
    weights, total = fit_filter(groups[FITTED].pairs), sum(len(g.ids) for g in groups.values())
    tables = []
    for name, group in groups.items():
        errors = prediction_errors(group.pairs, simulator, weights, seed.child(name), total)
        columns = {f"{kind}_rmse": values for kind, values in vars(errors).items()}
        tables.append(pd.DataFrame({"id": group.ids, "codes": name} | columns))
    return pd.concat(tables, ignore_index=True)
