"""Reading metrics.csv: each defence's worst attack, and checks on the evaluation itself."""

import pandas as pd

from cdplab.evaluation.threats import SWAPPED

RATES = ("auc", "eer", "p_miss", "p_fa")
DEFENCE = ["authenticator", "trained_on", "scanner", "printer", "symbols"]
ATTACK = ["attack", "threat", "fake_printer", "seen"]
SEVERAL = "several"
THREATS = ["single_print", "multi_print", "adaptive", SWAPPED]

# Half-widths of a 95% interval. Among dozens of sound controls, some would stray past one.
CONTROL_TOLERANCE = 1.5
MOST_OTHER_TEMPLATES_ACCEPTED = 0.01


def swept_columns(table: pd.DataFrame) -> list[str]:
    """The swept settings, which come before `replicate` in every table."""
    return list(table.columns[: list(table.columns).index("replicate")])


def over_replicates(metrics: pd.DataFrame) -> pd.DataFrame:
    """Mean rates, with an interval that spans those of all replicates. `replicate` counts them."""
    how = {"replicate": "count", "originals": "first", "fakes": "first", "threshold": "mean"}
    for rate in RATES:
        how |= {rate: "mean", f"{rate}_low": "min", f"{rate}_high": "max"}
    how |= {"constant": "any", "withdrawn": "any"}
    swept = swept_columns(metrics)
    rows = metrics.groupby(swept + DEFENCE + ATTACK, sort=False).agg(how).reset_index()
    return rows[[*swept, "replicate", *DEFENCE, *ATTACK, *list(how)[1:]]]


def worst_attacks(metrics: pd.DataFrame, among: list[str] | None = None) -> pd.DataFrame:
    """For each defence and threat model, the attack with the highest EER over replicates.

    With `among`, it is one row for each value of those columns instead.
    """
    rows = over_replicates(metrics[metrics["threat"] != "control"])
    keys = among or [*swept_columns(metrics), *DEFENCE, "threat"]
    return highest(rows, ["eer", "p_fa"], keys)


def highest(rows: pd.DataFrame, rates: list[str], among: list[str]) -> pd.DataFrame:
    """The row of each group that is highest in the first of `rates`, then in the next.

    `tied` counts the attacks that are as high. Names in which such rows differ become `SEVERAL`,
    and an interval reaches as high as that of any row that it was compared with.
    """
    for rate in rates:
        tops = rows.groupby(among, sort=False)[[rate, f"{rate}_high"]].transform("max")
        rows = rows.assign(**{f"{rate}_high": tops[f"{rate}_high"]})[rows[rate] == tops[rate]]
    equals = rows.groupby(among, sort=False)
    shared = {
        name: rows[name].astype(object).where(equals[name].transform("nunique") == 1, SEVERAL)
        for name in ("attack", "printer", "fake_printer", "trained_on", "seen")
    }
    # The other rates are those of the row that rejects most originals.
    rows = rows.assign(tied=equals["attack"].transform("nunique"), **shared)
    rows = rows.sort_values(["p_miss", "auc"], ascending=[False, True], kind="stable")
    return rows.drop_duplicates(among).sort_index()


def of_basic_threat(metrics: pd.DataFrame) -> pd.DataFrame:
    """The rows of the first of `THREATS` that there are any of."""
    present = [threat for threat in THREATS if (metrics["threat"] == threat).any()]
    return metrics[metrics["threat"].isin(present[:1])]


def failed_controls(metrics: pd.DataFrame) -> pd.DataFrame:
    """Rows in which true reprints are told from originals, or other codes are accepted."""
    auc = metrics["auc"]
    half_width = (auc - metrics["auc_low"]).where(auc > 0.5, metrics["auc_high"] - auc)
    leaks = (auc - 0.5).abs() > CONTROL_TOLERANCE * half_width
    accepts = metrics["p_fa_low"] > MOST_OTHER_TEMPLATES_ACCEPTED
    attack = metrics["attack"]
    return metrics[((attack == "true_template") & leaks) | ((attack == "other_template") & accepts)]


def first_point(table: pd.DataFrame, every_area: bool = False) -> pd.DataFrame:
    """The rows of a sweep's first point and, where areas differ, of the largest."""
    if table.empty:
        return table
    swept = swept_columns(table)
    rows = table[(table[swept] == table[swept].iloc[0]).all(axis=1)]
    return at_largest_area(rows) if "symbols" in rows and not every_area else rows


def at_largest_area(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["symbols"] == table["symbols"].max()]


def at_middle_area(table: pd.DataFrame) -> pd.DataFrame:
    """Where good defences still err, and so can be told apart."""
    areas = sorted(table["symbols"].unique())
    return table[table["symbols"] == areas[len(areas) // 2]] if areas else table
