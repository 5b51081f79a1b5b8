"""Plots that compare attacks: with every defence, and with what they cost."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from cdplab.evaluation.costs import cost_curves, pass_rates
from cdplab.evaluation.summary import THREATS, over_replicates
from cdplab.report.style import GREY, Plot, line_styles, shared_legend

COST_LABELS = {
    "training_codes": "Training pairs",
    "attacker_ppi": "Scan resolution (ppi)",
    "prints_used": "Prints averaged",
}
CELL_INCHES = 0.52, 0.29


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


def cost_plots(estimation: pd.DataFrame, metrics: pd.DataFrame) -> Iterator[Plot]:
    """Error and pass rate along each cost that some attack is run with several values of."""
    if estimation.empty or metrics.empty or not (curves := cost_curves(estimation)):
        return
    figure = Figure((max(3.1 * len(curves), 6), 5.6), layout="constrained")
    columns = figure.subplots(2, len(curves), squeeze=False, sharex="col", sharey="row").T
    styles = line_styles(metrics[["authenticator"]].assign(family=metrics["authenticator"]))
    for (top, bottom), (cost, curve) in zip(columns, curves.items(), strict=True):
        top.errorbar(curve[cost], 100 * curve["ber"], 100 * curve["ber_std"], marker="o", c=GREY)
        top.set_title(f"{curve['recipe'].iloc[0]} on {curve['printer'].iloc[0]}")
        for name, rows in pass_rates(curve, metrics).groupby("authenticator", sort=False):
            rows = rows.sort_values(cost)
            bottom.plot(rows[cost], 100 * rows["p_fa"], marker=".", **styles[str(name)])
        _label_cost(bottom, cost, curve[cost].tolist())
    columns[0, 0].set(ylabel="Symbols estimated wrongly (%)", ylim=(0, None))
    columns[0, 1].set(ylabel="Fakes accepted (%)", ylim=(-3, 103))
    shared_legend(figure)
    caption = (
        "What the attacker's spending buys: the bit error rate, with one standard deviation "
        "between codes, and the share of fakes that each defence accepts at its threshold."
    )
    yield Plot("costs", figure, caption)


def _label_cost(panel: Axes, cost: str, values: list[float]) -> None:
    panel.set(xlabel=COST_LABELS[cost], xscale="log")
    panel.set_xticks(values, [f"{value:g}" for value in values])
    panel.minorticks_off()
