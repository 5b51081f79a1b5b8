"""What the report adds for an experiment that repeats a paper."""

import importlib
from collections.abc import Iterator
from typing import Protocol

import pandas as pd

from cdplab.evaluation.summary import swept_columns
from cdplab.report.sample_pictures import Sample
from cdplab.report.style import Plot


class PaperReport(Protocol):
    def plots(self, scores: pd.DataFrame, samples: list[Sample]) -> Iterator[Plot]:
        """The paper's own figures, from such `scores` as `score_plots` takes."""

    def findings(self, published: pd.DataFrame, metrics: pd.DataFrame) -> list[str]:
        """How the run compares with the paper."""


def paper_report(paper: str) -> PaperReport:
    return importlib.import_module(f"cdplab.report.{paper}")


def over_replicates(published: pd.DataFrame) -> pd.DataFrame:
    """The figures that were simulated, each as its mean."""
    keys = [*swept_columns(published), "table", "row", "metric", "published", "fitted"]
    means = published.groupby(keys, sort=False)["simulated"].mean()
    return means.dropna().reset_index()
