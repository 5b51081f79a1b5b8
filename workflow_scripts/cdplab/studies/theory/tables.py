"""The theory's two tables: error rates on given channels, and the minimax game over channels."""

import math
from collections.abc import Iterator
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdplab.channel.memoryless import level_probabilities
from cdplab.config.devices import ChannelFamily, MemorylessSpec
from cdplab.images import Floats
from cdplab.seeds import Seed
from cdplab.studies.theory.error_rates import (
    Hypotheses,
    OperatingPoint,
    colour_counts,
    exact_binomial,
    importance_sampling,
    monte_carlo,
    opponent_ber,
    reprint_hypotheses,
    saddlepoint,
)
from cdplab.studies.theory.settings import GameSpec, Grid, Levels, TheorySpec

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
        _play(game, counts, spec.miss_rate).assign(
            game=name, levels=game.levels, **_describe(game), **shared
        )
        for name, game in spec.games.items()
    ]
    played = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return played.reindex(columns=MINIMAX_COLUMNS)


def _play(game: GameSpec, counts: NDArray[np.int64], miss_rate: float) -> pd.DataFrame:
    """P_fa for every pair of choices, with each best reply and the minimax pair marked.

    The opponent maximises P_fa, and the defender minimises that maximum. The test is always the
    best one against the opponent's actual channel.
    """
    solve = exact_binomial if game.levels == "binary" else saddlepoint
    rows = []
    for sigma in _values(game.defender_sigma):
        defender = _channel(game, sigma)
        ber = opponent_ber(counts, defender)
        for ratio in _values(game.sigma_ratio):
            test = reprint_hypotheses(counts, defender, _channel(game, sigma * ratio), game.levels)
            point = solve(test, miss_rate)
            rows.append(
                {
                    "defender_sigma": sigma,
                    "sigma_ratio": ratio,
                    "opponent_sigma": round(sigma * ratio, 10),
                    "opponent_ber": ber,
                    **point.p_fa_columns,
                    "reliable": point.reliable,
                }
            )
    table = pd.DataFrame(rows)
    # Rounded, so that among equal payoffs the lowest sigma wins and not a rounding error.
    payoffs = table["log10_p_fa"].round(8)
    replies = payoffs.loc[payoffs.groupby(table["defender_sigma"]).idxmax()]
    table["best_reply"] = table.index.isin(replies.index)
    table["minimax"] = table.index == replies.idxmin()
    return table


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


def _values(grid: Grid) -> list[float]:
    """Rounded, so that a table shows 0.94 and not 0.9400000000000001."""
    return np.linspace(grid.low, grid.high, grid.points).round(10).tolist()


def _channel(game: GameSpec, sigma: float) -> Floats:
    family = game.model_dump(include=set(ChannelFamily.model_fields))
    # Unvalidated: a multiple of the defender's sigma may lie outside a preset's range.
    return level_probabilities(MemorylessSpec.model_construct(**family, sigma=sigma))
