"""Setting a run's figures beside a paper's.

A paper is a module with a function `simulated`, and a CSV of the same name that holds its figures.
"""

import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cdplab.evaluation.summary import swept_columns
from cdplab.storage.tables import read_table


class Tables(NamedTuple):
    estimation: pd.DataFrame
    metrics: pd.DataFrame
    scores: pd.DataFrame


def published_table(paper: str, tables: Tables) -> pd.DataFrame:
    """Every figure of the paper for each point and replicate, blank if its method wasn't run."""
    module = importlib.import_module(f"cdplab.evaluation.{paper}")
    figures = read_table(Path(__file__).with_name(f"{paper}.csv"))
    return pd.DataFrame(
        labels
        | {key: figure[key] for key in ("table", "row", "metric", "published")}
        | {"simulated": module.simulated(figure, part), "fitted": figure["fitted"]}
        for labels, part in _each_point_and_replicate(tables)
        for _, figure in figures.iterrows()
    )


def _each_point_and_replicate(tables: Tables) -> Iterator[tuple[dict[str, object], Tables]]:
    keys = [*swept_columns(tables.metrics), "replicate"]
    for _, row in tables.metrics[keys].astype(object).drop_duplicates().iterrows():
        parts = (table[(table[keys] == row).all(axis=1)] for table in tables)
        yield dict(zip(keys, row, strict=True)), Tables(*parts)
