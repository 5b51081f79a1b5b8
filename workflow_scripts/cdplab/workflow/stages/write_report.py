"""Writes report.html."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cdplab.evaluation.summary import Roles, first_point
from cdplab.report import checks, findings
from cdplab.report.base import Picture, Table, describe_point, listed
from cdplab.report.findings import swapped_findings, swapped_tables
from cdplab.report.page import AnswerSection, Page, published_tables, result_tables
from cdplab.storage.formats import read_arrays
from cdplab.storage.tables import read_tables
from cdplab.studies.design import words as design_words
from cdplab.studies.design.answers import Answer, read_answer
from cdplab.studies.design.tables import design_tables
from cdplab.studies.papers.published import Paper
from cdplab.studies.papers.report import paper_findings
from cdplab.studies.theory.plots import theory_findings
from cdplab.workflow.stages.context import Context
from cdplab.workflow.stages.devices import read_calibrated
from cdplab.workflow.survey import read_survey


@dataclass(frozen=True)
class DataRecord:
    notes: list[str]
    left_out: dict[str, str]
    survey: Path
    areas: list[int]
    imports: list[Path]
    calibrations: dict[str, Path]
    """By the name of the real printer."""

    def origin(self) -> str:
        survey = read_survey(self.survey)
        (rows, columns), px = survey.symbols, survey.formats["verifier"].px_per_symbol
        text = f"The originals are real scans, of {columns} by {rows} symbols at {px} px each."
        if too_large := [str(area) for area in self.areas if area > min(rows, columns)]:
            text += f" They are too small for areas of {listed(too_large)}."
        for path in self.calibrations.values():
            fit = read_calibrated(path)
            text += (
                f" The calibrated devices were fitted to {fit.codes} codes outside the test split, "
                f"with a misfit of {fit.misfit:.1f}, where about 1 is perfect."
            )
        return text

    def devices(self) -> Iterator[Table]:
        for printer, path in self.calibrations.items():
            fit = read_calibrated(path)
            devices = {"printer": fit.printer, "scanner": fit.scanners["verifier"]}
            rows = [
                (device, setting, f"{value:g}")
                for device, spec in devices.items()
                for setting, value in spec
                if setting != "kind"
            ]
            cells = pd.DataFrame(rows, columns=["Device", "Setting", "Value"])
            note = "The command cdplab calibrate checks such a fit, and says what it assumes."
            yield Table(f"The devices calibrated on {printer}", note, cells, folded=True)

    def unused(self) -> Table:
        reasons = dict(self.left_out)
        for path in self.imports:
            reasons |= read_arrays(path, "image set", slice(0))[0]["provenance"]["left_out"]
        cells = pd.DataFrame(list(reasons.items()), columns=["File", "Reason"])
        return Table("Files left out", "No rate counts these.", cells, folded=True)


def run(
    job: Context,
    tables: Path,
    theory: Path | None,
    paper: Paper | None,
    figures: Path,
    design: Path | None,
    name: str,
    settings: dict[str, Any],
    roles: Roles,
    answers: list[Path],
    data: DataRecord | None,
) -> None:
    estimation, metrics = read_tables(job.results, "estimation", "metrics")
    headline = first_point(metrics)
    sentences = theory_findings(*read_tables(job.results, "theory", "minimax")) if theory else []
    defences = roles.defences(metrics)
    shown = [*result_tables(estimation, defences, metrics), *swapped_tables(defences)]
    if paper:
        [published] = read_tables(job.results, "published")
        sentences += paper_findings(paper, published, metrics)
        shown += published_tables(published)
    if not answers:  # which speak for the whole sweep, where findings would for its first point
        sentences += findings.findings(first_point(estimation), headline, roles)
        sentences += swapped_findings(estimation, defences)
        sentences += findings.simulated_findings(headline, roles)
    warnings, origin = (
        checks.warnings(estimation, metrics, roles),
        "Every print and scan here is simulated.",
    )
    if data:
        warnings, origin = warnings + data.notes, data.origin()
        shown += data.devices()
        if len((unused := data.unused()).cells):
            shown.append(unused)
            warnings.append(
                f"{len(unused.cells)} files weren't used, and are listed with the reason "
                "under Details. A verifier would refuse a scan that doesn't register, but the "
                "rates leave it out."
            )
    captions = json.loads(figures.read_text())["captions"]
    folder = job.results / "figures"
    pictures = {stem: Picture(folder / f"{stem}.png", text) for stem, text in captions.items()}
    found = [read_answer(path) for path in answers]
    verdicts = [_verdict(answer, found, pictures) for answer in found]
    placed = [picture for verdict in verdicts for picture in verdict.pictures]
    page = Page(
        name,
        settings,
        job.provenance["identity"],
        f"{origin} {_scope(headline, settings)}",
        sentences,
        warnings,
        checks.controls(metrics, roles),
        shown,
        [picture for picture in pictures.values() if picture not in placed],
        verdicts,
    )
    page.write(job.results / "report.html")
    job.vouch()


def _verdict(answer: Answer, answers: list[Answer], pictures: dict[str, Picture]) -> AnswerSection:
    stems = [f"{kind}_{answer.name}" for kind in ("design", "confirmation", "robustness")]
    return AnswerSection(
        f"{answer.printer} with {answer.scanner}",
        answer.chosen is not None,
        design_words.target_of(answer),
        design_words.headline(answer),
        design_words.summary(answer, answers),
        list(design_tables(answer)),
        [pictures[stem] for stem in stems if stem in pictures],
    )


def _scope(headline: pd.DataFrame, settings: dict[str, Any]) -> str:
    count, side = headline[["originals", "symbols"]].iloc[0]
    probes = (
        "test codes"
        if settings["tiles"] == 1 or not settings["areas"]
        else "squares of the test codes"
    )
    whole = settings["data"] and not settings["areas"]
    scored = "whole" if whole else f"over {side} by {side} symbols"
    scope = (
        f"Unless they name an area, the results below are for {count} {probes}, scored {scored}."
    )
    if point := describe_point(headline):
        scope += " Trends cover the whole sweep, and so do the tables under Details."
        scope += f" The other rates and curves are for its first point ({point})."
    if (replicates := headline["replicate"].nunique()) > 1:
        repeated = ", ".join(headline.loc[headline["replicate"] > 0, "authenticator"].unique())
        scope += f" Rates of {repeated} are means over up to {replicates} replicates, and curves"
        scope += " show the first."
    return scope
