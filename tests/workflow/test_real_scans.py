"""experiments/real-scans.yaml, and what makes detection figures on real scans hold."""

import shutil

import numpy as np
import pytest
from PIL import Image

from brief_calibration import brief_calibration
from cdplab.errors import CdplabError
from cdplab.images import Pairs, Scans
from cdplab.storage.image_sets import read_image_set
from cdplab.storage.tables import read_table
from cdplab.workflow.plan import load_plan
from cdplab.workflow.survey import read_survey
from stand_ins import write_stand_in
from support import ROOT, plan_of, run_in_process

EXPERIMENT = ROOT / "experiments/real-scans.yaml"
BRIEF = {"width": 8, "epochs": 1, "steps_per_epoch": 20}
SMALL = {
    "attacks": {"sae": BRIEF, "compact": BRIEF},
    "authenticators": {
        "synthetic_reference": BRIEF,
        "resnet18": BRIEF,
        "mismatch": BRIEF | {"width": 16, "steps_per_epoch": 200},
    },
}
PLAIN = "{miss_rate: 0.2, attacks: {otsu: }, authenticators: {correlation: }}"
NAMED = {"printers": "indigo5500", "scanners": "v850-2400"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Of templates/ and originals/ alone."""
    folder = write_stand_in("own", tmp_path_factory.mktemp("scans"), codes=24, extras=False).folder
    shutil.rmtree(folder / "fakes")
    for path in list(folder.glob("originals/*/*.png")):
        path.rename(folder / "originals" / path.name)
    return folder


@pytest.fixture(scope="module")
def csgc(tmp_path_factory):
    return write_stand_in("csgc", tmp_path_factory.mktemp("csgc"), codes=24, symbols=16).folder


@pytest.fixture(scope="module")
def finished(folder, tmp_path_factory):
    plan = load_plan([EXPERIMENT], {"data": str(folder)}, SMALL)
    with brief_calibration():
        results = run_in_process(plan, tmp_path_factory.mktemp("run"))
    return plan, results, read_table(results / "metrics.csv")


def codes_of(plan, split):
    jobs = [job for job in plan.of("import_images") if job.arguments["split"] == split]
    return sorted({int(code) for job in jobs for code in job.arguments["templates"]})


def test_a_folder_of_templates_and_originals_is_all_that_it_needs(finished):
    _, results, metrics = finished
    swapped = metrics.query("threat == 'swapped'")
    assert set(swapped["attack"]) == {"threshold", "lda", "sae", "compact"}
    assert swapped["authenticator"].nunique() == 6
    assert set(swapped["symbols"]) == {8, 12, 16, 32}
    assert (swapped.query("authenticator == 'mismatch' and symbols == 32")["auc"] > 0.9).all()
    for name in ("roc_real_real_swapped", "kde_real_real_swapped", "roc_real_real"):
        assert (results / f"figures/{name}.png").exists()
    report = (results / "report.html").read_text()
    for words in (
        "With swapped roles, on 16 by 16",
        "too small for areas of 64",
        "another printer",
    ):
        assert words in report


def test_without_a_folder_it_says_what_to_add():
    with pytest.raises(CdplabError, match="data=FOLDER"):
        load_plan([EXPERIMENT])


def test_swapped_roles_score_the_real_scans_against_estimates_from_simulated_prints(finished):
    plan, _, metrics = finished
    probes = [probe for job in plan.of("score_probes") for probe in job.arguments["probes"]]
    swapped = [probe for probe in probes if probe["fake_printer"] == "swapped"]
    assert {probe["scans"].rule for probe in swapped} == {"import_images"}
    assert {p["estimates"].arguments["scans"][0].rule for p in swapped} == {"print_originals"}
    # Simulated fakes would teach it to tell simulation from reality.
    [trained_on] = set(metrics.query("authenticator == 'resnet18'")["trained_on"])
    assert trained_on.endswith("swapped")


def test_fakes_and_controls_are_made_by_devices_calibrated_outside_the_test_split(finished):
    plan, _, metrics = finished
    [calibration] = plan.of("calibrate_devices")
    for job in plan.of("print_fakes", "print_originals"):
        assert job.arguments["devices"]["printer"] is calibration
        assert job.arguments["devices"]["scanner"] is calibration
    printed = metrics.query("threat != 'swapped'")
    assert set(printed["fake_printer"]) == set(printed["fake_scanner"]) == {"calibrated"}
    assert not set(codes_of(plan, "calibration")) & set(codes_of(plan, "test"))


def test_the_default_experiment_calibrates_too_and_keeps_the_result(csgc):
    plan = load_plan([ROOT / "config.yaml"], {"data": str(csgc)})
    [calibration] = plan.of("calibrate_devices")
    assert {job.arguments["devices"]["printer"] for job in plan.of("print_fakes")} == {calibration}
    changes = {"attacks": {"sae": {"width": 8}}, "areas": [8]}
    other = load_plan([ROOT / "config.yaml"], {"data": str(csgc)}, changes)
    assert other.of("calibrate_devices")[0].identity == calibration.identity


@pytest.mark.parametrize(
    ("named", "printer", "dpi", "scanner"),
    [
        ({"fake_printers": "indigo7600"}, "indigo7600", 812.8, "calibrated"),
        ({"scanners": "phone"}, "phaser6500", 600, "phone"),
        (
            NAMED | {"devices": {"indigo5500": {"resolution_dpi": 700}}},
            "indigo5500",
            700,
            "v850-2400",
        ),
    ],
)
def test_a_row_carries_the_names_of_the_devices_that_made_it(csgc, named, printer, dpi, scanner):
    plan = plan_of(PLAIN, data=str(csgc), **named)
    [trial] = plan.of("write_tables")[0].arguments["trials"]
    printed = [fakes for fakes in trial["fakes"] if fakes["threat"] != "swapped"]
    assert [fakes["attack"] for fakes in printed] == ["otsu", "true_template", "other_template"]
    for fakes in printed:
        [probe] = fakes["scores"][0].arguments["probes"]
        made_by = probe["scans"].arguments["devices"]
        assert (probe["fake_printer"], fakes["scanner"]) == (printer, scanner)
        assert (made_by["printer"].resolution_dpi, made_by["code_dpi"]) == (dpi, 600)


def test_a_detector_that_tells_real_from_simulated_gets_no_ranking(tmp_path):
    """Simulated prints are twice as rough as these "real" ones."""
    data = write_stand_in("csgc", tmp_path / "data", codes=60, symbols=16).folder
    devices = {"phaser6500": {"scale": {"jitter_um": 2, "grain_sd": 2}}}
    named = {"printers": "phaser6500", "scanners": "v850-2400"}
    results = run_in_process(plan_of(PLAIN, data=str(data), devices=devices, **named), tmp_path)
    metrics = read_table(results / "metrics.csv")
    assert metrics.query("attack == 'true_template'")["auc"].item() > 0.9
    assert metrics["withdrawn"].all()
    report = (results / "report.html").read_text()
    assert "tells real originals from simulated" in report
    assert "No detection figure of this run stands" in report
    for words in (
        "something leaks",
        "does worst against",
        "ranks originals",
        "its worst single",
        "control holds",
    ):
        assert words not in report
    assert not list(results.glob("figures/heat_*"))


def test_a_detector_whose_control_holds_keeps_its_claim(tmp_path):
    data = write_stand_in("csgc", tmp_path / "data", codes=240, symbols=16).folder
    named = {"printers": "phaser6500", "scanners": "v850-2400", "codes_per_run": 1}
    results = run_in_process(plan_of(PLAIN, data=str(data), swapped="never", **named), tmp_path)
    assert not read_table(results / "metrics.csv")["withdrawn"].any()
    assert "whose control holds have an equal error rate" in (results / "report.html").read_text()


@pytest.mark.parametrize("fakes", ["auto", "both"])
def test_a_supervised_defence_learns_from_the_real_fakes_of_every_printer(fakes, tmp_path):
    data = {"folder": str(write_stand_in("pulfer", tmp_path, 12, 8).folder), "fakes": fakes}
    plan = load_plan([EXPERIMENT], {"data": data})
    models = [j for j in plan.of("train_authenticator") if j.arguments["training"]["fakes"]]
    assert [job.name.rpartition("-")[2] for job in models] == ["indigo5500", "indigo7600"]
    seen = [scans for job in models for scans in job.arguments["training"]["fakes"]]
    assert {job.rule for scans in seen for job in scans} == {"import_images"}
    assert bool(plan.of("print_fakes")) == (fakes == "both")


def test_estimates_unlike_the_attacks_own_are_not_swapped_in(csgc, tmp_path):
    devices = {"phaser6500": {"threshold": 0.5, "jitter_um": 1, "dot_spread_um": 8}}
    named = {"printers": "phaser6500", "scanners": "v850-2400", "devices": devices}
    plan = plan_of(PLAIN, data=str(csgc), authenticators={"codebook": None}, **named)
    results = run_in_process(plan, tmp_path)
    assert read_table(results / "estimation.csv")["ber_swapped"].item() < 0.15
    assert read_table(results / "metrics.csv").query("threat == 'swapped'")["withdrawn"].item()
    assert "errs too differently" in (results / "report.html").read_text()


def test_every_split_gets_fakes_when_only_some_runs_have_them(folder, tmp_path):
    data = shutil.copytree(folder, tmp_path / "data")
    (data / "fakes").mkdir()
    for number, path in enumerate(sorted(data.glob("originals/*.png"))):
        if number < 6:
            shutil.copy(path, data / "fakes")
        (run := data / f"originals/run{number // 2}").mkdir(exist_ok=True)
        path.rename(run / path.name)
    for seed in range(4):
        plan = plan_of(PLAIN, data=str(data), seed=seed)
        assert set(codes_of(plan, "test")) & set(range(1, 7))


def test_splits_are_ranges_of_neighbours_and_intervals_count_blocks(finished):
    plan, results, _ = finished
    splits = [codes_of(plan, split) for split in ("attacker", "train", "validation", "test")]
    assert [code for codes in splits for code in codes] == list(range(1, 25))
    scores = read_table(results / "scores.csv").query("split == 'test'").drop_duplicates("code")
    assert scores["run"].nunique() == 4
    assert scores["run"].is_monotonic_increasing


def test_another_seed_tests_on_another_range(folder):
    plans = [plan_of(PLAIN, data=str(folder), seed=seed) for seed in (0, 1)]
    assert codes_of(plans[0], "test") == list(range(9, 25))
    assert codes_of(plans[1], "test") == list(range(1, 17))


def test_tiles_are_distinct_squares_around_the_centre():
    numbers = np.arange(2 * 10 * 7).reshape(2, 10, 7)
    pairs = Pairs(numbers % 11 < 5, Scans(numbers.repeat(2, 1).repeat(2, 2), 2)).centre(3, tiles=3)
    corners = [[top, left] for top in (0, 3, 6) for left in (0, 3)]
    expected = np.array([code[r : r + 3, c : c + 3] for code in numbers for r, c in corners])
    np.testing.assert_array_equal(pairs.templates, expected % 11 < 5)
    np.testing.assert_array_equal(pairs.scans.pixels[:, ::2, ::2], expected)


def test_an_oblong_code_is_scored_whole(tmp_path):
    written = write_stand_in("scantrust", tmp_path / "square", codes=16, symbols=48)
    for number, template in enumerate(written.templates):
        scan = written.originals["scantrust"][number][: 24 * 4]
        forged = scan.copy()
        forged[:, : 12 * 4] = forged[::-1, : 12 * 4]  # beside the central square
        images = {"template": ~template[:24] * np.uint8(255), "original": scan, "copy": forged}
        for name, image in images.items():
            (tmp_path / "data/unique_cdp" / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(tmp_path / f"data/unique_cdp/{name}/{number}.png")
    methods = {"correlation": None, "codebook": None, "one_class_svm": None}
    plan = plan_of(PLAIN, data=str(tmp_path / "data"), authenticators=methods)
    results = run_in_process(plan, tmp_path)
    assert (read_table(results / "metrics.csv")["auc"] > 0.9).all()
    assert read_survey(results / plan.of("survey_data")[0].output).symbols == (24, 48)
    assert read_image_set(results / plan.of("import_images")[0].output).scans.symbols == (24, 48)
    assert "scored whole" in (results / "report.html").read_text()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"attacks": {"compact": {"batch_size": 10**6}}}, "Lower batch_size"),
        ({"authenticators": {"resnet18": {"batch_size": 10**5}}}, "Lower batch_size"),
        (
            {"fake_printers": "fine", "templates": {"symbols": 8, "dots_per_symbol": 16}}
            | {"devices": {"fine": {"preset": "indigo5500", "resolution_dpi": 4800}}},
            "2048 dots a side",
        ),
    ],
)
def test_the_size_limits_stop_a_run_at_its_first_job(csgc, changes, cause, tmp_path):
    plan = plan_of(PLAIN, data=str(csgc), **changes)
    with pytest.raises(CdplabError, match=cause):
        run_in_process(plan, tmp_path)
    assert not list((tmp_path / plan.folder).rglob("*.h5"))


def test_the_size_limits_hold_when_the_data_is_imported_already(csgc, tmp_path):
    run_in_process(plan_of(PLAIN, data=str(csgc)), tmp_path, until="survey_data")
    plan = plan_of(PLAIN, data=str(csgc), attacks={"compact": {"batch_size": 10**6}})
    with pytest.raises(CdplabError, match="Lower batch_size"):
        run_in_process(plan, tmp_path, until="survey_data")
