"""Swapped roles beside true fakes, in simulation: experiments/swapped-roles.yaml, cut short."""

import pytest

from cdplab.storage.tables import read_table
from cdplab.workflow.plan import load_plan
from support import ROOT, run_in_process

EXPERIMENT = ROOT / "experiments/swapped-roles.yaml"
NAMES = list(load_plan([EXPERIMENT]).spec.authenticators)
SMALL = {
    "templates": {"symbols": 28},
    "splits": {"attacker": 100, "train": 200, "validation": 20, "test": 150},
    "areas": [12],
    "attacks": {"compact": {"epochs": 1, "steps_per_epoch": 600, "width": 16}},
    "authenticators": {
        "synthetic_reference": {"epochs": 1, "width": 16},
        "synthetic_correlation": {"epochs": 1, "width": 16},
        "resnet18": {"epochs": 1, "steps_per_epoch": 400, "width": 8, "crop_symbols": 12},
        "mismatch": {"epochs": 1, "steps_per_epoch": 800, "width": 16, "crop_symbols": 12},
    },
}
# Besides the experiment's own tolerance, twice the standard error of 600 squares.
POINTS, SHARE, SAMPLING = 0.02, 0.25, 0.03


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    plan = load_plan([EXPERIMENT], SMALL)
    return run_in_process(plan, tmp_path_factory.mktemp("swapped"), "write_tables")


@pytest.fixture(scope="module")
def rates(results):
    metrics = read_table(results / "metrics.csv").set_index(["authenticator", "attack"])
    true, swapped = (metrics[metrics["threat"] == each] for each in ("single_print", "swapped"))
    gap = (swapped["eer"] - true["eer"]).abs()
    tracks = gap <= (SHARE * true["eer"]).clip(lower=POINTS) + SAMPLING
    return swapped[["eer", "withdrawn"]].assign(true=true["eer"], tracks=tracks)


def test_a_second_print_is_estimated_as_well_as_the_first(results):
    estimation = read_table(results / "estimation.csv")
    assert estimation["ber_swapped"].to_numpy() == pytest.approx(estimation["ber"], abs=0.015)
    assert (estimation["ber_swapped"] != estimation["ber"]).all()


@pytest.mark.parametrize("name", NAMES)
def test_swapped_roles_are_used_only_where_they_track_true_fakes(rates, name):
    rows = rates.loc[name]
    assert (rows["tracks"] | rows["withdrawn"]).all(), rows


def test_they_are_used_for_detectors_that_look_for_wrong_symbols(rates):
    assert not rates.loc["mismatch", "withdrawn"].any()
    assert not rates.loc[[("codebook", "compact"), ("synthetic_reference", "compact")]][
        "withdrawn"
    ].any()
    assert rates.loc[("mismatch", "compact"), "true"] > 0.02  # or there would be nothing to track


@pytest.mark.parametrize("name", ["correlation", "ber", "ssim", "jaccard"])
def test_a_smooth_estimate_fools_a_plain_similarity_as_no_true_fake_does(rates, name):
    rows = rates.loc[name]
    assert (rows["eer"] > 0.5).all()
    assert not rows["tracks"].any()
