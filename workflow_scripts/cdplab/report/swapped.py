"""What the report says of swapped roles: originals checked against a forger's estimates."""

from collections.abc import Iterator

import pandas as pd

from cdplab.evaluation.evidence import Evidence, unlike_the_attack
from cdplab.evaluation.summary import at_middle_area, first_point, worst_attacks
from cdplab.evaluation.threats import SWAPPED
from cdplab.report.tables import INTERVALS, Table
from cdplab.report.words import listed, percent, rates_of, with_interval

METHOD = (
    "Each original is checked against a forger's estimate of its template, made from another, "
    "simulated print. Both classes then have the same pixels, and only the wrong symbols differ."
)
CANNOT_SHOW = (
    "Swapped roles stand for a forger with the defender's own printer. They can't show what "
    "another printer, a photocopier or a forger who adapts to the detector would achieve."
)


def swapped_findings(estimation: pd.DataFrame, defences: pd.DataFrame) -> list[str]:
    rows = first_point(defences[defences["threat"] == SWAPPED], every_area=True)
    if rows.empty:
        return []
    sentences, estimation = [], first_point(estimation)
    if not (tracked := at_middle_area(rows[~rows["withdrawn"]])).empty:
        ranked = worst_attacks(tracked, ["authenticator"]).sort_values("eer", kind="stable")
        used = estimation.merge(tracked[["attack"]].drop_duplicates())
        side, ber = tracked["symbols"].iloc[0], used["ber_swapped"].min()
        sentences += [
            f"With swapped roles, on {side} by {side} symbols, the equal error rate against the "
            f"worst attack is {rates_of(ranked)}. The best estimates have {percent(ber)} of their "
            "symbols wrong.",
            CANNOT_SHOW,
        ]
    unlike = estimation[unlike_the_attack(estimation)].drop_duplicates("attack")
    if not unlike.empty:
        rates = [
            f"{row['attack']} ({percent(row['ber_swapped'])} against {percent(row['ber'])})"
            for row in unlike.to_dict("records")
        ]
        sentences.append(
            f"Swapped roles aren't used with {listed(rates)}: it errs too differently on simulated "
            "prints and on real ones, so the simulated devices are unlike the real."
        )
    rows = rows[~rows["attack"].isin(unlike["attack"])]
    withdrawn = rows.groupby("authenticator", sort=False)["withdrawn"]
    wholly, partly = withdrawn.all(), withdrawn.any() & ~withdrawn.all()
    untracked = [f"for {listed(wholly.index[wholly].tolist())}"] if wholly.any() else []
    if partly.any():
        untracked.append(f"for {listed(partly.index[partly].tolist())} against crude estimates")
    if untracked:
        sentences.append(
            f"Swapped roles aren't used {', nor '.join(untracked)}. In simulation, with such "
            "estimates, they don't give the error rates that true fakes do."
        )
    return sentences


def swapped_tables(defences: pd.DataFrame) -> Iterator[Table]:
    """Each defence's worst EER at each area and, where there are true fakes, theirs beside it."""
    rows = first_point(defences[defences["threat"] != "control"], every_area=True)
    evidence = Evidence.of(rows)
    if not evidence.swapped.empty:
        title = "With swapped roles: equal error rate by area"
        cells = _by_area(evidence.swapped, with_intervals=True)
        note = f"{METHOD} Each defence meets its worst attack. {INTERVALS}"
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
