"""The report: one HTML page that needs no network and no script."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from cdplab.evaluation.summary import over_replicates, swept_columns, worst_attacks
from cdplab.report.findings import percent, with_interval


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    cells: pd.DataFrame
    folded: bool = False


@dataclass(frozen=True)
class Picture:
    path: Path
    caption: str

    @property
    def data(self) -> str:
        return base64.b64encode(self.path.read_bytes()).decode()


@dataclass(frozen=True)
class Page:
    name: str
    settings: dict[str, Any]
    identity: str
    scope: str
    """Which codes the findings are about."""
    findings: list[str]
    warnings: list[str] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)

    def render(self) -> str:
        source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
        settings = yaml.safe_dump(self.settings, sort_keys=False, allow_unicode=True)
        return template.render(page=self, settings=settings)


def result_tables(
    estimation: pd.DataFrame, defences: pd.DataFrame, metrics: pd.DataFrame
) -> list[Table]:
    """`defences` is `metrics` without the scores that are only controls."""
    intervals = "Brackets hold 95% intervals, which allow for codes printed in one run being alike."
    return [
        Table("Each defence against its worst attack", intervals, _rates(worst_attacks(defences))),
        Table("Attacks", "Bit error rates on the test codes.", _estimates(estimation)),
        Table(
            "Every attack against every defence", intervals, _rates(over_replicates(metrics)), True
        ),
    ]


def _rates(rows: pd.DataFrame) -> pd.DataFrame:
    headings = {
        "authenticator": "Defence",
        "trained_on": "Trained on",
        "printer": "Printer",
        "scanner": "Scanner",
        "symbols": "Side",
        "attack": "Attack",
        "fake_printer": "Reprinted on",
    }
    always = ("authenticator", "attack")
    kept = [key for key in headings if key in always or rows[key].nunique() > 1]
    cells = rows[swept_columns(rows) + kept].rename(columns=headings)
    if rows["seen"].any():
        cells["Seen"] = rows["seen"].map({True: "yes", False: "no"})
    cells["AUC"] = rows["auc"].map("{:.3f}".format)
    rates = {"eer": "Equal error rate", "p_miss": "Originals rejected", "p_fa": "Fakes accepted"}
    for rate, heading in rates.items():
        cells[heading] = [with_interval(row, rate) for _, row in rows.iterrows()]
    return cells


def _estimates(estimation: pd.DataFrame) -> pd.DataFrame:
    names = {"printer": "Printer", "attack": "Attack", "attacker_scanner": "Scanner"}
    rates = {"ber": "Mean", "ber_std": "Between codes", "ber_best": "Best", "ber_worst": "Worst"}
    how = {"ber": "mean", "ber_std": "mean", "ber_best": "min", "ber_worst": "max"}
    keys = list(dict.fromkeys([*swept_columns(estimation), *names]))
    cells = estimation.groupby(keys, sort=False).agg(how).map(percent)
    return cells.reset_index().rename(columns=names | rates)
