"""Whole experiments, run in this process."""

import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.storage.image_sets import read_shards
from cdplab.storage.tables import read_table
from support import plan_of, run_in_process

TINY = """
templates: {symbols: 16}
splits: {attacker: 6, train: 8, validation: 19, test: 11}
codes_per_run: 2
"""
METRICS_KEY = ["replicate", "authenticator", "trained_on", "scanner", "printer", "attack"]
METRICS_KEY += ["fake_printer", "symbols"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    settings = """
    templates: {symbols: 24}
    splits: {attacker: 150, train: 200, validation: 60, test: 200}
    attacks: {otsu: , lda_f3: {method: lda}, compact: {epochs: 3, steps_per_epoch: 100}}
    authenticators:
      ber_127: {method: ber, level: 127}
      ber_otsu: {method: ber}
      correlation:
      brightness:
      resnet18: {attacks: [otsu], width: 16, crop_symbols: 16, epochs: 6, learning_rate: 0.005}
    """
    return run_in_process(plan_of(settings), tmp_path_factory.mktemp("controls"), "write_tables")


@pytest.fixture(scope="module")
def metrics(results):
    return read_table(results / "metrics.csv").query("authenticator != 'brightness'")


def test_a_reprint_of_the_true_template_passes_for_an_original(metrics):
    rows = metrics.query("attack == 'true_template'")
    assert len(rows) == 4
    assert rows["auc"].between(0.38, 0.62).all()


def test_a_print_of_another_template_is_rejected(metrics):
    rows = metrics.query("attack == 'other_template'")
    assert (rows["auc"] > 0.999).all()
    assert (rows["p_fa"] <= 0.01).all()


def test_brightness_is_no_shortcut_between_equal_printers(results):
    rows = read_table(results / "metrics.csv").query("authenticator == 'brightness'")
    assert rows.query("threat == 'control'")["auc"].between(0.35, 0.65).all()


def test_a_better_attack_estimates_better_and_passes_more(results, metrics):
    ber = read_table(results / "estimation.csv").set_index("attack")["ber"]
    auc = metrics.query("authenticator == 'correlation'").set_index("attack")["auc"]
    assert ber["otsu"] > ber["lda_f3"] > ber["compact"] > 0.03
    assert auc["otsu"] > auc["compact"] > 0.5


def test_only_the_training_fakes_are_marked_seen(metrics):
    seen = metrics.query("seen")[["authenticator", "attack"]]
    assert seen.to_numpy().tolist() == [["resnet18", "otsu"]]


def test_metrics_follow_from_the_scores_with_thresholds_from_validation(results, metrics):
    scores = read_table(results / "scores.csv")
    for row in metrics.itertuples():
        own = scores[scores["authenticator"] == row.authenticator]
        test = own[(own["split"] == "test") & own["attack"].isin(["original", row.attack])]
        genuine = test["attack"] == "original"
        assert row.auc == pytest.approx(roc_auc_score(genuine, test["score"]))
        assert row.p_miss == pytest.approx((test["score"][genuine] < row.threshold).mean())
        assert row.p_fa == pytest.approx((test["score"][~genuine] >= row.threshold).mean())
        assert row.threshold == np.sort(own.loc[own["split"] == "validation", "score"])[2]


def test_no_template_is_in_two_splits(results):
    templates = read_shards(sorted(results.glob("templates/*.h5"))).images
    assert len(np.unique(templates, axis=0)) == len(templates) == 150 + 200 + 60 + 2 * 200


def test_shards_change_no_pixel_and_no_table(tmp_path):
    whole, sharded = plan_of(TINY), plan_of(TINY, codes_per_shard=3)
    assert len(sharded.jobs) > 3 * len(whole.jobs)
    outcomes = []
    for plan in (whole, sharded):
        results = run_in_process(plan, tmp_path, "write_tables")
        fakes = [results / job.output for job in plan.of("print_fakes") if "lda" in job.name]
        tables = [(results / name).read_text() for name in ("metrics.csv", "estimation.csv")]
        outcomes.append([read_shards(fakes).images, *tables])
    np.testing.assert_equal(*outcomes)


def test_named_densities_each_have_their_own_rate_for_guessing(tmp_path):
    sweep = {"templates.ink_density": {"sparse": 0.2, "dense": 0.7}}
    results = run_in_process(plan_of(TINY, sweep=sweep), tmp_path)
    rates = read_table(results / "estimation.csv").groupby("templates.ink_density")["ber_guessing"]
    np.testing.assert_allclose(rates.mean()[["sparse", "dense"]], [0.2, 0.3], atol=0.04)


def test_sweeps_replicates_and_areas_make_one_tidy_table(tmp_path):
    sweep = {"templates.ink_density": [0.3, "0.5"], "templates.dots_per_symbol": [1, 2]}
    changes = {"description": "<script>alert(1)</script>", "attacks": {"copier": None}}
    plan = plan_of(TINY, sweep=sweep, replicates=2, areas=[8, 16], **changes)
    results = run_in_process(plan, tmp_path)
    metrics, estimation = (read_table(results / f"{t}.csv") for t in ("metrics", "estimation"))

    assert len(metrics) == 4 * 2 * 2 * 2 * 3  # points, replicates, areas, defences, attacks
    assert not metrics.duplicated([*sweep, *METRICS_KEY]).any()
    assert set(metrics["templates.ink_density"]) == {0.3, 0.5}
    assert estimation["ber"].is_unique
    by_size = estimation.groupby("templates.dots_per_symbol")["ber"].mean()
    assert by_size[2] < by_size[1]
    assert len(list(results.glob("figures/trend_*.png"))) == 3
    assert "<script>" not in (results / "report.html").read_text()


def test_fakes_from_a_coarser_printer_keep_the_codes_size_and_lose_detail(tmp_path):
    plan = plan_of(TINY, fake_printers=["indigo5500", "phaser6500"], attacks={"otsu": None})
    scores = read_table(run_in_process(plan, tmp_path, "write_tables") / "scores.csv")
    fakes = scores.query("authenticator == 'correlation' and attack == 'otsu'")
    means = fakes.groupby("fake_printer")["score"].mean()
    assert 0.15 < means["phaser6500"] < means["indigo5500"]


def test_the_memoryless_channel_runs_like_any_other(tmp_path):
    settings = {
        "printers": ["memoryless-gaussian"],
        "templates": {"symbols": 48},
        "attacks": {"maximum_likelihood": None},
        "authenticators": {"neyman_pearson": None},
    }
    results = run_in_process(plan_of(TINY, **settings), tmp_path)
    # Levels 100 apart with a sigma of 42 are confused with probability Q(50 / 42).
    assert read_table(results / "estimation.csv")["ber"].item() == pytest.approx(0.117, abs=0.01)
    assert read_table(results / "metrics.csv").query("seen")["auc"].item() == 1


def test_a_sweep_over_the_attackers_own_scanner_files_draws_its_cost_curve(tmp_path):
    files = [
        str(shutil.copy(PRESET_FOLDER / f"v850-{ppi}.yaml", tmp_path / f"mine{ppi}.yaml"))
        for ppi in (2400, 6400)
    ]
    settings = {"attacks": {"otsu": None}, "authenticators": {"correlation": None}}
    plan = plan_of(TINY, sweep={"attacker_scanner": files}, controls=False, **settings)
    assert (run_in_process(plan, tmp_path) / "figures/costs.png").exists()
