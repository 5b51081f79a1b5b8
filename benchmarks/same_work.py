"""The same computation done by cdplab and by a library, with a check that the results agree."""

import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import scipy_baseline
from cdplab.attacks import LDA
from cdplab.attacks.symbol_classifiers import symbol_features
from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.images import Floats, Patterns, Pixels
from cdplab.seeds import Seed
from measuring import Ratio
from prints import Shop


def channel_ratio(seed: Seed, count: int = 20, symbols: int = 228) -> Iterator[Ratio]:
    devices = load_printer("indigo5500"), load_scanner("v850-2400")
    times = []
    for number, code in enumerate(Shop("indigo5500", seed).templates("timed", count, symbols)):
        print_seed = seed.child(number)
        plain_s, plain = _timed(scipy_baseline.print_and_scan, code, *devices, print_seed)
        our_s, ours = _timed(print_and_scan, code[None], *devices, [print_seed])
        # The baseline saves time by taking samples as flat where a pixel's edge cuts them.
        assert np.abs(ours.pixels[0].astype(int) - plain).mean() < 2, "the channels differ"
        times.append((plain_s, our_s))
    medians = [1e3 * statistics.median(each) for each in zip(*times, strict=True)]
    work = f"Print and scan a code of {symbols}x{symbols}"
    yield Ratio(work, *(f"{ms:.0f} ms" for ms in medians), medians[0] / medians[1])


def lda_ratios(seed: Seed, symbols: int = 100, scanner: str = "v850-9600") -> Iterator[Ratio]:
    """As in Yadav et al. (2019): 5 codes to learn from, and 40 to estimate."""
    pairs = Shop("phaser6500", seed).pairs("attacker", 45, scanner, symbols)
    training, test = pairs[:5], pairs[5:]

    def features(pixels: Pixels) -> Floats:
        return np.concatenate(list(symbol_features("f2", pixels, pairs.scans.px_per_symbol)))

    def with_scikit_learn() -> Patterns:
        matrix = np.concatenate([features(pixels) for pixels in training.scans.pixels])
        model = LinearDiscriminantAnalysis().fit(matrix, training.templates.ravel())
        del matrix
        estimates = [model.predict(features(pixels)) for pixels in test.scans.pixels]
        return np.reshape(estimates, test.templates.shape)

    def with_cdplab() -> Patterns:
        return LDA(features="f2").fit(*training.arrays).estimate(test.scans.pixels)

    figures, estimates = [], []
    for work in (with_scikit_learn, with_cdplab):
        tracemalloc.start()  # which sees numpy's arrays, and costs nothing beside work this coarse
        seconds, patterns = _timed(work)
        figures.append((seconds, tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
        estimates.append(patterns)
    assert np.mean(estimates[0] != estimates[1]) < 0.005, "the estimates differ"
    (plain_s, plain_mb), (our_s, our_mb) = figures
    yield Ratio(
        "LDA with F2, fit and predict", f"{plain_s:.1f} s", f"{our_s:.1f} s", plain_s / our_s
    )
    yield Ratio("Its peak memory", f"{plain_mb:.0f} MB", f"{our_mb:.0f} MB", plain_mb / our_mb)


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result
