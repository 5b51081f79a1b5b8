"""What the networks did: training curves, and their features in two dimensions."""

import textwrap

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from cdplab.images import Floats
from cdplab.report.score_plots import ORIGINALS, source_labels
from cdplab.report.style import COLOURS, GREY, Plot, panels, shared_legend

MARKERS = "os^Dv<>"


def training_plot(histories: dict[str, list[dict[str, float]]]) -> Plot:
    figure, axes = panels(len(histories), size_inches=(4.2, 2.7))
    for panel, (title, history) in zip(axes, histories.items(), strict=True):
        epochs = pd.DataFrame(history)
        panel.plot(epochs["step"], epochs["training_loss"], ".-", label="training")
        panel.plot(epochs["step"], epochs["validation_loss"], ".--", label="validation")
        kept = epochs.iloc[int(epochs["validation_loss"].argmin())]
        panel.plot(kept["step"], kept["validation_loss"], "k*", markersize=9, label="weights kept")
        top = min(panel.get_ylim()[1], 2 * epochs["training_loss"].max())
        panel.set(title=textwrap.fill(title, 46), xlabel="Step", ylabel="Loss", ylim=(0, top))
    shared_legend(figure)
    return Plot("training", figure, "Loss of each network over training.")


def feature_plot(detectors: dict[str, tuple[pd.DataFrame, Floats]]) -> Plot:
    """Each detector has rows of probes, with `attack` and `fake_printer`, and their features."""
    figure, axes = panels(len(detectors), size_inches=(4.2, 3.5))
    everything = pd.concat([probes for probes, _ in detectors.values()], keys=list(detectors))
    labels = source_labels(everything)
    sources = [source for source in labels.unique() if source != ORIGINALS]
    for panel, (title, (_, features)) in zip(axes, detectors.items(), strict=True):
        with np.errstate(invalid="ignore"):  # a dead network has no variance to share out
            points = PCA(2, svd_solver="full").fit_transform(features)
        for number, source in enumerate([*sources, ORIGINALS]):
            colour = GREY if source == ORIGINALS else COLOURS[number % len(COLOURS)]
            marker = "x" if source == ORIGINALS else MARKERS[number % (len(MARKERS) - 1)]
            x, y = points[np.asarray(labels[title]) == source].T
            panel.scatter(x, y, 9, colour, marker=marker, alpha=0.55, linewidths=0.7, label=source)
        panel.set(
            title=textwrap.fill(title, 46), xlabel="First component", ylabel="Second component"
        )
    shared_legend(figure)
    return Plot("pca", figure, "PCA of the features that each network draws from test probes.")
