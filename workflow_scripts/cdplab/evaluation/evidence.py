"""What the rows of metrics.csv are evidence of, and which of them support no claim."""

from typing import NamedTuple

import pandas as pd

from cdplab.evaluation.summary import failed_controls, swept_columns
from cdplab.evaluation.threats import SWAPPED

# How far from 0.5 the AUC between real originals and simulated ones may lie. Beyond it, either the
# two can be told apart, or the codes are too few to show that they can't.
BLIND_WITHIN = 0.1
SURE_BEYOND = 2.5  # standard errors
# A BER on simulated prints may differ from that on real ones by the larger of these.
BER_SHARE, BER_POINTS = 0.25, 0.02


class Evidence(NamedTuple):
    """The rows that stand, by kind. Defences are never ranked across kinds."""

    alike: pd.DataFrame
    """Originals and fakes are both real, or both simulated."""
    swapped: pd.DataFrame
    simulated: pd.DataFrame
    """Simulated fakes meet real originals."""

    @classmethod
    def of(cls, metrics: pd.DataFrame) -> "Evidence":
        rows = metrics[~metrics["withdrawn"]]
        swapped, simulated = rows["threat"] == SWAPPED, are_simulated(rows)
        return cls(rows[~swapped & ~simulated], rows[swapped], rows[simulated])

    @property
    def printed(self) -> pd.DataFrame:
        """The most direct evidence of printed fakes."""
        return self.simulated if self.alike.empty else self.alike


def are_simulated(metrics: pd.DataFrame) -> "pd.Series[bool]":
    """Rows that set simulated prints against real originals."""
    return metrics["fake_scanner"] != metrics["scanner"]


def telling_simulation(metrics: pd.DataFrame) -> pd.DataFrame:
    """Controls in which real originals aren't taken for simulated prints of the same templates.

    The furthest from chance come first. `sure` says whether luck is ruled out.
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
