"""The theory's two result tables."""

import math
from collections.abc import Iterator
from typing import Any, get_args

import pandas as pd

from cdplab.channel.memoryless import level_probabilities
from cdplab.config.devices import ChannelFamily
from cdplab.seeds import Seed
from cdplab.studies.theory.binomial import exact_binomial
from cdplab.studies.theory.game import play
from cdplab.studies.theory.hypotheses import (
    Hypotheses,
    colour_counts,
    opponent_ber,
    reprint_hypotheses,
)
from cdplab.studies.theory.operating_point import OperatingPoint
from cdplab.studies.theory.saddlepoint import saddlepoint
from cdplab.studies.theory.sampling import importance_sampling, monte_carlo
from cdplab.studies.theory.settings import Levels, TheorySpec

# Plain Monte Carlo is run only where it can expect this many errors of each kind.
FEWEST_ERRORS = 50

MINIMAX_COLUMNS = [
    *("game", "levels", "family", "shape", "ink_level", "paper_level", "symbols", "p_miss"),
    *("defender_sigma", "sigma_ratio", "opponent_sigma", "opponent_ber"),
    *("p_fa", "log10_p_fa", "reliable", "best_reply", "minimax"),
]


def error_rate_table(spec: TheorySpec, seed: Seed) -> pd.DataFrame:
    """One row for each `channel`, `levels` and `method`."""
    rows = []
    for name, case in spec.channels.items():
        symbols, miss_rate = case.symbols or spec.symbols, case.miss_rate or spec.miss_rate
        counts, reprint = colour_counts(symbols, spec.ink_share), case.opponent or case.defender
        defender, opponent = level_probabilities(case.defender), level_probabilities(reprint)
        setting = {
            **_describe(case.defender),
            "sigma": case.defender.sigma,
            **{f"opponent_{key}": value for key, value in _describe(reprint).items()},
            "opponent_sigma": reprint.sigma,
            "opponent_ber": opponent_ber(counts, defender),
            "symbols": symbols,
            "p_miss": miss_rate,
        }
        for levels in get_args(Levels):
            test = reprint_hypotheses(counts, defender, opponent, levels)
            rows += [
                {
                    "channel": name,
                    "levels": levels,
                    "method": method,
                    **setting,
                    "threshold": point.threshold,
                    **point.p_fa_columns,
                    "relative_error": point.relative_error,
                    "reliable": point.reliable,
                }
                for method, point in _methods(spec, test, miss_rate, seed.child(name, levels))
            ]
    return pd.DataFrame(rows)


def minimax_table(spec: TheorySpec) -> pd.DataFrame:
    """One row for each `game`, `defender_sigma` and `sigma_ratio`; only columns if no games."""
    counts = colour_counts(spec.symbols, spec.ink_share)
    shared = {"symbols": spec.symbols, "p_miss": spec.miss_rate}
    tables = [
        play(game, counts, spec.miss_rate).assign(
            game=name, levels=game.levels, **_describe(game), **shared
        )
        for name, game in spec.games.items()
    ]
    played = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return played.reindex(columns=MINIMAX_COLUMNS)


def _methods(
    spec: TheorySpec, test: Hypotheses, miss_rate: float, seed: Seed
) -> Iterator[tuple[str, OperatingPoint]]:
    """Every method that can be applied to this test."""
    if test.is_binary:
        yield "exact", exact_binomial(test, miss_rate)
    yield "saddlepoint", (forecast := saddlepoint(test, miss_rate))
    yield (
        "importance_sampling",
        importance_sampling(test, miss_rate, spec.importance_samples, seed.child("importance")),
    )
    if spec.monte_carlo_samples * min(miss_rate, math.exp(forecast.log_p_fa)) >= FEWEST_ERRORS:
        yield "monte_carlo", monte_carlo(test, miss_rate, spec.monte_carlo_samples, seed)


def _describe(channel: ChannelFamily) -> dict[str, Any]:
    return {
        "family": channel.family,
        "shape": math.nan if channel.family == "lognormal" else channel.shape,
        "ink_level": channel.ink_level,
        "paper_level": channel.paper_level,
    }
