"""Table 1 of Pulfer et al. (2022), from the methods that pulfer2022.yaml names."""

from typing import Any

import pandas as pd

from cdplab.evaluation.published import Tables


def simulated(figure: Any, tables: Tables) -> float:
    rows = tables.metrics
    rows = rows[(rows["threat"] != "control") & (rows["symbols"] == rows["symbols"].max())]
    keys = ["authenticator", "printer", "fake_printer"]
    rows = rows[(rows[keys] == figure[keys]).all(axis=1)]
    if pd.notna(figure["trained_on_printer"]):
        rows = rows[rows["seen"] == (figure["trained_on_printer"] == figure["fake_printer"])]
    return rows[figure["metric"]].mean()
