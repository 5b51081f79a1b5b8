"""Table 1 of Pulfer et al. (2022)."""

from typing import Any

import pandas as pd

from cdplab.evaluation.summary import at_largest_area
from cdplab.studies.papers.published import Measured, Tables

PX_PER_SYMBOL = 3  # 2400 ppi


def measure(figure: Any, tables: Tables) -> Measured:
    rows = tables.metrics[tables.metrics["authenticator_part"] == figure["authenticator"]]
    rows = of_known_attacks(rows)
    if pd.notna(known := figure["trained_on_printer"]):
        models = rows.loc[rows["seen"] & (rows["fake_printer"] == known), "trained_on"]
        rows = rows[rows["trained_on"].isin(models)]
    keys = ["printer", "fake_printer"]
    rows = rows[(rows[keys] == figure[keys]).all(axis=1)]
    px_per_symbol = tuple(tables.cast.px_per_symbol())
    return Measured(rows[figure["metric"]].mean(), px_per_symbol, tuple(rows["attack"]))


def of_known_attacks(metrics: pd.DataFrame) -> pd.DataFrame:
    """Whole codes under an attack that the model was trained on, whichever printer reprints."""
    printed = metrics[~metrics["threat"].isin(["control", "swapped"])]
    known = printed.groupby(["authenticator", "trained_on", "attack"])["seen"].transform("any")
    return at_largest_area(printed[known.astype(bool)])
