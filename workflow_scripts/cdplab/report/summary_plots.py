"""Plots of the tables: how well templates are estimated, and how error follows a setting."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cdplab.evaluation.summary import DEFENCE, swept_columns, worst_attacks
from cdplab.report.style import Plot, line_styles, panels, shared_legend

MOST_PANELS = 12


def estimation_plot(estimation: pd.DataFrame) -> Plot:
    """`estimation` holds one replicate of one point of a sweep."""
    attacks, printers = estimation["attack"].unique(), estimation.groupby("printer", sort=False)
    height = 1 + 0.24 * len(attacks) * printers.ngroups
    figure, [panel] = panels(1, size_inches=(6, height))
    thickness = 0.8 / printers.ngroups
    for number, (printer, rows) in enumerate(printers):
        places = np.arange(len(rows)) - 0.4 + (number + 0.5) * thickness
        ber, spread = 100 * rows["ber"], 100 * rows["ber_std"]
        bars = panel.barh(places, ber, thickness, xerr=spread, label=str(printer))
        panel.bar_label(bars, fmt="%.1f", padding=3)
    panel.set_yticks(range(len(attacks)), attacks)
    panel.set(xlabel="Symbols estimated wrongly (%)", ylim=(len(attacks) - 0.5, -0.5))
    panel.margins(x=0.1)
    shared_legend(figure)
    caption = "Bit error rate of each attack, with one standard deviation between codes."
    return Plot("estimation", figure, caption)


def trend_plots(metrics: pd.DataFrame) -> Iterator[Plot]:
    """Each defence's worst EER against every setting, or area, that takes several values."""
    worst = worst_attacks(metrics)
    varying = [key for key in swept_columns(metrics) if worst[key].nunique() > 1]
    areas = worst.groupby([*varying, "authenticator"])["symbols"].nunique()
    varying += ["symbols"] if areas.max() > 1 else []
    for setting in varying:
        yield _trend_plot(worst, setting, [key for key in varying if key != setting])


def _trend_plot(worst: pd.DataFrame, setting: str, others: list[str]) -> Plot:
    named = [key for key in DEFENCE[:-1] if key == "authenticator" or worst[key].nunique() > 1]
    line = [", ".join(name for name in row if name != "nothing") for row in worst[named].to_numpy()]
    worst = worst.assign(line=line, panel="")
    for key in others:
        worst["panel"] += f"{key} = " + worst[key].astype(str) + "\n"
    styles = line_styles(worst[["line", "authenticator"]])
    numeric = pd.api.types.is_numeric_dtype(worst[setting]) and worst[setting].dtype != bool
    worst = worst[worst["panel"].isin(worst["panel"].unique()[:MOST_PANELS])]
    figure, axes = panels(worst["panel"].nunique(), size_inches=(4.2 if others else 7, 3.5))
    for panel, (title, shown) in zip(axes, worst.groupby("panel", sort=False), strict=True):
        for name, rows in shown.groupby("line", sort=False):
            rows = rows.sort_values(setting) if numeric else rows.astype({setting: str})
            reach = 100 * np.abs(rows[["eer_low", "eer_high"]].sub(rows["eer"], axis=0)).T
            panel.errorbar(rows[setting], 100 * rows["eer"], reach, marker="o", **styles[str(name)])
        panel.set(title=str(title).strip(), ylabel="Equal error rate (%)", ylim=(0, None))
        panel.set_xlabel("Side of the area scored (symbols)" if setting == "symbols" else setting)
    shared_legend(figure)
    caption = f"Each defence against its worst attack as {setting} varies, with 95% intervals."
    return Plot(f"trend_{setting.replace('.', '_')}", figure, caption)
