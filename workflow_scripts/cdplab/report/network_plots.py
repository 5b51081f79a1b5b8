"""What the networks did: training curves, and their features in two dimensions."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cdplab.images import Floats
from cdplab.report.score_plots import MOST_NAMED, ORIGINALS, OTHERS, source_labels
from cdplab.report.style import COLOURS, GREY, LIGHT_GREY, Plot, panels, shared_legend

MARKERS = "os^Dv<>P"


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
        centred = features - features.mean(axis=0)
        axes = np.linalg.eigh((centred.T @ centred).astype(float)).eigenvectors[:, [-1, -2]]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])  # which is otherwise arbitrary
        genuine = centred[probes["attack"] == "original"].mean(axis=0)
        distances = np.empty(len(probes))
        for rows in probes.groupby(["attack", "fake_printer"]).indices.values():
            distances[rows] = np.linalg.norm(centred[rows].mean(axis=0) - genuine)
        return cls(probes, centred @ axes.astype(centred.dtype), pd.Series(distances))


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
