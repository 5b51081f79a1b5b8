"""The rows of both papers, from tiny runs of the shipped experiments."""

import pytest
import yaml

from cdplab.storage.tables import read_tables
from cdplab.studies.papers.published import published_tables
from stand_ins import write_stand_in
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

    page = (results / "report.html").read_text(encoding="utf-8")
    assert "at 16 px per symbol, so those from scans at 4 aren" in page
    assert "Published →" not in page
    assert "are missed by" not in page


def test_methods_play_their_parts_by_their_settings_and_not_by_their_names():
    attacks = {
        "sae": {"training_codes": 59, "validation_codes": 1, "patches": "grid"},
        "small": {"method": "sae", "training_codes": 5, "patches": "grid_13_fold"},
        "lda_f3": {"method": "lda", "classifier": "qda"},
        "otsu": {"prints": 2},
    }
    defences = {"ber_127": {"method": "ber"}}
    plan = plan_of("paper: yadav2019", attacks=attacks, authenticators=defences)
    [cast] = plan.of("write_tables")[0].arguments["paper"]["casts"]
    assert cast["attacks"] == {"sae_60": "sae", "sae_5_aug": "small"}
    assert cast["images_per_code"] == {"sae_60": 1, "sae_5_aug": 13}
    assert cast["authenticators"] == {"ber_otsu": "ber_127"}


FEW_OF_YADAV = """
{paper: yadav2019, miss_rate: 0.4, controls: false, attacks: {otsu: }, authenticators: {ber: },
 printers: phaser6500, scanners: v850-9600, attacker_scanner: v850-9600}
"""


def test_each_point_of_a_sweep_has_its_own_parts_and_resolution(tmp_path):
    sweep = {"authenticators.ber.level": [127, 100], "scanners": ["v850-9600", "v850-2400"]}
    small = {"templates": {"symbols": 16}, "splits": {"validation": 2, "test": 6}}
    results = run_in_process(plan_of(FEW_OF_YADAV, sweep=sweep, **small), tmp_path)
    [published] = read_tables(results, "published")
    found = published.dropna(subset="simulated")
    assert set(found["authenticators.ber.level"]) == {127}
    assert set(zip(found["scanners"], found["px_per_symbol"], strict=True)) == {
        ("v850-9600", 16),
        ("v850-2400", 4),
    }
    assert "Published → simulated" in (results / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("px_per_symbol", [None, 16])
def test_real_scans_are_called_real_and_compared_only_at_the_papers_resolution(
    tmp_path, px_per_symbol
):
    folder = write_stand_in("csgc", tmp_path / "data", codes=12).folder
    plan = plan_of(FEW_OF_YADAV, data={"folder": str(folder), "px_per_symbol": px_per_symbol})
    results = run_in_process(plan, tmp_path, "write_tables")
    published, metrics = read_tables(results, "published", "metrics")
    stands = not metrics.query("threat == 'control'")["withdrawn"].any()
    figures = published.query("metric == 'ber'").set_index("row")[["real", "simulated"]].notna()
    assert figures.loc["Otsu: original"].tolist() == [True, False]
    assert figures.loc["Otsu: fake by thresholding"].tolist() == [False, stands]
    assert set(published["px_per_symbol"].dropna()) == {4}  # however they are enlarged
    assert list(published_tables(published)) == []

    finer = published.assign(px_per_symbol=16)
    notes = {note for _, note, cells in published_tables(finer) if "Otsu: original" in str(cells)}
    assert notes == {"Published → measured on these real scans."}


def test_simulated_fakes_stay_out_of_a_figure_that_real_ones_give(tmp_path):
    folder = write_stand_in("pulfer", tmp_path / "data", codes=16, symbols=16).folder
    brief = {"width": 8, "epochs": 1, "steps_per_epoch": 2, "setup": "all_printers"}
    plan = plan_of(
        "{paper: pulfer2022, scanners: v850-2400, attacks: {otsu: }, swapped: never}",
        data={"folder": str(folder), "fakes": "both"},
        authenticators={"resnet18": brief},
    )
    [published] = read_tables(run_in_process(plan, tmp_path, "write_tables"), "published")
    assert published["real"].notna().any()
    assert published["simulated"].isna().all()


def test_pulfer(tmp_path):
    settings = shrunk("pulfer2022") | {"replicates": 2}
    names = ["pearson", "resnet18_setup3", "mine", "resnet18"]  # which mustn't matter
    settings["authenticators"] = dict(
        zip(
            names,
            [{"method": "correlation"}, *list(settings["authenticators"].values())[1:]],
            strict=True,
        )
    )
    results = run_in_process(plan_of("", **settings), tmp_path)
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
    assert set(metrics.query("authenticator != 'pearson'")["threshold"]) == {0.5}

    page = (results / "report.html").read_text(encoding="utf-8")
    assert "Not reliably. Over 12 cases" in page  # one step of training learns nothing
    assert "In 0 of 4 cases" in page
    assert all(f"figures/{name}.png" in page for name in ("tuple", "kde_pulfer_figure3", "pca"))
