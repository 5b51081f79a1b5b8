"""Setting a run's figures beside a paper's.

A paper is a module with a function `simulated`, and a CSV of the same name that holds its figures.
"""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from cdplab.evaluation.summary import swept_columns
from cdplab.evaluation.trials import Trial
from cdplab.storage.scores import read_scores
from cdplab.storage.tables import read_table


@dataclass(frozen=True)
class Tables:
    """The results of one point and replicate."""

    estimation: pd.DataFrame
    metrics: pd.DataFrame
    trials: list[Trial]
    _read: dict[tuple[str, str], "pd.Series[float]"] = field(default_factory=dict)

    def scores(self, authenticator: str, attack: str) -> "pd.Series[float]":
        """Of the test codes, at the largest area."""
        if (authenticator, attack) not in self._read:
            own = [trial for trial in self.trials if trial.labels["authenticator"] == authenticator]
            paths = [path for trial in own for path in trial.test_scores.get(attack, [])]
            rows = pd.DataFrame({"score": [], "symbols": []})
            if paths:
                rows = read_scores(paths, list(rows.columns))
            largest = rows[rows["symbols"] == self.metrics["symbols"].max()]
            self._read[authenticator, attack] = largest["score"]
        return self._read[authenticator, attack]


def published_table(
    paper: str, estimation: pd.DataFrame, metrics: pd.DataFrame, trials: list[Trial]
) -> pd.DataFrame:
    """Every figure of the paper for each point and replicate, blank if its method wasn't run."""
    module = importlib.import_module(f"cdplab.evaluation.{paper}")
    figures = read_table(Path(__file__).with_name(f"{paper}.csv"))
    return pd.DataFrame(
        labels
        | {key: figure[key] for key in ("table", "row", "metric", "published")}
        | {"simulated": module.simulated(figure, part), "fitted": figure["fitted"]}
        for labels, part in _each_point_and_replicate(estimation, metrics, trials)
        for _, figure in figures.iterrows()
    )


def _each_point_and_replicate(
    estimation: pd.DataFrame, metrics: pd.DataFrame, trials: list[Trial]
) -> Iterator[tuple[dict[str, object], Tables]]:
    keys = [*swept_columns(metrics), "replicate"]
    for _, row in metrics[keys].astype(object).drop_duplicates().iterrows():
        labels = dict(zip(keys, row, strict=True))
        estimated, measured = (t[(t[keys] == row).all(axis=1)] for t in (estimation, metrics))
        own = [trial for trial in trials if labels.items() <= trial.labels.items()]
        yield labels, Tables(estimated, measured, own)
