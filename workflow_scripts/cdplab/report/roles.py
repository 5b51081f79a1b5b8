"""What the report has to know of the methods, beyond their names."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Roles:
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
