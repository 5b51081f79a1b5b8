"""Writes report.html."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from cdplab.evaluation.summary import first_point
from cdplab.report import findings
from cdplab.report.page import Page, Picture
from cdplab.report.papers import paper_report
from cdplab.report.tables import published_tables, result_tables
from cdplab.report.theory_plots import theory_findings
from cdplab.stages.context import Context
from cdplab.storage.atomic import atomic_path
from cdplab.storage.tables import read_tables


def run(
    job: Context,
    tables: Path,
    theory: Path | None,
    paper: str | None,
    figures: Path,
    name: str,
    settings: dict[str, Any],
    ignoring_template: list[str],
) -> None:
    estimation, metrics = read_tables(job.results, "estimation", "metrics")
    defences = metrics[~metrics["authenticator"].isin(ignoring_template)]
    headline = first_point(metrics)
    sentences = theory_findings(*read_tables(job.results, "theory", "minimax")) if theory else []
    shown = result_tables(estimation, defences, metrics)
    if paper:
        [published] = read_tables(job.results, "published")
        sentences += paper_report(paper).findings(published, metrics)
        shown += published_tables(published)
    sentences += findings.findings(first_point(estimation), defences.filter(headline.index, axis=0))
    captions = json.loads(figures.read_text())["captions"]
    page = Page(
        name,
        settings,
        job.provenance["identity"],
        _scope(headline),
        sentences,
        findings.warnings(metrics, ignoring_template),
        findings.controls(metrics, ignoring_template),
        shown,
        [Picture(job.results / "figures" / f"{stem}.png", text) for stem, text in captions.items()],
    )
    with atomic_path(job.results / "report.html") as partial:
        partial.write_text(page.render(), encoding="utf-8")
    job.vouch()


def _scope(headline: pd.DataFrame) -> str:
    row = headline.iloc[0]
    scope = f"Findings are for {row['originals']} test codes, scored over {row['symbols']} by "
    scope += f"{row['symbols']} symbols."
    if point := findings.describe_point(headline):
        scope += f" They and the curves are for the sweep's first point ({point}); tables hold all."
    if (replicates := headline["replicate"].nunique()) > 1:
        scope += f" Rates are means over {replicates} replicates, and curves show the first."
    return scope
