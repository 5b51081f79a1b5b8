"""What figures show, and what they leave alone."""

import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from cdplab.report.score_plots import Projection, score_plots, shown_scores
from cdplab.report.style import STYLE

DETECTOR = {"authenticator": "x", "trained_on": "nothing", "scanner": "phone"}


def scores_of(areas=(8,), **threats):
    """The originals' are standard normal, and those of each attack 3 lower."""
    spread = norm.ppf(np.linspace(0, 1, 2002)[1:-1])
    return pd.DataFrame(
        DETECTOR
        | {"attack": attack, "threat": threat, "printer": "press", "fake_printer": ""}
        | {"symbols": side, "scores": spread - 3 * (attack != "original")}
        for attack, threat in ({"original": ""} | threats).items()
        for side in areas
    )


def plots_of(scores):
    return {plot.name: plot for plot in score_plots(scores.assign(withdrawn=False))}


def test_the_density_of_normal_scores_is_normal():
    [panel] = plots_of(scores_of(otsu="single_print"))["kde_press_phone"].figure.axes
    score, density = panel.lines[0].get_data()
    np.testing.assert_allclose(density, norm.pdf(score, loc=-3), atol=0.012)
    assert np.trapezoid(density, score) == pytest.approx(1, abs=1e-3)


def test_printed_fakes_show_at_the_largest_area_and_swapped_roles_that_stand_at_the_middle():
    scores = scores_of((8, 16, 32), otsu="single_print", lda="swapped", crude="swapped")
    metrics = scores[scores["attack"] != "original"]
    metrics = metrics.assign(withdrawn=metrics["attack"] != "lda")

    def shown(metrics, swapped):
        rows = shown_scores(scores, metrics, swapped=swapped)
        return rows[["attack", "symbols", "withdrawn"]].to_numpy().tolist()

    assert shown(metrics, False) == [["original", 32, False], ["otsu", 32, True]]
    assert shown(metrics, True) == [["original", 16, False], ["lda", 16, False]]
    assert shown(metrics.assign(withdrawn=True), True) == []


def test_features_that_lie_in_a_plane_keep_their_distances():
    points = np.random.default_rng(0).normal(size=(40, 2)) * [3, 1]
    features = (5 + points @ np.array([[0.6, 0, 0.8], [0, 1, 0]])).astype(np.float32)
    probes = pd.DataFrame({"attack": ["original", "otsu"] * 20, "fake_printer": ""})
    found = Projection.of(probes, features)
    before, after = (np.linalg.norm(each - each[0], axis=1) for each in (points, found.points))
    np.testing.assert_allclose(after, before, atol=1e-4)
    gap = np.linalg.norm(points[::2].mean(axis=0) - points[1::2].mean(axis=0))
    np.testing.assert_allclose(found.distances, [0, gap] * 20, atol=1e-4)


def test_importing_the_report_leaves_matplotlibs_settings_alone():
    script = (
        "import matplotlib as m; before = m.rcParams.copy(); "
        "import cdplab.report.page, cdplab.report.pictures, cdplab.report.table_plots; "
        "assert dict.items(before) == dict.items(m.rcParams)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_our_figures_have_our_style_and_the_user_keeps_theirs(tmp_path):
    with matplotlib.rc_context({"font.size": 20}):
        plot = plots_of(scores_of(otsu="single_print"))["roc_press_phone"]
        plot.save(tmp_path)
        assert matplotlib.rcParams["font.size"] == 20
    [panel] = plot.figure.axes
    assert {each.get_fontsize() for each in panel.get_xticklabels()} == {STYLE["font.size"]}
