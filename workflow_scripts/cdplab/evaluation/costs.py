"""What an attacker gains by spending more, and signs that an attack is weaker than it should be."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cdplab.evaluation.summary import DEFENCE, over_replicates, swept_columns

COSTS = ["training_codes", "attacker_ppi", "prints_used"]
# Swept settings that are one of those costs under another name.
_COST_SETTINGS = (".training_codes", "splits.attacker", ".scanner", "attacker_scanner", ".prints")
# Standard errors by which a better-informed attack may trail before it is suspect.
TOLERANCE = 3


def with_means(estimation: pd.DataFrame) -> pd.DataFrame:
    """Means over replicates, at the first value of each swept setting that isn't a cost."""
    swept = swept_columns(estimation)
    fixed = [key for key in swept if not key.endswith(_COST_SETTINGS)]
    rows = estimation[(estimation[fixed] == estimation[fixed].iloc[0]).all(axis=1)]
    rows = rows.fillna({"training_printer": "", "attacker_ppi": 0})
    keys = list(dict.fromkeys([*swept, "printer", "attack", "recipe", "training_printer", *COSTS]))
    return rows.groupby(keys, sort=False)[["ber", "ber_std", "codes"]].mean().reset_index()


def cost_curves(estimation: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each cost, the longest series of attacks that differ in that cost alone."""
    rows, curves = with_means(estimation), {}
    for cost in COSTS:
        held = ["printer", "recipe", "training_printer", *(c for c in COSTS if c != cost)]
        series = [part.drop_duplicates(cost) for _, part in rows.groupby(held, sort=False)]
        if len(longest := max(series, key=len)) > 1:
            curves[cost] = longest.sort_values(cost)
    return curves


def pass_rates(curve: pd.DataFrame, metrics: pd.DataFrame) -> pd.DataFrame:
    """Each authenticator's highest share of fakes accepted, at each point of a cost curve."""
    keys = [*swept_columns(metrics), "printer", "attack"]
    rows = over_replicates(metrics).merge(curve, on=keys)
    if rows.empty:  # the curve's attacks met no defence
        return rows
    rows = rows[
        (rows["symbols"] == rows["symbols"].max()) & (rows["scanner"] == rows["scanner"][0])
    ]
    # The same reprinters at every point, or the curve would show their differences too.
    points = rows.drop_duplicates([*keys, "fake_printer"])["fake_printer"].value_counts()
    rows = rows[rows["fake_printer"].isin(points.index[points == points.max()])]
    return rows.loc[rows.groupby([*keys, "authenticator"], sort=False)["p_fa"].idxmax()]


def estimators_out_of_order(estimation: pd.DataFrame) -> Iterator[tuple[Any, Any]]:
    """(better informed, simpler) wherever the first has more of everything, yet errs more."""
    rows = with_means(estimation)
    rows["own_printer"] = rows["training_printer"] == rows["printer"]
    for _, group in rows.groupby("printer", sort=False):
        means = group[[*COSTS, "own_printer"]].astype(float)
        for index, better in group.iterrows():
            lead = means.loc[[index]].to_numpy() - means
            comparable = (group["recipe"] == better["recipe"]) | (group["training_codes"] == 0)
            error = np.hypot(group["ber_std"], better["ber_std"]) / np.sqrt(better["codes"])
            beaten = better["ber"] - group["ber"] > TOLERANCE * error
            informed = (lead >= 0).all(axis=1) & (lead > 0).any(axis=1)
            if not (simpler := group[comparable & informed & beaten]).empty:
                yield better, simpler.loc[simpler["ber"].idxmin()]


def adaptive_gains(metrics: pd.DataFrame, adaptive: list[tuple[str, str, str]]) -> pd.DataFrame:
    """Each (attack, estimator, target)'s rows, with the estimator's beside them as `…_plain`.

    The plain fakes are those of the same reprinter or, if it made none, those that pass most.
    """
    # Replicates stay apart: an attack may break one trained model and not the next.
    keys = [*swept_columns(metrics), "replicate", *DEFENCE]
    parts = []
    for attack, estimator, target in adaptive:
        own = metrics[metrics["authenticator"] == target]
        aware, plain = (own[own["attack"] == name] for name in (attack, estimator))
        pairs = aware.merge(plain, on=keys, suffixes=("", "_plain"))
        pairs["same"] = pairs["fake_printer"] == pairs["fake_printer_plain"]
        ranked = pairs.sort_values(["same", "p_fa_plain"], kind="stable")
        parts.append(ranked.drop_duplicates([*keys, "fake_printer"], keep="last"))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
