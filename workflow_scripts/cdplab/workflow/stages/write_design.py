"""Gathers the answers to the design question into tables, and writes each design out."""

from pathlib import Path

import pandas as pd
import yaml

from cdplab.storage.atomic import shared_folder
from cdplab.storage.tables import write_table
from cdplab.studies.design.answers import read_answer
from cdplab.studies.design.words import headline
from cdplab.workflow.jobs import RECOMMENDED
from cdplab.workflow.stages import Context

TABLES = {
    "design": "candidates",
    "confirmation": "confirmation",
    "robustness": "robustness",
    "remedies": "remedies",
}


def write_design(job: Context, answers: list[Path]) -> None:
    found = [read_answer(path) for path in answers]
    for name, part in TABLES.items():
        rows = [
            {"printer": answer.printer, "scanner": answer.scanner} | row
            for answer in found
            for row in getattr(answer, part)
        ]
        table = pd.DataFrame(rows, columns=None if rows else ["printer", "scanner"])
        write_table(job.results / f"{name}.csv", table)
    with shared_folder(job.results / RECOMMENDED) as folder:
        for answer in found:
            if answer.experiment:
                (folder / f"{answer.name}.yaml").write_text(
                    "# The recommended design alone. Another seed confirms it anew.\n"
                    + yaml.safe_dump(answer.experiment, sort_keys=False),
                    encoding="utf-8",
                )
    job.record(headlines=[headline(answer) for answer in found])
