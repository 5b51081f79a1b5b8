"""Reading metrics.csv and estimation.csv, for the report and for whoever else draws conclusions.

In order: choosing rows, each defence's worst attack, which rows support a claim, and what an
attacker gains by spending more. Every function takes tables and returns tables.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdplab.evaluation.threats import SWAPPED

RATES = ("auc", "eer", "p_miss", "p_fa")
DEFENCE = ["authenticator", "trained_on", "scanner", "printer", "symbols"]
ATTACK = ["attack", "threat", "fake_printer", "seen"]
SEVERAL = "several"
THREATS = ["single_print", "multi_print", "adaptive", SWAPPED]

# Choosing rows


def swept_columns(table: pd.DataFrame) -> list[str]:
    """The swept settings, which come before `replicate` in every table."""
    return list(table.columns[: list(table.columns).index("replicate")])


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
    return table if table.empty else table[table["symbols"] == middle_area(table["symbols"])]


def middle_area(sides: "pd.Series[int]") -> int:
    return sorted(sides.unique())[sides.nunique() // 2]


def of_basic_threat(metrics: pd.DataFrame) -> pd.DataFrame:
    """The rows of the first of `THREATS` that there are any of."""
    present = [threat for threat in THREATS if (metrics["threat"] == threat).any()]
    return metrics[metrics["threat"].isin(present[:1])]


@dataclass(frozen=True)
class Roles:
    """What a reader of metrics.csv has to know of the methods, beyond their names."""

    ignoring_template: list[str] = field(default_factory=list)
    """Authenticators that are controls rather than defences."""
    knowing_the_print: list[str] = field(default_factory=list)
    """Authenticators that are meant to reject a reprint of the true template."""
    adaptive: list[tuple[str, str, str]] = field(default_factory=list)
    """Each adaptive attack, the estimator that it starts from, and its target."""
    fakes: list[tuple[str, str, str]] = field(default_factory=list)
    """Each attack, printer and reprinter that was planned."""

    def defences(self, metrics: pd.DataFrame) -> pd.DataFrame:
        return metrics[~metrics["authenticator"].isin(self.ignoring_template)]

    def true_reprints_to_reject(self, metrics: pd.DataFrame) -> "pd.Series[bool]":
        knowing = metrics["authenticator"].isin(self.knowing_the_print)
        return knowing & (metrics["attack"] == "true_template")

    def controls(self, metrics: pd.DataFrame) -> pd.DataFrame:
        rows = self.defences(metrics)
        return rows[(rows["threat"] == "control") & ~self.true_reprints_to_reject(rows)]


# The worst attack


def worst_attacks(metrics: pd.DataFrame, among: list[str] | None = None) -> pd.DataFrame:
    """For each defence and threat model, the attack with the highest EER over replicates.

    With `among`, it is one row for each value of those columns instead.
    """
    rows = over_replicates(metrics[metrics["threat"] != "control"])
    keys = among or [*swept_columns(metrics), *DEFENCE, "threat"]
    return highest(rows, ["eer", "p_fa"], keys)


def over_replicates(metrics: pd.DataFrame) -> pd.DataFrame:
    """Mean rates, with an interval that spans those of all replicates. `replicate` counts them."""
    how = {"replicate": "count", "originals": "first", "fakes": "first", "threshold": "mean"}
    for rate in RATES:
        how |= {rate: "mean", f"{rate}_low": "min", f"{rate}_high": "max"}
    how |= {"constant": "any", "withdrawn": "any"}
    swept = swept_columns(metrics)
    rows = metrics.groupby(swept + DEFENCE + ATTACK, sort=False).agg(how).reset_index()
    return rows[[*swept, "replicate", *DEFENCE, *ATTACK, *list(how)[1:]]]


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


# Which rows support a claim

# Half-widths of a 95% interval. Among dozens of sound controls, some would stray past one.
CONTROL_TOLERANCE = 1.5
MOST_OTHER_TEMPLATES_ACCEPTED = 0.01
# How far from 0.5 the AUC between real originals and simulated ones may lie. Beyond it, either the
# two can be told apart, or the codes are too few to show that they can't.
BLIND_WITHIN = 0.1
SURE_BEYOND = 2.5  # standard errors
# A BER on simulated prints may differ from that on real ones by the larger of these.
BER_SHARE, BER_POINTS = 0.25, 0.02


class StandingRows(NamedTuple):
    """The rows that stand, by kind. Defences are never ranked across kinds."""

    alike: pd.DataFrame
    """Originals and fakes are both real, or both simulated."""
    swapped: pd.DataFrame
    simulated: pd.DataFrame
    """Simulated fakes meet real originals."""

    @classmethod
    def of(cls, metrics: pd.DataFrame) -> "StandingRows":
        rows = metrics[~metrics["withdrawn"]]
        swapped, simulated = rows["threat"] == SWAPPED, are_simulated(rows)
        return cls(rows[~swapped & ~simulated], rows[swapped], rows[simulated])

    @property
    def printed(self) -> pd.DataFrame:
        """The most direct evidence of printed fakes."""
        return self.simulated if self.alike.empty else self.alike


def with_claims_withdrawn(metrics: pd.DataFrame, estimation: pd.DataFrame) -> pd.DataFrame:
    """Puts the column `withdrawn` in the place of `swapped_tracks_below`."""
    swept = swept_columns(metrics)
    # One failed control withdraws all of an authenticator's rows with simulated fakes.
    failed = metrics.assign(failed=metrics.index.isin(telling_simulation(metrics).index))
    tells = failed.groupby([*swept, "authenticator"], sort=False)["failed"].transform("any")
    withdrawn = tells & are_simulated(metrics)
    if (swapped := metrics["threat"] == SWAPPED).any():
        keys = [*swept, "printer", "attack"]
        rows = metrics.join(estimation.groupby(keys)[["ber", "ber_swapped"]].mean(), keys)
        untracked = rows["ber_swapped"] >= rows["swapped_tracks_below"]
        withdrawn |= swapped & (untracked | unlike_the_attack(rows))
    return metrics.drop(columns="swapped_tracks_below").assign(withdrawn=withdrawn)


def are_simulated(metrics: pd.DataFrame) -> "pd.Series[bool]":
    """Rows that set simulated prints against real originals."""
    return metrics["fake_scanner"] != metrics["scanner"]


def failed_controls(metrics: pd.DataFrame) -> pd.DataFrame:
    """Rows in which true reprints are told from originals, or other codes are accepted."""
    auc = metrics["auc"]
    half_width = (auc - metrics["auc_low"]).where(auc > 0.5, metrics["auc_high"] - auc)
    leaks = (auc - 0.5).abs() > CONTROL_TOLERANCE * half_width
    accepts = metrics["p_fa_low"] > MOST_OTHER_TEMPLATES_ACCEPTED
    attack = metrics["attack"]
    return metrics[((attack == "true_template") & leaks) | ((attack == "other_template") & accepts)]


def telling_simulation(metrics: pd.DataFrame) -> pd.DataFrame:
    """Controls in which real originals aren't taken for simulated prints of the same templates.

    The furthest from chance come first. `sure` says whether chance is ruled out.
    """
    rows = metrics[are_simulated(metrics) & (metrics["attack"] == "true_template")]
    off, n, m = (rows["auc"] - 0.5).abs(), rows["originals"], rows["fakes"]
    # By Mann and Whitney's test of these very probes. Intervals speak of other runs too.
    rows = rows.assign(off=off, sure=off > SURE_BEYOND * ((n + m + 1) / (12 * n * m)) ** 0.5)
    failed = rows[(off > BLIND_WITHIN) | rows.index.isin(failed_controls(rows).index)]
    return failed.sort_values(["sure", "off"], ascending=False, kind="stable")


def unlike_the_attack(estimation: pd.DataFrame) -> "pd.Series[bool]":
    """Where the estimates for swapped roles are far better or worse than the attack's own."""
    allowed = (BER_SHARE * estimation["ber"]).clip(lower=BER_POINTS)
    return (estimation["ber_swapped"] - estimation["ber"]).abs() > allowed


# What spending more gains an attacker

COSTS = ["training_codes", "attacker_ppi", "prints_used"]
# Swept settings that are one of those costs under another name.
_COST_SETTINGS = (".training_codes", "splits.attacker", ".scanner", "attacker_scanner", ".prints")
# Standard errors by which a better-informed attack may trail before it is suspect.
TRAILING_TOLERANCE = 3


def cost_curves(estimation: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each cost, the longest series of attacks that differ in that cost alone."""
    rows, curves = _mean_estimates(estimation), {}
    for cost in COSTS:
        held = ["printer", "recipe", "training_printer", *(c for c in COSTS if c != cost)]
        series = [part.drop_duplicates(cost) for _, part in rows.groupby(held, sort=False)]
        if len(longest := max(series, key=len)) > 1:
            curves[cost] = longest.sort_values(cost)
    return curves


def pass_rates(curve: pd.DataFrame, metrics: pd.DataFrame) -> pd.DataFrame:
    """Each authenticator's highest share of fakes accepted, at each point of a cost curve."""
    keys = [*swept_columns(metrics), "printer", "attack"]
    rows = over_replicates(metrics).merge(curve, on=keys)
    if rows.empty:  # the curve's attacks met no defence
        return rows
    rows = rows[
        (rows["symbols"] == rows["symbols"].max()) & (rows["scanner"] == rows["scanner"][0])
    ]
    # The same reprinters at every point, or the curve would show their differences too.
    points = rows.drop_duplicates([*keys, "fake_printer"])["fake_printer"].value_counts()
    rows = rows[rows["fake_printer"].isin(points.index[points == points.max()])]
    return rows.loc[rows.groupby([*keys, "authenticator"], sort=False)["p_fa"].idxmax()]


def estimators_out_of_order(estimation: pd.DataFrame) -> Iterator[tuple[Any, Any]]:
    """(better informed, simpler) wherever the first has more of everything, yet errs more."""
    rows = _mean_estimates(estimation)
    rows["own_printer"] = rows["training_printer"] == rows["printer"]
    for _, group in rows.groupby("printer", sort=False):
        means = group[[*COSTS, "own_printer"]].astype(float)
        for index, better in group.iterrows():
            lead = means.loc[[index]].to_numpy() - means
            comparable = (group["recipe"] == better["recipe"]) | (group["training_codes"] == 0)
            error = np.hypot(group["ber_std"], better["ber_std"]) / np.sqrt(better["codes"])
            beaten = better["ber"] - group["ber"] > TRAILING_TOLERANCE * error
            informed = (lead >= 0).all(axis=1) & (lead > 0).any(axis=1)
            if not (simpler := group[comparable & informed & beaten]).empty:
                yield better, simpler.loc[simpler["ber"].idxmin()]


def adaptive_gains(metrics: pd.DataFrame, adaptive: list[tuple[str, str, str]]) -> pd.DataFrame:
    """Each (attack, estimator, target)'s rows, with the estimator's beside them as `…_plain`.

    The plain fakes are those of the same reprinter or, if it made none, those that pass most.
    """
    # Replicates stay apart: an attack may break one trained model and not the next.
    keys = [*swept_columns(metrics), "replicate", *DEFENCE]
    parts = []
    for attack, estimator, target in adaptive:
        own = metrics[metrics["authenticator"] == target]
        aware, plain = (own[own["attack"] == name] for name in (attack, estimator))
        pairs = aware.merge(plain, on=keys, suffixes=("", "_plain"))
        pairs["same"] = pairs["fake_printer"] == pairs["fake_printer_plain"]
        ranked = pairs.sort_values(["same", "p_fa_plain"], kind="stable")
        parts.append(ranked.drop_duplicates([*keys, "fake_printer"], keep="last"))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _mean_estimates(estimation: pd.DataFrame) -> pd.DataFrame:
    """Means over replicates, at the first value of each swept setting that isn't a cost."""
    swept = swept_columns(estimation)
    fixed = [key for key in swept if not key.endswith(_COST_SETTINGS)]
    rows = estimation[(estimation[fixed] == estimation[fixed].iloc[0]).all(axis=1)]
    rows = rows.fillna({"training_printer": "", "attacker_ppi": 0})
    keys = list(dict.fromkeys([*swept, "printer", "attack", "recipe", "training_printer", *COSTS]))
    return rows.groupby(keys, sort=False)[["ber", "ber_std", "codes"]].mean().reset_index()
