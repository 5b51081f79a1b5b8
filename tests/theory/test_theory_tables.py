"""The two tables, the games in them, and what the report makes of them."""

import pandas as pd
import pytest

from cdplab.seeds import Seed
from cdplab.storage.tables import read_table, write_table
from cdplab.studies.theory.plots import theory_findings, theory_plots
from cdplab.studies.theory.settings import TheorySpec
from cdplab.studies.theory.tables import error_rate_table, minimax_table

GAUSSIAN = {"family": "generalised_gaussian"}
GRIDS = {
    "defender_sigma": {"low": 24, "high": 96, "points": 7},
    "sigma_ratio": {"low": 0.2, "high": 1.3, "points": 12},
}
SETTINGS = {
    "importance_samples": 1000,
    "monte_carlo_samples": 2000,
    "channels": {
        "large": {"defender": GAUSSIAN | {"sigma": 48}},
        "small": {
            "defender": {"family": "lognormal", "sigma": 42},
            "symbols": 40,
            "miss_rate": 0.1,
        },
    },
    "games": {
        "gaussian": GAUSSIAN | GRIDS,
        "binarised": GAUSSIAN | GRIDS | {"levels": "binary"},
        "lognormal": {"family": "lognormal"} | GRIDS,
    },
}
SPEC = TheorySpec(**SETTINGS)


@pytest.fixture(scope="module")
def rates():
    return error_rate_table(SPEC, Seed(0))


@pytest.fixture(scope="module")
def minimax():
    return minimax_table(SPEC)


def through_csv(table, folder):
    write_table(folder / "table.csv", table)
    return read_table(folder / "table.csv")


def test_keys_are_unique(rates, minimax):
    assert not rates.duplicated(["channel", "levels", "method"]).any()
    assert not minimax.duplicated(["game", "defender_sigma", "sigma_ratio"]).any()


def test_each_method_runs_where_it_can(rates):
    methods = rates.groupby(["channel", "levels"])["method"].agg(set)
    assert methods["large", "grey"] == {"saddlepoint", "importance_sampling"}
    assert methods["small", "binary"] == methods["large", "grey"] | {"exact", "monte_carlo"}


def test_a_case_depends_on_the_seed_and_not_on_other_cases(rates):
    alone = TheorySpec(**SETTINGS | {"channels": {"large": SETTINGS["channels"]["large"]}})
    expected = rates[rates["channel"] == "large"]
    pd.testing.assert_frame_equal(error_rate_table(alone, Seed(0)), expected)
    assert not error_rate_table(alone, Seed(1))["p_fa"].equals(expected["p_fa"])


def test_the_marked_cell_is_the_least_of_the_greatest(minimax):
    for _, game in minimax.groupby("game"):
        greatest = game.groupby("defender_sigma")["log10_p_fa"].max()
        replies = game.loc[game["best_reply"], "log10_p_fa"]
        assert replies.tolist() == pytest.approx(greatest.tolist(), abs=1e-7)
        value = game.loc[game["minimax"], "log10_p_fa"].item()
        assert value == pytest.approx(greatest.min(), abs=1e-7)


def test_equal_channels_in_a_game_give_the_tabulated_rate(rates, minimax):
    cell = minimax.query("game == 'gaussian' and defender_sigma == 48 and sigma_ratio == 1")
    row = rates.query("channel == 'large' and levels == 'grey' and method == 'saddlepoint'")
    assert cell["log10_p_fa"].item() == pytest.approx(row["log10_p_fa"].item())


def test_against_grey_levels_the_opponent_stays_near_the_defender(minimax):
    replies = minimax.query("levels == 'grey' and best_reply")
    assert replies["sigma_ratio"].between(0.8, 1).all()


def test_the_gaussian_defender_wants_some_noise_but_not_too_much(minimax):
    assert 24 < minimax.query("game == 'gaussian' and minimax")["defender_sigma"].item() < 96


def test_binarising_never_helps_and_loses_to_a_fine_printer(minimax):
    games = minimax.pivot_table("p_fa", index=["defender_sigma", "sigma_ratio"], columns="game")
    assert (games["gaussian"] <= games["binarised"]).all()
    assert minimax.query("game == 'binarised' and minimax")["p_fa"].item() > 0.99


def test_the_report_reads_the_tables_from_csv(rates, minimax, tmp_path):
    tables = through_csv(rates, tmp_path), through_csv(minimax, tmp_path)
    binarising, agreement, games = theory_findings(*tables)
    grey = rates.query("channel == 'large' and levels == 'grey'")["p_fa"].iloc[0]
    assert f"on large: the best test accepts a share of {grey:.1e}" in binarising
    assert "within a factor of 1." in agreement
    assert "in binarised, most fakes pass" in games
    assert games.count("at the edge of the grid") == 1  # the lognormal defender wants more noise
    for plot in theory_plots(*tables):
        plot.save(tmp_path)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"theory_rates", "theory_minimax"}


def test_games_are_optional(rates, tmp_path):
    none = through_csv(minimax_table(TheorySpec(**SETTINGS | {"games": {}})), tmp_path)
    assert [plot.name for plot in theory_plots(rates, none)] == ["theory_rates"]
    assert len(theory_findings(rates, none)) == 2
