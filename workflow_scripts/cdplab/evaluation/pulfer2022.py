"""Table 1 of Pulfer et al. (2022), from the methods that pulfer2022.yaml names."""

from typing import Any

import pandas as pd

from cdplab.evaluation.published import Tables
from cdplab.evaluation.summary import at_largest_area


def simulated(figure: Any, tables: Tables) -> float:
    rows = of_known_attacks(tables.metrics)
    keys = ["authenticator", "printer", "fake_printer"]
    rows = rows[(rows[keys] == figure[keys]).all(axis=1)]
    if pd.notna(figure["trained_on_printer"]):
        rows = rows[rows["trained_on"].str.endswith(f" on {figure['trained_on_printer']}")]
    return rows[figure["metric"]].mean()


def of_known_attacks(metrics: pd.DataFrame) -> pd.DataFrame:
    """Whole codes under an attack that the model was trained on, whichever printer reprints."""
    known = metrics.groupby(["authenticator", "trained_on", "attack"])["seen"].transform("any")
    return at_largest_area(metrics[known])
