"""Figures and findings from the theory's tables, `theory.csv` and `minimax.csv`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cdplab.report.style import COLOURS, GREY, Plot, panels, styled

TESTS = {"grey": ("grey levels", COLOURS[0]), "binary": ("binarised", COLOURS[1])}
METHODS = {
    "exact": ("exact", "s"),
    "saddlepoint": ("saddlepoint", "o"),
    "importance_sampling": ("importance sampling", "+"),
    "monte_carlo": ("plain Monte Carlo", "x"),
}
P_FA_LABEL = r"$\log_{10} P_\mathrm{fa}$"
# Above this P_fa, the opponent has won.
DEFEAT_P_FA = 0.5


def theory_plots(rates: pd.DataFrame, minimax: pd.DataFrame) -> list[Plot]:
    return [_rates_plot(rates), *([] if minimax.empty else [_games_plot(minimax)])]


def theory_findings(rates: pd.DataFrame, minimax: pd.DataFrame) -> list[str]:
    """A few sentences for the top of the report."""
    findings = [_grey_against_binary(rates), _agreement(rates), _outcomes(minimax)]
    return [finding for finding in findings if finding]


@styled()
def _rates_plot(rates: pd.DataFrame) -> Plot:
    places = {name: place for place, name in enumerate(rates["channel"].unique())}
    figure, (axes,) = panels(1, size_inches=(8.4, 1.5 + 0.36 * len(places)))
    for levels, (_, colour) in TESTS.items():
        for method, (_, marker) in METHODS.items():
            rows = rates[(rates["levels"] == levels) & (rates["method"] == method)]
            heights = rows["channel"].map(places) + (-0.17 if levels == "grey" else 0.17)
            axes.plot(rows["log10_p_fa"], heights, marker, color=colour, ms=7, mfc="none")
    axes.set_yticks(range(len(places)), [str(name) for name in places])
    axes.set(xlabel=f"{P_FA_LABEL} (further left is safer)", ylim=(len(places) - 0.5, -0.5))
    axes.grid()
    keys = [Line2D([], [], color=colour, lw=5, label=label) for label, colour in TESTS.values()]
    keys += [
        Line2D([], [], color=GREY, marker=marker, ls="none", mfc="none", label=label)
        for method, (label, marker) in METHODS.items()
        if (rates["method"] == method).any()
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), columnspacing=1)
    caption = (
        "The share of fakes that the Neyman-Pearson test accepts on each memoryless channel, at "
        "that channel's miss rate and code size. Marks that coincide are methods that agree."
    )
    return Plot("theory_rates", figure, caption)


@styled()
def _games_plot(minimax: pd.DataFrame) -> Plot:
    games = minimax.groupby("game", sort=False)
    figure, all_axes = panels(games.ngroups, columns=3 if games.ngroups > 4 else 2)
    for axes, (name, game) in zip(all_axes, games, strict=True):
        _draw_game(axes, str(name), game)
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    caption = (
        "The share of fakes accepted, for each choice of the defender's and the opponent's noise. "
        "The opponent replies with the lightest cell of a column, and the defender picks the "
        "column where that cell is darkest. On the dotted line both use the same channel."
    )
    return Plot("theory_minimax", figure, caption)


def _draw_game(axes: Axes, name: str, game: pd.DataFrame) -> None:
    payoffs = game.pivot_table("log10_p_fa", index="sigma_ratio", columns="defender_sigma")
    replies, value = game[game["best_reply"]], game[game["minimax"]].iloc[0]
    # Poor replies lie hundreds of decades lower, and would use up the colours.
    darkest = min(2 * value["log10_p_fa"], -10)
    mesh = axes.pcolormesh(
        payoffs.columns, payoffs.index, payoffs, vmin=darkest, vmax=0, rasterized=True
    )
    axes.figure.colorbar(mesh, label=P_FA_LABEL, extend="min")
    if payoffs.index.min() <= 1 <= payoffs.index.max():
        axes.axhline(1, color="white", linestyle=":", linewidth=1)
    axes.plot(
        replies["defender_sigma"], replies["sigma_ratio"], color=COLOURS[1], label="best reply"
    )
    star = (value["defender_sigma"], value["sigma_ratio"])
    axes.plot(*star, "*", ms=14, mfc="white", mec="black", clip_on=False, label="minimax")
    axes.set(
        title=f"{name}: $P_\\mathrm{{fa}}$ = {_rate(value['log10_p_fa'])}",
        xlabel="Defender's sigma (grey levels)",
        ylabel="Opponent's sigma / defender's",
    )


def _grey_against_binary(rates: pd.DataFrame) -> str:
    # Each test's first reliable row: the table lists the more accurate methods first.
    best = rates.sort_values("reliable", ascending=False, kind="stable")
    logs = best.pivot_table("log10_p_fa", index="channel", columns="levels", aggfunc="first")
    worst = logs.iloc[int((logs["binary"] - logs["grey"]).argmax())]
    name, grey, binary = worst.name, worst["grey"], worst["binary"]
    return (
        f"Binarising costs most on {name}: the best test accepts a share of {_rate(grey)} of "
        f"fakes from grey levels, and {_rate(binary)} from the binarised code."
    )


def _agreement(rates: pd.DataFrame) -> str:
    logs = rates[rates["reliable"]].groupby(["channel", "levels"])["log10_p_fa"]
    gaps = (logs.max() - logs.min())[logs.count() > 1]
    if gaps.empty:
        return "No error rate has two reliable estimates to compare."
    doubtful = int((~rates["reliable"]).sum())
    return f"The methods agree on every error rate within a factor of {10 ** gaps.max():.2f}" + (
        f", leaving out {doubtful} of {len(rates)} estimates as unreliable." if doubtful else "."
    )


def _outcomes(minimax: pd.DataFrame) -> str:
    outcomes = []
    for name, game in minimax.groupby("game", sort=False):
        value = game[game["minimax"]].iloc[0]
        if value["p_fa"] > DEFEAT_P_FA:
            outcomes.append(f"in {name}, most fakes pass whatever the defender picks")
            continue
        choices = ("defender_sigma", "sigma_ratio")
        at_edge = any(value[key] in (game[key].min(), game[key].max()) for key in choices)
        outcomes.append(
            f"in {name}, sigma {value['defender_sigma']:g} against {value['opponent_sigma']:.3g} "
            f"gives P_fa {_rate(value['log10_p_fa'])}"
            + (" (at the edge of the grid)" if at_edge else "")
            + ("" if value["reliable"] else " (unreliable)")
        )
    return f"When both sides choose their noise best: {'; '.join(outcomes)}." if outcomes else ""


def _rate(log10: float) -> str:
    """Two digits of a rate that may be too small for a float."""
    if log10 > -3:
        return f"{10**log10:.2g}"
    exponent = int(np.floor(log10))
    digits, carry = f"{10 ** (log10 - exponent):.1e}".split("e")
    return f"{digits}e{exponent + int(carry)}"
