"""Comparing the calibrated channel with real scans, above all with those it wasn't fitted to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cdplab.attacks import lda
from cdplab.calibration.classifier import Accuracy, tell_apart
from cdplab.calibration.mean_prediction import fit_filter, prediction_errors
from cdplab.calibration.simulator import (
    Simulator,
    affordable,
    picked,
    spread_over,
    trimmed,
)
from cdplab.config.attacks import LdaSpec
from cdplab.evaluation.intervals import TAIL
from cdplab.images import Floats, Pairs, grey
from cdplab.runtime import Runtime, log
from cdplab.seeds import Seed
from cdplab.studies.presets.statistics import correlations, otsu_flips, template_correlations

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
