"""The report: one HTML page that needs no network and no script."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from cdplab.evaluation.summary import (
    SEVERAL,
    Evidence,
    first_point,
    over_replicates,
    swept_columns,
    worst_attacks,
)
from cdplab.report.base import Picture, Table, attack_of, percent, with_interval, write_page
from cdplab.studies.papers import report as papers


@dataclass(frozen=True)
class AnswerSection:
    """The answer to the design question for one printer and verifier, and its evidence."""

    title: str
    met: bool
    target: str
    headline: str
    sentences: list[str]
    tables: list[Table]
    pictures: list[Picture]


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
    verdicts: list[AnswerSection] = field(default_factory=list)

    def write(self, path: Path) -> None:
        settings = yaml.safe_dump(self.settings, sort_keys=False, allow_unicode=True)
        write_page(path, __file__, page=self, settings=settings)


_PUBLISHED_HEADINGS = {
    "row": "Row",
    "ber": "BER (%)",
    "ber_std": "Between codes (%)",
    "ber_best": "Best (%)",
    "ber_worst": "Worst (%)",
    "training_images": "Training images",
    "training_samples": "Training patches",
    "validation_samples": "Validation patches",
    "accepted": "Accepted (%)",
    "p_miss": "P_miss (%)",
    "p_fa": "P_fa (%)",
    "auc": "AUC",
}
_THREAT_NOTES = {
    "single_print": "The attacker has one print of the code, and no copy of the detector.",
    "multi_print": (
        "The attacker averages several prints of one code. "
        "A unique code on each item prevents that."
    ),
    "adaptive": (
        "The attacker optimises each reprint against a copy of one detector, and tries it on all."
    ),
}
INTERVALS = "Brackets hold 95% intervals, which allow for codes printed in one run being alike."


def result_tables(
    estimation: pd.DataFrame, defences: pd.DataFrame, metrics: pd.DataFrame
) -> list[Table]:
    """`defences` is `metrics` without the scores that are only controls."""
    every_pair = _rates(over_replicates(metrics))
    tables = [Table("Every attack against every defence", INTERVALS, every_pair, folded=True)]
    if not estimation.empty:
        tables.append(
            Table("Attacks", "Bit error rates on the test codes.", _estimates(estimation))
        )
    evidence = Evidence.of(defences)
    tables += _worst_attack_tables(evidence.alike, "", leading=True)
    tables += _worst_attack_tables(evidence.simulated, ", with simulated fakes", leading=False)
    return tables


def _worst_attack_tables(defences: pd.DataFrame, kind: str, leading: bool) -> Iterator[Table]:
    if defences.empty:
        return
    among = ["authenticator", "printer", "scanner", "threat"]
    headline = worst_attacks(first_point(defences), among).sort_values("eer", kind="stable")
    for threat, note in _THREAT_NOTES.items():
        if not (rows := headline[headline["threat"] == threat]).empty:
            title = f"Each defence against its worst {threat.replace('_', '-')} attack{kind}"
            cells = _rates(rows).drop(columns=[*swept_columns(rows), "Trained on"], errors="ignore")
            yield Table(title, f"{note} {INTERVALS}", cells, leading=leading)
            leading = False
    if len(everywhere := worst_attacks(defences)) > len(headline):
        title = f"Worst attacks for every area, model and setting{kind}"
        yield Table(title, INTERVALS, _rates(everywhere), folded=True)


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
    always = ["authenticator", "attack"]
    if (rows["fake_printer"] != rows["printer"]).any():
        always += ["printer", "fake_printer"]
    kept = [key for key in headings if key in always or rows[key].nunique() > 1]
    cells = rows[swept_columns(rows) + kept].rename(columns=headings)
    records = rows.to_dict("records")
    cells["Attack"] = [attack_of(row) for row in records]
    if rows["seen"].any():
        cells["Seen"] = rows["seen"].map({True: "yes", False: "no", SEVERAL: "some"})
    if rows["withdrawn"].any():
        cells["Withdrawn"] = rows["withdrawn"].map({True: "yes", False: "no"})
    cells["AUC"] = rows["auc"].map("{:.3f}".format)
    rates = {"eer": "Equal error rate", "p_miss": "Originals rejected", "p_fa": "Fakes accepted"}
    for rate, heading in rates.items():
        cells[heading] = [with_interval(row, rate) for row in records]
    cells.loc[rows["constant"], ["AUC", *rates.values()]] = "constant scores"
    return cells


def _estimates(estimation: pd.DataFrame) -> pd.DataFrame:
    names = {"printer": "Printer", "attack": "Attack", "attacker_scanner": "Scanner"}
    rates = {"ber": "Mean", "ber_std": "Between codes", "ber_best": "Best", "ber_worst": "Worst"}
    how = {"ber": "mean", "ber_std": "mean", "ber_best": "min", "ber_worst": "max"}
    keys = list(dict.fromkeys([*swept_columns(estimation), *names]))
    if estimation["ber_swapped"].notna().any():
        rates["ber_swapped"], how["ber_swapped"] = "Mean, for swapped roles", "mean"
    cells = estimation.groupby(keys, sort=False).agg(how).map(percent)
    return cells.reset_index().rename(columns=names | rates)


def published_tables(published: pd.DataFrame) -> Iterator[Table]:
    """Each table of the paper, with both figures in each cell."""
    rows = papers.comparable(published)
    rows = rows[rows["metric"] != "rejected"]  # which is just the rest of "accepted"
    rows = rows.assign(cell=[_side_by_side(row) for _, row in rows.iterrows()])
    notes = {
        "simulated": "Published → simulated. A star marks figures that the channel was fitted to.",
        "real": "Published → measured on these real scans.",
    }
    for (name, origin), table in rows.groupby(["table", "origin"], sort=False):
        note = notes[str(origin)]
        keys = [*swept_columns(published), "row"]
        cells = table.pivot_table("cell", keys, "metric", aggfunc="first", sort=False).reset_index()
        yield Table(f"The paper's {name}", note, cells.rename(columns=_PUBLISHED_HEADINGS))


def _side_by_side(row: Any) -> str:
    figures = row[["published", "measured"]]
    if row["metric"].startswith(("training", "validation")):
        shown = [f"{count:,.0f}" for count in figures]
    elif row["metric"] == "auc":
        shown = [f"{row['published']:.2f}", f"{row['measured']:.3f}"]
    else:
        shown = [f"{100 * rate:.{2 if 'ber' in row['metric'] else 1}f}" for rate in figures]
    return " → ".join(shown) + (" *" if row["fitted"] else "")
