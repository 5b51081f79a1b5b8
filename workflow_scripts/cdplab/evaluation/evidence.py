"""What the rows of metrics.csv are evidence of, and which of them support no claim."""

from typing import NamedTuple

import pandas as pd

from cdplab.config.threats import SWAPPED
from cdplab.evaluation.summary import failed_controls, swept_columns

# How far from 0.5 the AUC between real originals and simulated ones may lie. Beyond it, either the
# two can be told apart, or the codes are too few to show that they can't.
BLIND_WITHIN = 0.1
SURE_BEYOND = 2.5  # standard errors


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


def with_claims_withdrawn(metrics: pd.DataFrame, estimation: pd.DataFrame) -> pd.DataFrame:
    """Puts the column `withdrawn` in the place of `swapped_tracks_below`."""
    swept = swept_columns(metrics)
    # One failed control withdraws all of an authenticator's rows with simulated fakes.
    failed = metrics.assign(failed=metrics.index.isin(telling_simulation(metrics).index))
    tells = failed.groupby([*swept, "authenticator"], sort=False)["failed"].transform("any")
    withdrawn = tells & are_simulated(metrics)
    if (swapped := metrics["threat"] == SWAPPED).any():
        keys = [*swept, "printer", "attack"]
        ber = metrics.join(estimation.groupby(keys)["ber_swapped"].mean(), keys)["ber_swapped"]
        withdrawn |= swapped & (ber >= metrics["swapped_tracks_below"])
    return metrics.drop(columns="swapped_tracks_below").assign(withdrawn=withdrawn)
