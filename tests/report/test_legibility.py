"""The palette, the inspection of figures itself, and figures that small runs don't reach."""

import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from skimage.color import deltaE_ciede2000, rgb2lab

from cdplab.report.score_plots import training_plot
from cdplab.report.style import COLOURS, panels
from cdplab.report.table_plots import trend_plots
from legibility import faults_of

# Linear RGB as it looks without the red, or the green, cones.
DICHROMATS = {
    "protanopia": [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
    "deuteranopia": [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
}
CLEARLY_DIFFERENT = 10


def nearest_pair(colours, sight):
    seen = (np.array([to_rgb(each) for each in colours]) ** 2.2 @ np.transpose(sight)).clip(0, 1)
    return min(deltaE_ciede2000(*p) for p in itertools.combinations(rgb2lab(seen ** (1 / 2.2)), 2))


@pytest.mark.parametrize("sight", DICHROMATS.values(), ids=DICHROMATS)
def test_colour_blind_readers_can_tell_the_palette_apart(sight):
    assert nearest_pair(COLOURS, sight) > CLEARLY_DIFFERENT
    assert nearest_pair(["tab:orange", "tab:green", "tab:red"], sight) < CLEARLY_DIFFERENT


def test_the_inspection_finds_what_it_looks_for():
    figure, [panel] = panels(1)
    panel.plot([0, 1], color="red")
    panel.text(0.5, 0.5, "one")
    panel.text(0.51, 0.5, "two", fontsize=6)
    faults = " ".join(faults_of(figure))
    for fault in ("'one' overlaps 'two'", "too small", "has no label", "#FF0000", "styled()"):
        assert fault in faults


def test_the_training_curves_of_many_networks_are_legible():
    history = [{"step": n, "training_loss": 1 / n, "validation_loss": 2 / n} for n in (500, 2000)]
    title = "synthetic_reference with v850-2400, trained on originals of indigo{}"
    assert faults_of(training_plot({title.format(n): history for n in range(9)}).figure) == []


@pytest.mark.parametrize(
    "values",
    [[1, 2, 3, 400], [f"a_printer_of_a_long_name_{n}" for n in range(5)]],
    ids=["numbers", "names"],
)
def test_a_trend_over_crowded_values_is_legible(values):
    [plot] = trends({"setting": value} for value in values)
    assert faults_of(plot.figure) == []


@pytest.mark.parametrize("folder", ["", "a/long/way/down/"])
def test_dollars_in_a_swept_path_start_no_formula(folder):
    paths = [rf"{folder}$\no{{$_{number}.yaml" for number in (1, 2)]
    for plot in trends({"printers": path, "seed": seed} for path in paths for seed in (1, 2)):
        assert faults_of(plot.figure) == []


def trends(points):
    names = ["authenticator", "trained_on", "scanner", "printer", "attack", "fake_printer"]
    row = {"replicate": 0, "threat": "single_print", "seen": False, "constant": False}
    row["withdrawn"] = False
    row |= dict.fromkeys(names, "name")
    row |= dict.fromkeys(["symbols", "originals", "fakes", "threshold"], 8)
    for rate in ("auc", "eer", "p_miss", "p_fa"):
        row |= {rate: 0.1, f"{rate}_low": 0.05, f"{rate}_high": 0.2}
    return list(trend_plots(pd.DataFrame(point | row for point in points)))
