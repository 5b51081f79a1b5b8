"""A run's report: one HTML page that needs no network and no script, built from its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from cdplab.evaluation.summary import (
    SEVERAL,
    Roles,
    StandingRows,
    at_middle_area,
    first_point,
    over_replicates,
    swept_columns,
    worst_attacks,
)
from cdplab.evaluation.threats import SWAPPED
from cdplab.report import checks
from cdplab.report.base import (
    SavedFigure,
    Table,
    attack_of,
    describe_point,
    percent,
    with_interval,
    write_page,
)
from cdplab.report.findings import findings

INTERVALS = "Brackets hold 95% intervals, which allow for codes printed in one run being alike."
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
_SWAPPED_NOTE = (
    "Each original is checked against a forger's estimate of its template, made from another, "
    "simulated print. Both classes then have the same pixels, and only the wrong symbols differ."
)


@dataclass(frozen=True)
class AnswerSection:
    """The answer to the design question for one printer and verifier, and its evidence."""

    title: str
    met: bool
    target: str
    headline: str
    sentences: list[str]
    tables: list[Table]
    pictures: list[SavedFigure]


@dataclass(frozen=True)
class DataNotes:
    """What the report says of a folder of real scans."""

    symbols: tuple[int, int]
    """Rows and columns."""
    px_per_symbol: int
    areas: list[int]
    """Those that were asked for."""
    notes: list[str]
    left_out: dict[str, str]
    """The reason for each file."""
    fits: dict[str, Any]
    """By real printer, the `printer` and `scanners` fitted to so many `codes`, and the `misfit`."""


@dataclass(frozen=True)
class RunReport:
    """What page.html shows."""

    name: str
    settings: dict[str, Any]
    identity: str
    estimation: pd.DataFrame
    metrics: pd.DataFrame
    roles: Roles = field(default_factory=Roles)
    pictures: Sequence[SavedFigure] = ()
    data: DataNotes | None = None
    answers: Sequence[AnswerSection] = ()
    study_findings: Sequence[str] = ()
    study_tables: Sequence[Table] = ()

    def write(self, path: Path) -> None:
        estimation, metrics, roles = self.estimation, self.metrics, self.roles
        tables = result_tables(estimation, roles.defences(metrics), metrics)
        # Answers speak for the whole sweep, where findings would for its first point.
        own_findings = [] if self.answers else findings(estimation, metrics, roles)
        placed = [picture for answer in self.answers for picture in answer.pictures]
        write_page(
            path,
            __file__,
            page=self,
            first=(first := first_point(metrics)),
            point=describe_point(first),
            findings=[*self.study_findings, *own_findings],
            warnings=checks.warnings(estimation, metrics, roles),
            controls=checks.controls(metrics, roles),
            tables=[*tables, *self.study_tables],
            pictures=[picture for picture in self.pictures if picture not in placed],
            settings=yaml.safe_dump(self.settings, sort_keys=False, allow_unicode=True),
        )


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
    evidence = StandingRows.of(defences)
    tables += _worst_attack_tables(evidence.alike, "", leading=True)
    tables += _worst_attack_tables(evidence.simulated, ", with simulated fakes", leading=False)
    return [*tables, *_swapped_tables(defences)]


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


def _swapped_tables(defences: pd.DataFrame) -> Iterator[Table]:
    """Each defence's worst EER at each area and, where there are true fakes, theirs beside it."""
    rows = first_point(defences[defences["threat"] != "control"], every_area=True)
    evidence = StandingRows.of(rows)
    if not evidence.swapped.empty:
        title = "With swapped roles: equal error rate by area"
        cells = _by_area(evidence.swapped, with_intervals=True)
        note = f"{_SWAPPED_NOTE} Each defence meets its worst attack. {INTERVALS}"
        yield Table(title, note, cells.reset_index(), leading=True)

    swapped = rows[rows["threat"] == SWAPPED]
    keys = ["authenticator", "attack", "printer"]
    on_own_printer = evidence.alike[evidence.alike["fake_printer"] == evidence.alike["printer"]]
    if not (true := on_own_printer.merge(swapped[keys].drop_duplicates())).empty:
        cells = _by_area(true) + " / " + _by_area(swapped.merge(true[keys].drop_duplicates()))
        note = "Equal error rate with true fakes from the defender's printer / with swapped roles."
        yield Table("How closely swapped roles track true fakes", note, cells.reset_index())


def _by_area(rows: pd.DataFrame, with_intervals: bool = False) -> pd.DataFrame:
    worst = worst_attacks(rows, ["authenticator", "symbols"])
    worst["cell"] = [
        with_interval(row, "eer") if with_intervals else percent(row["eer"])
        for _, row in worst.iterrows()
    ]
    cells = worst.pivot(index="authenticator", columns="symbols", values="cell")
    order = at_middle_area(worst).sort_values("eer", kind="stable")["authenticator"]
    cells = cells.loc[order].rename(columns=lambda side: f"{side} \N{MULTIPLICATION SIGN} {side}")
    return cells.rename_axis(index="Defence", columns=None)
