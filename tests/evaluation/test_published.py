"""The rows of both papers, from tiny runs of the shipped experiments."""

import pytest
import yaml

from cdplab.storage.tables import read_tables
from support import ROOT, plan_of, run_in_process

BRIEF = {"width": 2, "epochs": 1, "steps_per_epoch": 1, "batch_size": 2}


def shrunk(name):
    settings = yaml.safe_load((ROOT / f"experiments/{name}.yaml").read_text(encoding="utf-8"))
    for later in ("unet", "compact"):  # which the full experiment runs beside the paper's attacks
        settings["attacks"].pop(later, None)
    for method in [*settings["attacks"].values(), *settings["authenticators"].values()]:
        if method and "epochs" in method:
            method.update(BRIEF)
    settings["splits"] |= {"train": 2, "validation": 2, "test": 8}
    tiny = {"templates": {"symbols": 16}, "miss_rate": 0.4, "controls": False}
    return settings | tiny


@pytest.mark.parametrize("paper", ["yadav2019", "pulfer2022"])
def test_the_cpu_cut_has_the_methods_and_devices_of_the_full_experiment(paper):
    full, cut = (plan_of("", **shrunk(name)).spec for name in (paper, f"{paper}-cpu"))
    for setting in (
        "paper",
        "printers",
        "scanners",
        "attacker_scanner",
        "attacks",
        "authenticators",
    ):
        assert list(getattr(full, setting)) == list(getattr(cut, setting))


def test_yadav(tmp_path):
    # Coarser scans than the paper's, which keep F2 small.
    devices = {"v850-9600": {"resolution_ppi": 2400}}
    results = run_in_process(plan_of("", **shrunk("yadav2019"), devices=devices), tmp_path)
    published, estimation, scores = read_tables(results, "published", "estimation", "scores")
    assert published["simulated"].notna().all()
    assert set(published["table"]) == {f"Table {number}" for number in range(1, 6)}
    figures = published.set_index(["row", "metric"])
    assert figures.index.is_unique

    f3 = figures.loc["LDA F3", "ber"]
    assert (f3["published"], f3["fitted"]) == (0.147, True)
    assert f3["simulated"] == estimation.set_index("attack").loc["lda_f3", "ber"]
    assert figures.loc["SAE on 5 images with augmentation", "training_images"]["simulated"] == 65

    ber = -scores.query("authenticator == 'ber_otsu' and attack == 'original' and split == 'test'")[
        "score"
    ]
    assert figures.loc["Otsu: original", "ber"]["simulated"] == pytest.approx(ber.mean())
    assert figures.loc["Otsu at 27.5%: original", "accepted"]["simulated"] == (ber <= 0.275).mean()
    assert len(list(results.glob("figures/*yadav_figure[245].png"))) == 3


def test_pulfer(tmp_path):
    results = run_in_process(plan_of("", **shrunk("pulfer2022") | {"replicates": 2}), tmp_path)
    published, metrics = read_tables(results, "published", "metrics")
    assert len(published) == 2 * 16 * 3
    assert published["simulated"].notna().all()

    shifted = "setup 1, trained on f55/76: x76 against f76/76"
    figure = published.set_index(["replicate", "row", "metric"]).loc[1, shifted, "auc"]
    [auc] = metrics.query(
        "replicate == 1 and trained_on == 'sae fakes of indigo7600 on indigo5500'"
        " and fake_printer == 'indigo7600'"
    )["auc"]
    assert (figure["published"], figure["simulated"]) == (0.26, auc)
    assert set(metrics.query("authenticator != 'correlation'")["threshold"]) == {0.5}

    page = (results / "report.html").read_text(encoding="utf-8")
    assert "Not reliably. Over 12 cases" in page  # one step of training learns nothing
    assert "In 0 of 4 cases" in page
    assert all(f"figures/{name}.png" in page for name in ("tuple", "kde_pulfer_figure3", "pca"))
