"""Writes report.html."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cdplab.evaluation.summary import Roles
from cdplab.report.base import SavedFigure, Table
from cdplab.report.page import AnswerSection, DataNotes, RunReport
from cdplab.storage.formats import read_arrays
from cdplab.storage.tables import read_tables
from cdplab.studies.design import words as design_words
from cdplab.studies.design.answers import Answer, read_answer
from cdplab.studies.papers.published import Reproduction, paper_findings, published_tables
from cdplab.studies.theory.plots import theory_findings
from cdplab.workflow.stages import Context
from cdplab.workflow.survey import read_calibrated, read_survey


@dataclass(frozen=True)
class DataFiles:
    notes: list[str]
    left_out: dict[str, str]
    survey: Path
    areas: list[int]
    imports: list[Path]
    calibrations: dict[str, Path]
    """By the name of the real printer."""

    def read(self) -> DataNotes:
        survey, left_out = read_survey(self.survey), dict(self.left_out)
        for path in self.imports:
            left_out |= read_arrays(path, "image set", slice(0))[0]["provenance"]["left_out"]
        fits = {name: read_calibrated(path) for name, path in self.calibrations.items()}
        px_per_symbol = survey.formats["verifier"].px_per_symbol
        return DataNotes(survey.symbols, px_per_symbol, self.areas, self.notes, left_out, fits)


def write_report(
    job: Context,
    tables: Path,
    theory: Path | None,
    paper: Reproduction | None,
    figures: Path,
    design: Path | None,
    name: str,
    settings: dict[str, Any],
    roles: Roles,
    answers: list[Path],
    data: DataFiles | None,
) -> None:
    estimation, metrics = read_tables(job.results, "estimation", "metrics")
    sentences = theory_findings(*read_tables(job.results, "theory", "minimax")) if theory else []
    compared = []
    if paper:
        [published] = read_tables(job.results, "published")
        sentences += paper_findings(paper, published, metrics)
        compared = [Table(*each) for each in published_tables(published)]
    captions = json.loads(figures.read_text())["captions"]
    folder = job.results / "figures"
    pictures = {stem: SavedFigure(folder / f"{stem}.png", text) for stem, text in captions.items()}
    found = [read_answer(path) for path in answers]
    report = RunReport(
        name,
        settings,
        job.provenance["identity"],
        estimation,
        metrics,
        roles,
        list(pictures.values()),
        data.read() if data else None,
        answers=[_section(answer, found, pictures) for answer in found],
        study_findings=sentences,
        study_tables=compared,
    )
    report.write(job.results / "report.html")
    job.record()


def _section(
    answer: Answer, answers: list[Answer], pictures: dict[str, SavedFigure]
) -> AnswerSection:
    stems = [f"{kind}_{answer.name}" for kind in ("design", "confirmation", "robustness")]
    return AnswerSection(
        f"{answer.printer} with {answer.scanner}",
        answer.chosen is not None,
        design_words.target_of(answer),
        design_words.headline(answer),
        design_words.summary(answer, answers),
        list(design_words.design_tables(answer)),
        [pictures[stem] for stem in stems if stem in pictures],
    )
