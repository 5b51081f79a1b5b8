"""The minimax game between the defender's channel and the opponent's."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdplab.channel.memoryless import level_probabilities
from cdplab.config.devices import ChannelFamily, MemorylessSpec
from cdplab.images import Floats
from cdplab.studies.theory.binomial import exact_binomial
from cdplab.studies.theory.hypotheses import opponent_ber, reprint_hypotheses
from cdplab.studies.theory.saddlepoint import saddlepoint
from cdplab.studies.theory.settings import GameSpec, Grid


def play(game: GameSpec, counts: NDArray[np.int64], miss_rate: float) -> pd.DataFrame:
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


def _values(grid: Grid) -> list[float]:
    """Rounded, so that a table shows 0.94 and not 0.9400000000000001."""
    return np.linspace(grid.low, grid.high, grid.points).round(10).tolist()


def _channel(game: GameSpec, sigma: float) -> Floats:
    family = game.model_dump(include=set(ChannelFamily.model_fields))
    # Unvalidated: a multiple of the defender's sigma may lie outside a preset's range.
    return level_probabilities(MemorylessSpec.model_construct(**family, sigma=sigma))
