"""Plots of metrics.csv and estimation.csv: heat maps, trends, costs and bit error rates."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from cdplab.evaluation.summary import (
    THREATS,
    StandingRows,
    at_middle_area,
    cost_curves,
    first_point,
    of_basic_threat,
    over_replicates,
    pass_rates,
    swept_columns,
    worst_attacks,
)
from cdplab.evaluation.threats import SWAPPED
from cdplab.report.score_plots import score_plots
from cdplab.report.style import (
    GREY,
    Plot,
    as_text,
    line_styles,
    panels,
    setting_label,
    setting_name,
    shared_legend,
    styled,
)

SIMULATED = "With simulated fakes, for the defences whose control holds."
CELL_INCHES = 0.52, 0.29
MOST_PANELS = 12
MOST_TICKS = 9
LONGEST_LABEL = 20
NUDGE_INCHES = 0.02
EER_TICKS = [0, 0.5, 1, 2, 5, 10, 20, 50]
COST_LABELS = {
    "training_codes": "Training pairs",
    "attacker_ppi": "Scan resolution (ppi)",
    "prints_used": "Prints averaged",
}


def overview_plots(
    estimation: pd.DataFrame, defences: pd.DataFrame, swapped_scores: pd.DataFrame
) -> Iterator[Plot]:
    """The plots that sum a run up, for each kind of evidence that it has."""
    alike, swapped, simulated = StandingRows.of(defences)
    yield from heat_maps(first_point(alike))
    yield from trend_plots(alike)
    if not swapped.empty:
        for plot in trend_plots(swapped):
            yield plot.marked(SWAPPED, "With swapped roles.")
        middle = at_middle_area(first_point(swapped, every_area=True))
        side = middle["symbols"].iloc[0]
        for plot in chain(heat_maps(middle), score_plots(swapped_scores)):
            yield plot.marked(SWAPPED, f"With swapped roles, on {side} by {side} symbols.")
    for plot in chain(heat_maps(first_point(simulated)), trend_plots(simulated)):
        yield plot.marked("simulated", SIMULATED)
    printed = pd.concat([alike, simulated])
    if len(estimation) and len(printed) and (curves := cost_curves(estimation)):
        yield cost_plot(curves, printed)


def heat_maps(metrics: pd.DataFrame) -> Iterator[Plot]:
    """`metrics` holds the defences at one point of a sweep and one area."""
    rows = over_replicates(metrics[metrics["threat"] != "control"])
    rows = rows.sort_values("threat", key=lambda names: names.map(THREATS.index), kind="stable")
    for (printer, scanner), part in rows.groupby(["printer", "scanner"], sort=False):
        cells = part.sort_values("eer", kind="stable").drop_duplicates(
            ["attack", "authenticator"], keep="last"
        )
        attacks = part.drop_duplicates("attack")
        cells["mark"] = cells["seen"].map({True: "*", False: ""}).mask(cells["constant"], "†")
        eer, marks = (
            cells.pivot(index="attack", columns="authenticator", values=values).loc[
                attacks["attack"]
            ]
            for values in ("eer", "mark")
        )
        order = eer[(attacks["threat"] == attacks["threat"].iloc[0]).to_numpy()].max().sort_values()
        caption = (
            f"Equal error rate (%) of every defence against every attack, for {printer} verified "
            f"with {scanner}, at the worst reprinter and model. Darker is better for the attacker."
        )
        if marks.eq("*").any(axis=None):
            caption += " A star marks fakes that the defence was trained on."
        if marks.eq("†").any(axis=None):
            caption += " A dagger marks constant scores, which measure nothing."
        figure = _heat_map(100 * eer[order.index], marks[order.index], attacks["threat"])
        yield Plot(f"heat_{printer}_{scanner}", figure, caption)


@styled()
def _heat_map(eer: pd.DataFrame, marks: pd.DataFrame, threats: "pd.Series[str]") -> Figure:
    attacks, defences = eer.shape
    size = 3.2 + CELL_INCHES[0] * defences, 1.5 + CELL_INCHES[1] * max(attacks, 3)
    figure = Figure(size, layout="constrained")
    panel = figure.add_subplot()
    panel.imshow(eer, cmap="Oranges", norm=PowerNorm(0.5, 0, 60, clip=True), aspect="auto")
    for (row, column), value in np.ndenumerate(eer.to_numpy()):
        if np.isfinite(value):
            text = f"{value:.{1 if value < 9.95 else 0}f}{marks.iat[row, column]!s}"
            colour = "white" if value > 28 else "black"
            panel.text(column, row, text, ha="center", va="center", color=colour, fontsize=8.5)
    panel.set_xticks(range(defences), eer.columns, rotation=35, ha="left", rotation_mode="anchor")
    panel.set_yticks(range(attacks), eer.index)
    panel.tick_params(length=0, labeltop=True, labelbottom=False)
    panel.spines[:].set_visible(False)
    for threat in threats.unique():
        rows = np.flatnonzero(threats == threat)
        panel.text(defences - 0.35, rows.mean(), threat.replace("_", " "), va="center", color=GREY)
        if rows[0]:
            panel.axhline(rows[0] - 0.5, color="white", linewidth=4)
    return figure


def trend_plots(metrics: pd.DataFrame) -> Iterator[Plot]:
    """Each defence's worst EER against every setting, or area, that takes several values."""
    if metrics.empty:
        return
    if any(key.endswith(".prints") for key in swept_columns(metrics)):
        # Or the swept attack would leave the plot as soon as it averages.
        metrics = metrics.assign(threat=metrics["threat"].replace("single_print", "multi_print"))
    worst = worst_attacks(of_basic_threat(metrics))
    varying = [key for key in swept_columns(metrics) if worst[key].nunique() > 1]
    areas = worst.groupby([*varying, "authenticator"])["symbols"].nunique()
    varying += ["symbols"] if areas.max() > 1 else []
    swept = [key for key in varying if key != "symbols"]
    # The area has a plot of its own, so the others needn't have a panel for each.
    largest = worst.groupby([*swept, "authenticator"])["symbols"].transform("max")
    for setting in varying:
        rows = worst if setting == "symbols" else worst[worst["symbols"] == largest]
        plot = _trend_plot(rows, setting, [key for key in swept if key != setting])
        yield replace(
            plot, caption=plot.caption + " At the largest area." * (len(rows) < len(worst))
        )


@styled()
def _trend_plot(worst: pd.DataFrame, setting: str, others: list[str]) -> Plot:
    others = others + [key for key in ("printer", "scanner") if worst[key].nunique() > 1]
    # A defence with several models for one printer is shown by the worst.
    ranked = worst.sort_values("eer", ascending=False, kind="stable")
    worst = ranked.drop_duplicates([setting, *others, "authenticator"]).sort_index()
    worst = worst.assign(panel="")
    for key in others:
        worst["panel"] += f"{setting_name(key)} = " + worst[key].map(as_text) + "\n"
    styles = _defence_styles(worst)
    left_out = worst["panel"].nunique() - MOST_PANELS
    worst = worst[worst["panel"].isin(worst["panel"].unique()[:MOST_PANELS])]
    figure, axes = panels(worst["panel"].nunique(), size_inches=(4.2, 3.2) if others else (7, 4))
    for panel, (title, shown) in zip(axes, worst.groupby("panel", sort=False), strict=True):
        _draw_trends(figure, panel, shown, setting, styles)
        _label_setting(panel, worst[setting])
        panel.set_title(str(title).strip())
    shared_legend(figure)
    threat = worst["threat"].iloc[0].replace("_", "-")
    what = "the area" if setting == "symbols" else setting
    caption = (
        f"Each defence against its worst {threat} attack as {what} varies, with 95% intervals."
    )
    if left_out > 0:
        caption += f" {left_out} more panels are left out: metrics.csv has them all."
    return Plot(f"trend_{setting.replace('.', '_')}", figure, caption)


def _draw_trends(
    figure: Figure,
    panel: Axes,
    worst: pd.DataFrame,
    setting: str,
    styles: dict[str, dict[str, Any]],
) -> None:
    numeric = _is_numeric(worst[setting])
    for name, rows in worst.groupby("authenticator", sort=False):
        rows = rows.sort_values(setting) if numeric else rows
        x = rows[setting] if numeric else rows[setting].map(as_text)
        reach = 100 * np.abs(rows[["eer_low", "eer_high"]].sub(rows["eer"], axis=0)).T
        style = styles[str(name)]
        drawn = panel.errorbar(x, 100 * rows["eer"], reach, marker=".", elinewidth=0.6, **style)
        # Side by side, so that no interval hides another.
        nudge = NUDGE_INCHES * (list(styles).index(str(name)) - (len(styles) - 1) / 2)
        for artist in drawn.get_children():
            artist.set_transform(offset_copy(panel.transData, figure, nudge))
    # Linear near zero and logarithmic above, so that good defences can be told apart too.
    panel.set_yscale("symlog", linthresh=1, linscale=0.5)
    panel.set_yticks(EER_TICKS, [f"{tick:g}" for tick in EER_TICKS])
    panel.set(ylabel="Equal error rate (%)", ylim=(-0.05, 110))
    panel.margins(x=0.08)


def _label_setting(panel: Axes, setting: "pd.Series[Any]") -> None:
    values = setting.unique()
    if _is_numeric(setting):
        if np.diff(np.sort(values)).min() >= np.ptp(values) / MOST_TICKS:  # room for each label
            panel.set_xticks(values)
    elif sum(len(str(value)) + 2 for value in values) > 36:
        # The end of a path is what tells it from the others.
        labels = [label.get_text()[-LONGEST_LABEL:] for label in panel.get_xticklabels()]
        whole = [as_text(label.replace(r"\$", "$")) for label in labels]  # if cut in an escape
        panel.set_xticks(panel.get_xticks(), whole, rotation=90)
    panel.set_xlabel(setting_label(str(setting.name)))


def _is_numeric(setting: "pd.Series[Any]") -> bool:
    return pd.api.types.is_numeric_dtype(setting) and setting.dtype != bool


def _defence_styles(metrics: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return line_styles(metrics[["authenticator"]].assign(family=metrics["authenticator"]))


@styled()
def cost_plot(curves: dict[str, pd.DataFrame], metrics: pd.DataFrame) -> Plot:
    """Error and pass rate along each cost that some attack is run with several values of."""
    figure = Figure((max(3.1 * len(curves), 6), 5.6), layout="constrained")
    columns = figure.subplots(2, len(curves), squeeze=False, sharex="col", sharey="row").T
    styles = _defence_styles(metrics)
    for (top, bottom), (cost, curve) in zip(columns, curves.items(), strict=True):
        top.errorbar(curve[cost], 100 * curve["ber"], 100 * curve["ber_std"], marker="o", c=GREY)
        top.set_title(f"{curve['recipe'].iloc[0]} on {curve['printer'].iloc[0]}")
        for name, rows in pass_rates(curve, metrics).groupby("authenticator", sort=False):
            rows = rows.sort_values(cost)
            bottom.plot(rows[cost], 100 * rows["p_fa"], marker=".", **styles[str(name)])
        bottom.set(xlabel=COST_LABELS[cost], xscale="log")
        bottom.set_xticks(curve[cost], [f"{value:g}" for value in curve[cost]])
        bottom.minorticks_off()
    columns[0, 0].set(ylabel="Symbols estimated wrongly (%)", ylim=(0, None))
    columns[0, 1].set(ylabel="Fakes accepted (%)", ylim=(-3, 103))
    shared_legend(figure)
    caption = (
        "What the attacker's spending buys: the bit error rate, with one standard deviation "
        "between codes, and the share of fakes that each defence accepts at its threshold."
    )
    return Plot("costs", figure, caption)


@styled()
def estimation_plot(estimation: pd.DataFrame) -> Plot:
    """`estimation` holds one replicate of one point of a sweep."""
    attacks, printers = estimation["attack"].unique(), estimation.groupby("printer", sort=False)
    height = 1 + 0.24 * len(attacks) * printers.ngroups
    figure, [panel] = panels(1, size_inches=(6, height))
    thickness = 0.8 / printers.ngroups
    for number, (printer, rows) in enumerate(printers):
        places = np.arange(len(rows)) - 0.4 + (number + 0.5) * thickness
        ber, spread = 100 * rows["ber"], 100 * rows["ber_std"]
        bars = panel.barh(places, ber, thickness, xerr=spread.fillna(0), label=str(printer))
        panel.bar_label(bars, fmt="%.1f", padding=3)
    panel.set_yticks(range(len(attacks)), attacks)
    panel.set(xlabel="Symbols estimated wrongly (%)", ylim=(len(attacks) - 0.5, -0.5))
    panel.margins(x=0.1)
    shared_legend(figure)
    caption = "Bit error rate of each attack, with one standard deviation between codes."
    return Plot("estimation", figure, caption)
