"""Time to the same accuracy: cdplab's recipes against the published ones.

Both sides run through cdplab's own training loop, with its precision and its data on the device, so
only the recipe differs. The published ones are read from the paper experiments.
"""

import itertools
import math
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from cdplab import evaluate
from cdplab.attacks import Compact
from cdplab.authenticators import Mismatch, ResNet18
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.workflow.plan import load_plan
from measuring import Ratio
from prints import Shop

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
# What Yadav et al. (2019) report of their best SAE. Here it has 8.7% after three epochs.
SAE_BER = 0.0875
AUC = 0.99
FIRST_STEPS, SEEDS = 25, 3


@dataclass(frozen=True)
class Race:
    fit: Callable[[Any, Runtime], Any]
    measure: Callable[[Any], float]
    """On codes that neither trained nor validated the model."""
    is_reached: Callable[[float], bool]
    seed: Seed
    limit_s: float

    def published(self, spec: Any) -> tuple[float, float]:
        """(seconds, figure) after the first epoch that reaches the goal, or passes the limit.

        Its rate is constant, so each call goes on from the checkpoint of the one before.
        """
        every_epoch = mock.patch("cdplab.learning.loop.CHECKPOINT_INTERVAL_S", 0)
        with tempfile.TemporaryDirectory() as folder, every_epoch:
            runtime = Runtime(self.seed.child("published"), "cpu", Path(folder, "checkpoint"))
            for epochs in itertools.count(1):
                model = self.fit(spec.with_settings(epochs=epochs, patience=None), runtime)
                seconds, figure = model.learnt.history[-1]["elapsed_s"], self.measure(model)
                if self.is_reached(figure) or seconds >= self.limit_s:
                    break
        return seconds, figure

    def ours(self, spec: Any) -> tuple[float, float]:
        """(seconds, figure) of the median seed."""
        return statistics.median_low(self._doubling_cycles(spec, seed) for seed in range(SEEDS))

    def _doubling_cycles(self, spec: Any, seed: int) -> tuple[float, float]:
        """One cycle can't be stopped early, so ever longer ones are trained, and all count."""
        seconds = 0.0
        for doublings in itertools.count():
            cycle = {"epochs": 1, "steps_per_epoch": FIRST_STEPS * 2**doublings}
            started = time.perf_counter()
            model = self.fit(spec.with_settings(**cycle), Runtime(self.seed.child(seed), "cpu"))
            seconds += time.perf_counter() - started
            figure = self.measure(model)
            if self.is_reached(figure):
                return seconds, figure
            if seconds >= self.limit_s:
                break
        return math.inf, figure

    def ratio(
        self, work: str, form: str, published: tuple[float, float], ours: tuple[float, float]
    ) -> Ratio:
        stopped = not self.is_reached(published[1])
        baseline = f"{'Stopped after ' if stopped else ''}{form.format(*published)}"
        return Ratio(work, baseline, form.format(*ours), published[0] / ours[0], at_least=stopped)


def attack_race(seed: Seed, limit_s: float) -> Iterator[Ratio]:
    """On the codes and devices of Yadav et al. (2019)."""
    pairs = Shop("phaser6500", seed).pairs("attacker", 80, "v850-9600", 100)
    training, validation, test = pairs[:59], pairs[59:60], pairs[60:]

    def error_rate(attack: Any) -> float:
        return float(np.mean(attack.estimate(test.scans.pixels) != test.templates))

    race = Race(
        lambda spec, runtime: spec.using(runtime).fit(
            *training.arrays, validation=validation.arrays
        ),
        error_rate,
        lambda ber: ber <= SAE_BER,
        seed,
        limit_s,
    )
    ours = race.ours(Compact(batch_size=8, learning_rate=0.04))
    # A pass over its patches would outlast the limit, so it is looked at more often.
    sae = _experiment("yadav2019").attacks["sae"].with_settings(steps_per_epoch=75)
    work = f"Estimation attack: time to a BER of {SAE_BER:.2%}"
    yield race.ratio(work, "{:.1f} s, at {:.2%}", race.published(sae), ours)


def authenticator_races(seed: Seed, limit_s: float) -> Iterator[Ratio]:
    """On the codes and devices of Pulfer et al. (2022), against the compact estimator's fakes."""
    training, validation, test = _tuples(seed, 96, 24, 100)

    def auc(detector: Any) -> float:
        return evaluate(*(detector.score(test[0], scans) for scans in test[1:])).auc

    race = Race(
        lambda spec, runtime: spec.using(runtime).fit(*training, validation=validation),
        auc,
        lambda value: value >= AUC,
        seed,
        limit_s,
    )
    ours = {
        "Supervised authenticator": race.ours(ResNet18(width=16, learning_rate=0.005)),
        "Originals-only authenticator": race.ours(Mismatch()),
    }
    # Its probabilities could tie, and lower its AUC.
    resnet = _experiment("pulfer2022").authenticators["resnet18"]
    published = race.published(resnet.with_settings(score="logit"))
    for name, result in ours.items():
        yield race.ratio(f"{name}: time to AUC {AUC}", "{:.1f} s, at {:.3f}", published, result)


def _tuples(seed: Seed, *counts: int) -> Iterator[tuple[Any, Any, Any]]:
    """The templates, originals and fakes of each split."""
    shop, spec, runtime = Shop("indigo5500", seed), Compact(), Runtime(seed, "cpu")
    own = shop.pairs("attacker", 60, "v850-6400", 64)
    estimator = spec.using(runtime).fit(*own[:55].arrays, validation=own[55:].arrays)
    for split, count in enumerate(counts):
        spied = shop.pairs(f"split {split}", count, "v850-6400", 228)
        estimates = estimator.estimate(spied.scans.pixels)
        originals = shop.scan(spied.templates, f"split {split}", "v850-2400", "verifier")
        fakes = shop.scan(estimates, f"fakes {split}", "v850-2400")
        yield spied.templates, originals.pixels, fakes.pixels


def _experiment(name: str) -> Any:
    return load_plan([EXPERIMENTS / f"{name}.yaml"]).spec
