"""What the report adds for an experiment that repeats a paper."""

import importlib
from collections.abc import Iterator
from typing import Protocol

import pandas as pd

from cdplab.evaluation.summary import Evidence, swept_columns
from cdplab.report.pictures import Specimen
from cdplab.report.style import Plot
from cdplab.studies.papers.published import Paper


class PaperReport(Protocol):
    """Its tables have the columns that `Cast.rows` adds."""

    def plots(self, scores: pd.DataFrame, samples: list[Specimen]) -> Iterator[Plot]:
        """The paper's own figures, from such `scores` as `score_plots` takes."""

    def findings(self, published: pd.DataFrame, metrics: pd.DataFrame) -> list[str]:
        """How the run compares with the paper."""


def paper_plots(paper: Paper, scores: pd.DataFrame, samples: list[Specimen]) -> Iterator[Plot]:
    return _report_of(paper).plots(paper.casts[0].rows(scores[~scores["withdrawn"]]), samples)


def paper_findings(paper: Paper, published: pd.DataFrame, metrics: pd.DataFrame) -> list[str]:
    played = pd.concat(cast.rows(Evidence.of(metrics).printed) for cast in paper.casts)
    return [*_left_uncompared(published), *_report_of(paper).findings(published, played)]


def comparable(published: pd.DataFrame) -> pd.DataFrame:
    """The figures of scans at the paper's resolution, each as its mean over the replicates.

    `measured` holds the figure, and `origin` says whether it is `real` or `simulated`.
    """
    rows = published[published["px_per_symbol"] == published["published_px_per_symbol"]]
    rows = rows.assign(
        measured=rows["real"].fillna(rows["simulated"]),
        origin=rows["real"].notna().map({True: "real", False: "simulated"}),
        fitted=rows["fitted"] & rows["real"].isna(),
    )
    keys = [*swept_columns(published), "table", "row", "metric", "published", "fitted", "origin"]
    return rows.groupby(keys, sort=False)["measured"].mean().reset_index()


def _left_uncompared(published: pd.DataFrame) -> Iterator[str]:
    theirs, ours = published["published_px_per_symbol"].iloc[0], published["px_per_symbol"].dropna()
    if ours.empty:
        yield "No method or printer of this run is one of the paper's, so nothing is compared."
    elif len(unlike := ours[ours != theirs]):
        resolutions = " or ".join(f"{px:g}" for px in sorted(set(unlike)))
        yield (
            f"The paper's figures are for scans at {theirs} px per symbol, so those from scans at "
            f"{resolutions} aren't compared with them."
        )


def _report_of(paper: Paper) -> PaperReport:
    return importlib.import_module(f"cdplab.studies.papers.{paper.name}_report")
