"""Writes report.html."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cdplab.evaluation.summary import first_point
from cdplab.report import checks, findings
from cdplab.report.page import Page, Picture
from cdplab.report.papers import paper_report
from cdplab.report.roles import Roles
from cdplab.report.tables import Table, published_tables, result_tables
from cdplab.report.theory_plots import theory_findings
from cdplab.stages.context import Context
from cdplab.storage.atomic import atomic_path
from cdplab.storage.hdf5 import read_arrays
from cdplab.storage.tables import read_tables


@dataclass(frozen=True)
class DataRecord:
    notes: list[str]
    unpaired: list[str]
    imports: list[Path]

    def unused(self) -> Table:
        reasons = dict.fromkeys(self.unpaired, "No file with its id to pair it with.")
        for path in self.imports:
            reasons |= read_arrays(path, "image set", slice(0))[0]["provenance"]["left_out"]
        cells = pd.DataFrame(list(reasons.items()), columns=["File", "Reason"])
        return Table("Files left out", "No rate counts these.", cells, folded=True)


def run(
    job: Context,
    tables: Path,
    theory: Path | None,
    paper: str | None,
    figures: Path,
    name: str,
    settings: dict[str, Any],
    roles: Roles,
    data: DataRecord | None,
) -> None:
    estimation, metrics = read_tables(job.results, "estimation", "metrics")
    headline = first_point(metrics)
    sentences = theory_findings(*read_tables(job.results, "theory", "minimax")) if theory else []
    shown = result_tables(estimation, roles.defences(metrics), metrics)
    if paper:
        [published] = read_tables(job.results, "published")
        sentences += paper_report(paper).findings(published, metrics)
        shown += published_tables(published)
    sentences += findings.findings(first_point(estimation), headline, roles)
    warnings, origin = (
        checks.warnings(estimation, metrics, roles),
        "Every print and scan here is simulated.",
    )
    if data:
        warnings, origin = data.notes + warnings, "The originals are real scans."
        if len((unused := data.unused()).cells):
            shown.append(unused)
            warnings.append(
                f"{len(unused.cells)} files had no partner or didn't register, and are listed "
                "under Details. A verifier would refuse such a scan, but the rates leave it out."
            )
    captions = json.loads(figures.read_text())["captions"]
    page = Page(
        name,
        settings,
        job.provenance["identity"],
        f"{origin} {_scope(headline)}",
        sentences,
        warnings,
        checks.controls(metrics, roles),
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
        scope += f" They and the curves are for the first point ({point}); Details holds all."
    if (replicates := headline["replicate"].nunique()) > 1:
        scope += f" Rates are means over {replicates} replicates, and curves show the first."
    return scope
