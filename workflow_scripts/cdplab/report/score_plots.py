"""Plots of what detectors made of probes: ROC, DET and KDE, and networks' training and features.

A table of `scores` here has a row for each detector, attack and group of probes, with the names of
all three. Its column `scores` holds an array in each row.
"""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri
from scipy.stats import gaussian_kde
from sklearn.decomposition import PCA

from cdplab.evaluation.rates import error_curve
from cdplab.evaluation.summary import middle_area
from cdplab.evaluation.threats import SWAPPED
from cdplab.images import Floats
from cdplab.report.style import (
    COLOURS,
    GREY,
    LIGHT_GREY,
    Plot,
    line_styles,
    panels,
    shared_legend,
    styled,
)

DENSITY_POINTS = 256
DET_TICKS = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95])
MARKERS = "os^Dv<>P"
ORIGINALS, OTHERS = "originals", "other fakes"
# More lines than this can't be followed through one panel.
MOST_NAMED = 8
OTHERS_STYLE = {"color": LIGHT_GREY, "linewidth": 0.6, "zorder": 1.5, "label": OTHERS}
WITHDRAWN = "Where simulated fakes are withdrawn, they may be rejected merely for being simulated. "

# Scores by the label of their source, and the style of each label.
Drawing = Callable[[Axes, dict[str, Floats], dict[str, dict[str, Any]]], None]


def shown_scores(scores: pd.DataFrame, metrics: pd.DataFrame, *, swapped: bool) -> pd.DataFrame:
    """Those of printed fakes or of swapped roles, and of their originals, at one area.

    `metrics` holds the same point of a sweep, and gives them the column `withdrawn`.
    """
    # Where swapped roles don't track true fakes, their scores would show nothing.
    rated = metrics[((metrics["threat"] == SWAPPED) == swapped) & ~(metrics["withdrawn"] & swapped)]
    keys = ["authenticator", "attack", "threat"]
    rows = scores.join(rated.groupby(keys)["withdrawn"].any(), keys)
    detector = ["authenticator", "trained_on", "scanner"]
    has_fakes = rows.groupby(detector)["withdrawn"].transform("count") > 0
    rows = rows[rows["withdrawn"].notna() | ((rows["attack"] == "original") & has_fakes)]
    sides = rows.groupby([*detector, "attack"])["symbols"]
    rows = rows[rows["symbols"] == sides.transform(middle_area if swapped else "max")]
    return rows.assign(withdrawn=rows["withdrawn"].eq(True))


def score_plots(scores: pd.DataFrame) -> Iterator[Plot]:
    """`scores` holds those of one replicate and one point, as `shown_scores` chose them."""
    remark = WITHDRAWN if scores["withdrawn"].any() else ""
    kinds: dict[str, tuple[Drawing, str]] = {
        "roc": (draw_roc, "ROC curves {}. A perfect defence reaches the top left corner."),
        "det": (draw_det, "DET curves {}. A curve with no errors of one kind is off the scale."),
        "kde": (draw_kde, "Score densities {}. Where fakes overlap originals, they can pass."),
    }
    for kind, (draw, caption) in kinds.items():
        for (printer, scanner), rows in scores.groupby(["printer", "scanner"], sort=False):
            place = f"for originals from {printer}, verified with {scanner}"
            figure, text = detector_figure(rows, draw), remark + caption.format(place)
            if source_labels(rows).nunique() > MOST_NAMED + 1:
                text += " Only the fakes that come closest to some defence are named."
            yield Plot(f"{kind}_{printer}_{scanner}", figure, text)


@styled()
def detector_figure(scores: pd.DataFrame, draw: Drawing) -> Figure:
    """A panel for each detector, and in it a line for each source of probes."""
    scores = scores.assign(source=source_labels(scores))
    fakes = scores.loc[scores["attack"] != "original", ["source", "attack"]]
    named = fakes[fakes["source"].isin(_closest_sources(scores))]
    styles = line_styles(named)
    styles |= {source: OTHERS_STYLE for source in fakes["source"].unique() if source not in styles}
    styles[ORIGINALS] = {"color": GREY, "label": ORIGINALS}
    detectors = scores.groupby(["authenticator", "trained_on"], sort=False)
    figure, axes = panels(detectors.ngroups)
    for panel, ((authenticator, trained_on), rows) in zip(axes, detectors, strict=True):
        draw(panel, pooled_by_source(rows), styles)
        training = "" if trained_on == "nothing" else textwrap.fill(f"trained on {trained_on}", 48)
        withdrawn = "\n(simulated fakes withdrawn)" * bool(rows["withdrawn"].any())
        panel.set_title(f"{authenticator}{withdrawn}\n{training}".strip())
    shared_legend(figure)
    return figure


def source_labels(scores: pd.DataFrame) -> "pd.Series[str]":
    fakes = scores["attack"] + np.where(scores["fake_printer"] == SWAPPED, " estimates", " fakes")
    if scores["fake_printer"].replace("", None).nunique() > 1:
        fakes += " on " + scores["fake_printer"]
    return fakes.where(scores["attack"] != "original", ORIGINALS)


def pooled_by_source(scores: pd.DataFrame) -> dict[str, Floats]:
    sources = scores.groupby("source", sort=False)["scores"]
    return {str(source): np.concatenate(arrays.tolist()) for source, arrays in sources}


def _closest_sources(scores: pd.DataFrame) -> list[str]:
    """Each detector's worst fakes come first, then each one's second worst, and so on."""
    by_detector = []
    for _, rows in scores.groupby(["authenticator", "trained_on"]):
        pooled = pooled_by_source(rows)
        ordered = np.sort(np.concatenate(list(pooled.values())))
        places = {
            source: np.mean(ordered.searchsorted(values) + ordered.searchsorted(values, "right"))
            for source, values in pooled.items()
            if source != ORIGINALS
        }
        by_detector.append(pd.Series(places, dtype=float).rank(ascending=False))
    ranks = pd.concat(by_detector).groupby(level=0).agg(["min", "mean"])
    return list(ranks.sort_values(["min", "mean"]).index[:MOST_NAMED])


def draw_roc(panel: Axes, scores: dict[str, Floats], styles: dict[str, dict[str, Any]]) -> None:
    originals = scores.pop(ORIGINALS)
    panel.plot([0, 1], [0, 1], color="#d0d0d0", linewidth=0.8)
    for source, fakes in scores.items():
        curve = error_curve(originals, fakes)
        panel.plot(curve.p_fa, 1 - curve.p_miss, **styles[source])
    panel.set(xlabel="Share of fakes accepted", ylabel="Share of originals accepted")


def draw_det(panel: Axes, scores: dict[str, Floats], styles: dict[str, dict[str, Any]]) -> None:
    originals = scores.pop(ORIGINALS)
    for source, fakes in scores.items():
        curve = error_curve(originals, fakes)
        panel.plot(ndtri(curve.p_fa), ndtri(curve.p_miss), **styles[source])
    if scores and all(fakes.max() < originals.min() for fakes in scores.values()):
        panel.text(0.5, 0.5, "No errors", ha="center", transform=panel.transAxes)
    ticks, labels = ndtri(DET_TICKS), [f"{100 * tick:g}" for tick in DET_TICKS]
    panel.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    panel.set_xticks(ticks, labels)
    panel.set_yticks(ticks, labels)
    panel.set(xlabel="Fakes accepted (%)", ylabel="Originals rejected (%)")
    panel.grid()


def draw_kde(panel: Axes, scores: dict[str, Floats], styles: dict[str, dict[str, Any]]) -> None:
    tallest = []
    for source, values in scores.items():
        if np.ptp(values) < 1e-12:  # equal scores have no density
            panel.axvline(values[0], **styles[source])
            continue
        kde = gaussian_kde(values)
        reach = 3 * kde.factor * values.std(ddof=1)
        grid = np.linspace(values.min() - reach, values.max() + reach, DENSITY_POINTS)
        density = kde(grid)
        tallest.append(density.max())
        if source == ORIGINALS:
            panel.fill_between(grid, density, alpha=0.35, linewidth=0, **styles[source])
        else:
            panel.plot(grid, density, **styles[source])
    # A few very poor fakes shouldn't squeeze all other scores into a corner.
    everything = np.concatenate(list(scores.values()))
    low, high = np.quantile(everything, [0.1, 0.9])
    if low < high:
        panel.set_xlim(left=max(panel.get_xlim()[0], low - 1.5 * (high - low)))
    panel.locator_params(axis="x", nbins=5)
    # One narrow spike shouldn't flatten the rest.
    top = min(max(tallest), 4 * float(np.median(tallest))) if tallest else 1
    panel.set(xlabel="Score (higher is more genuine)", ylabel="Density", ylim=(0, 1.05 * top))


@styled()
def training_plot(histories: dict[str, list[dict[str, float]]]) -> Plot:
    many = len(histories) > 8
    figure, axes = panels(len(histories), 3 if many else 2, (2.9, 2.2) if many else (4.2, 2.7))
    for panel, (title, history) in zip(axes, histories.items(), strict=True):
        epochs = pd.DataFrame(history)
        panel.plot(epochs["step"], epochs["training_loss"], ".-", label="training")
        panel.plot(epochs["step"], epochs["validation_loss"], ".--", label="validation")
        kept = epochs.iloc[int(epochs["validation_loss"].argmin())]
        panel.plot(kept["step"], kept["validation_loss"], "k*", markersize=9, label="weights kept")
        panel.set(xlabel="Step", ylabel="Loss")
        if (losses := epochs[["training_loss", "validation_loss"]]).to_numpy().min() > 0:
            # A wild first validation shouldn't flatten the rest.
            panel.set_ylim(0, min(1.1 * losses.to_numpy().max(), 2 * losses["training_loss"].max()))
        panel.set_title(textwrap.fill(title, 28 if many else 46))
        panel.locator_params(nbins=5)
    shared_legend(figure)
    return Plot("training", figure, "Loss of each network over training.")


@dataclass(frozen=True)
class Projection:
    """What is kept of a network's features, which are far larger."""

    probes: pd.DataFrame
    """The `attack` and `fake_printer` of each."""
    points: Floats
    """Each one's first two principal components."""
    distances: "pd.Series[float]"
    """For each probe, from the mean features of its source to those of originals."""

    @classmethod
    def of(cls, probes: pd.DataFrame, features: Floats) -> "Projection":
        genuine = features[probes["attack"] == "original"].mean(axis=0)
        distances = np.empty(len(probes))
        for rows in probes.groupby(["attack", "fake_printer"]).indices.values():
            distances[rows] = np.linalg.norm(features[rows].mean(axis=0) - genuine)
        points = PCA(2, svd_solver="covariance_eigh").fit_transform(features.astype(float))
        return cls(probes, points, pd.Series(distances))


@styled()
def feature_plot(detectors: dict[str, Projection]) -> Plot:
    figure, axes = panels(len(detectors), size_inches=(4.2, 3.5))
    everything = pd.concat([each.probes for each in detectors.values()], keys=list(detectors))
    labels = source_labels(everything)
    sources = [source for source in labels.unique() if source != ORIGINALS]
    named = _nearest_to_originals(labels, detectors, sources)
    for panel, (title, projection) in zip(axes, detectors.items(), strict=True):
        points, own = projection.points, pd.Series(labels[title])
        if len(named) < len(sources):
            x, y = points[~own.isin([*named, ORIGINALS])].T
            panel.scatter(x, y, 4, LIGHT_GREY, linewidths=0, label=OTHERS)
        for number, source in enumerate([*named, ORIGINALS]):
            colour = GREY if source == ORIGINALS else COLOURS[number % len(COLOURS)]
            marker = "x" if source == ORIGINALS else MARKERS[number]
            x, y = points[own == source].T
            size, alpha = (18, 0.9) if source == ORIGINALS else (12, 0.65)
            panel.scatter(x, y, size, colour, marker=marker, alpha=alpha, lw=0.8, label=source)
        panel.locator_params(nbins=5)
        panel.set(
            title=textwrap.fill(title, 46), xlabel="First component", ylabel="Second component"
        )
    shared_legend(figure)
    caption = "PCA of the features that each network draws from test probes."
    if len(named) < len(sources):
        caption += " Only the fakes that lie nearest to originals are named."
    return Plot("pca", figure, caption)


def _nearest_to_originals(
    labels: "pd.Series[str]", detectors: dict[str, Projection], sources: list[str]
) -> list[str]:
    ranks = [
        each.distances.groupby(np.asarray(labels[title])).mean().drop(ORIGINALS).rank()
        for title, each in detectors.items()
    ]
    nearest = pd.concat(ranks, axis=1).min(axis=1).nsmallest(MOST_NAMED).index
    return [source for source in sources if source in nearest]
