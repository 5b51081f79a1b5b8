"""Reading the result tables back, for the figures and the report."""

from pathlib import Path

import pandas as pd

from cdplab.evaluation.summary import swept_columns
from cdplab.storage.tables import read_table


def read_theory(results: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    return read_table(results / "theory.csv"), read_table(results / "minimax.csv")


def first_point(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a sweep's first point and, where areas differ, of the largest."""
    swept = swept_columns(table)
    rows = table[(table[swept] == table[swept].iloc[0]).all(axis=1)]
    return rows[rows["symbols"] == rows["symbols"].max()] if "symbols" in rows else rows
