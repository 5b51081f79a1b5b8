"""The curves behind an answer. Each is narrow enough to be read whole on a phone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from cdplab.report.style import (
    COLOURS,
    GREY,
    Plot,
    as_text,
    line_styles,
    panels,
    setting_name,
    shared_legend,
    styled,
)
from cdplab.studies.design.answers import Answer, weakness
from cdplab.studies.design.confirmation import FAILED
from cdplab.studies.design.words import FAR_BELOW, change_of, share

WIDTH_INCHES = 4.6
MOST_LINES, MOST_PANELS = 14, 3
TARGET_STYLE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1.2}


def design_plots(answer: Answer) -> Iterator[Plot]:
    yield _sizes(answer)
    if answer.tails:
        yield _tails(answer)
    if len(answer.robustness) > 1:
        yield _robustness(answer)


@styled()
def _sizes(answer: Answer) -> Plot:
    chosen = answer.chosen or answer.closest
    best_first = pd.DataFrame([chosen, *sorted(answer.candidates, key=weakness)])
    keys = [key for key in answer.choices if key not in ("templates.symbols", "areas")]
    best_first["line"] = [
        ", ".join(_choice(key, row[key]) for key in keys) or "candidates"
        for _, row in best_first.iterrows()
    ]
    names, lines = best_first["authenticator"].unique(), best_first["line"].unique()
    rows = best_first.iloc[1:].sort_values([*keys, "side_mm"], key=_sortable)
    rows = rows[rows["line"].isin(lines[:MOST_LINES])]
    styles = line_styles(rows.assign(family=rows[keys[0] if keys else "line"])[["line", "family"]])
    floor = answer.p_fa / FAR_BELOW

    figure, axes = panels(min(len(names), MOST_PANELS), 1, (WIDTH_INCHES, 2.7))
    for panel, name in zip(axes, names, strict=False):
        own = rows[rows["authenticator"] == name]
        for line, points in own.groupby("line", sort=False):
            rates = points["p_fa_extrapolated"].clip(lower=floor)
            panel.plot(points["side_mm"], rates, marker=".", **styles[str(line)])
        panel.axhline(answer.p_fa, label="target", **TARGET_STYLE)
        marks = {
            "failed on fresh codes": ("x", own[own["outcome"] == FAILED].to_dict("records")),
            "recommended": ("o", [chosen] if answer.chosen and name == names[0] else []),
        }
        for label, (marker, marked) in marks.items():
            if marked:
                x = [row["side_mm"] for row in marked]
                y = [max(row["p_fa_extrapolated"], floor) for row in marked]
                panel.plot(x, y, f"k{marker}", markersize=11, fillstyle="none", label=label)
        panel.set(title=name, xlabel="Side of the code (mm)", yscale="log", ylim=(floor / 3, 3))
        panel.set(ylabel="Fakes accepted,\nextrapolated (%)", xlim=(0, None))
        _percent_ticks(panel.yaxis)
    shared_legend(figure)
    caption = (
        f"The sweep's candidates on {answer.printer} with {answer.scanner}, each at its worst "
        f"attack. These rates are extrapolated, and those under {share(floor)} are drawn there."
    )
    if len(names) > MOST_PANELS or len(lines) > MOST_LINES:
        caption += " Only the best authenticators and settings are shown."
    return Plot(f"design_{answer.name}", figure, caption)


@styled()
def _tails(answer: Answer) -> Plot:
    figure, [panel] = panels(1, 1, (WIDTH_INCHES, 3.2))
    originals = next(curve for curve in answer.tails if curve["attack"] == "original")
    fakes = [curve for curve in answer.tails if curve is not originals]
    fakes = sorted(fakes, key=lambda curve: -curve["scores"][0])[: len(COLOURS) - 1]
    panel.plot(originals["scores"], originals["shares"], "k", label="originals rejected")
    several = len({curve["fake_printer"] for curve in fakes}) > 1
    for curve, colour in zip(fakes, COLOURS, strict=False):
        label = curve["attack"] + f" on {curve['fake_printer']}" * several
        panel.plot(curve["scores"], curve["shares"], color=colour, label=f"{label} accepted")
    threshold = originals["threshold"]
    panel.axvline(threshold, color=GREY, linewidth=1, label="threshold")
    panel.plot(threshold, answer.p_miss, "kv", label="target for originals")
    panel.plot(threshold, answer.p_fa, "v", color=COLOURS[0], label="target for fakes")
    middles = [np.interp(0.5, curve["shares"], curve["scores"]) for curve in (*fakes, originals)]
    ends = min(*middles[:2], threshold), max(originals["scores"][-1], threshold)
    panel.set(xlabel="Threshold (score)", ylabel="Errors, measured (%)", yscale="log")
    if reach := 0.05 * float(np.ptp(ends)):
        panel.set_xlim(ends[0] - reach, ends[1] + reach)
    panel.locator_params(axis="x", nbins=5)
    _percent_ticks(panel.yaxis)
    shared_legend(figure)
    caption = (
        "The confirmation: errors on fresh codes at every threshold. At the one that was fixed "
        "beforehand, each curve has to pass well under its target."
    )
    return Plot(f"confirmation_{answer.name}", figure, caption)


@styled()
def _robustness(answer: Answer) -> Plot:
    rows = pd.DataFrame(answer.robustness)
    figure, axes = panels(2, 1, (WIDTH_INCHES, 0.75 + 0.2 * len(rows)))
    rates = {"p_miss": "Originals rejected", "p_fa": "Fakes accepted"}
    for panel, (rate, label) in zip(axes, rates.items(), strict=True):
        _intervals(panel, rows, rate)
        panel.axvline(getattr(answer, rate), label="target", **TARGET_STYLE)
        panel.set_yticks(range(len(rows)), [change_of(row) for row in answer.robustness])
        panel.set(xlabel=f"{label} (%)", ylim=(len(rows) - 0.5, -0.5))
    shared_legend(figure)
    caption = "The chosen model and threshold under each change, measured, with 95% intervals."
    return Plot(f"robustness_{answer.name}", figure, caption)


def _intervals(panel: Axes, rows: pd.DataFrame, rate: str) -> None:
    reach = np.abs(rows[[f"{rate}_low", f"{rate}_high"]].sub(rows[rate], axis=0)).T
    panel.errorbar(
        rows[rate], range(len(rows)), xerr=reach, fmt="o", markersize=4, label="measured"
    )
    # Linear up to about one error, so that none at all has a place too.
    finest = 10.0 ** -np.round(np.log10(rows["codes"].max()))
    panel.set_xscale("symlog", linthresh=finest, linscale=0.8)
    ticks = [0, *np.geomspace(finest, 1, round(-np.log10(finest)) + 1)]
    panel.set_xticks(ticks, [share(tick).rstrip("%") for tick in ticks])
    panel.set_xlim(-0.15 * finest, 1.4)
    panel.grid(axis="x")


def _percent_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator(numticks=9))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda rate, _: share(rate).rstrip("%")))


def _choice(key: str, value: Any) -> str:
    if key == "templates.ink_density" and isinstance(value, float):
        return f"{100 * value:g}% ink"
    if key == "templates.dots_per_symbol" and isinstance(value, int):
        return f"{value} dot{'s' * (value > 1)}"
    return f"{setting_name(key)} {as_text(value)}"


def _sortable(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A swept setting may mix numbers with "unset"."""
    return column if pd.api.types.is_numeric_dtype(column) else column.astype(str)
