"""Experiments on files, with stand-ins that the simulator writes."""

import shutil

import numpy as np
import pytest
import yaml
from PIL import Image
from typer.testing import CliRunner

from brief_calibration import brief_calibration
from cdplab.cli.main import app
from cdplab.config.preset_files import PRESET_FOLDER, load_scanner
from cdplab.errors import CdplabError
from cdplab.storage.image_sets import read_image_set
from cdplab.storage.tables import read_table
from cdplab.workflow.survey import read_survey
from stand_ins import write_stand_in
from support import plan_of, run_in_process

# Written for simulation: only `data` is added to it.
EXPERIMENT = """
miss_rate: 0.2
attacks: {otsu: , lda: {training_codes: 2}, averaged: {method: otsu, prints: 2}}
authenticators:
  correlation:
  codebook:
  enrolled_print:
  two_class_svm: {attacks: [lda], setup: same_printer}
"""


def run(data, folder, until="write_tables", **changes):
    plan = plan_of(EXPERIMENT, data=data, **changes)
    with brief_calibration():
        results = run_in_process(plan, folder, until)
    return plan, results, read_table(results / "metrics.csv")


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return write_stand_in("own", tmp_path_factory.mktemp("my scans"), codes=24).folder


def test_real_fakes_take_the_place_of_attacks_and_faults_are_listed(own, tmp_path):
    folder = shutil.copytree(own, tmp_path / "data")
    shutil.copy(folder / "fakes/reprint/1.tif", folder / "fakes/reprint/<b>stray.tif")
    for number in (1, 2):
        Image.new("L", (140, 140), 255).save(folder / f"fakes/other_press/{number}.tif")
    _, results, metrics = run(str(folder), tmp_path, "write_report")

    assert set(metrics["attack"]) == {"reprint", "other_press"}
    assert (metrics.query("authenticator in ['codebook', 'enrolled_print']")["auc"] == 1).all()
    assert read_table(results / "estimation.csv").empty
    report = (results / "report.html").read_text()
    for words in ("only 2 print runs", "3 files weren", "&lt;b&gt;stray", "real scans"):
        assert words in report
    assert "is simulated" not in report
    assert not (results / "figures/map.png").exists()
    assert results.stat().st_mode & 0o077 == 0


def test_simulated_fakes_are_made_from_real_originals(own, tmp_path):
    data = {"folder": str(own), "fakes": "both", "px_per_symbol": 4}
    plan, results, metrics = run(data, tmp_path, "write_report")
    assert {"otsu", "lda", "reprint", "true_template"} < set(metrics["attack"])
    assert (metrics.query("attack == 'other_template'")["p_fa"] == 0).all()
    assert read_table(results / "estimation.csv")["ber"].between(0.05, 0.3).all()
    assert {
        read_image_set(results / job.output).px_per_symbol for job in plan.of("print_fakes")
    } == {4}
    assert "lacks the scans for it: averaged" in (results / "report.html").read_text()


@pytest.mark.parametrize("layout", ["indigo", "pulfer", "csgc", "scantrust"])
def test_a_public_layout_needs_one_entry(layout, tmp_path):
    written = write_stand_in(layout, tmp_path / "data", codes=32, symbols=24)
    plan, results, metrics = run(
        str(written.folder), tmp_path, printers=["indigo5500", "indigo7600"]
    )
    assert set(metrics["printer"]) == set(written.originals)
    fakes = set(metrics[["attack", "printer", "fake_printer"]].itertuples(index=False, name=None))
    assert len(fakes) == len(written.fakes) or not written.fakes

    # Every code is in one split, with the very pixels of its file.
    printer, seen = next(iter(written.originals)), []
    for job in plan.of("import_images"):
        own = job.name.startswith((f"{printer}.verifier", f"{printer}.attacker.attacker"))
        if own and job.arguments["split"] != "calibration":
            imported = read_image_set(results / job.output)
            rows = [
                written.ids.index(code.partition("-")[2].removeprefix("Scan"))
                for code in imported.codes
            ]
            np.testing.assert_array_equal(imported.images, written.originals[printer][rows])
            seen += rows
    assert sorted(seen) == list(range(32))


def test_whole_runs_go_to_one_split(own, tmp_path):
    folder = shutil.copytree(own, tmp_path / "data")
    for path in list(folder.glob("originals/*/*.png")):
        (target := folder / f"originals/run{int(path.stem) % 12}").mkdir(exist_ok=True)
        path.rename(target / path.name)
    plan = plan_of(EXPERIMENT, data=str(folder))
    placed = {
        (run, job.arguments["split"])
        for job in plan.of("import_images")
        for run in job.arguments["runs"].values()
    }
    assert len(placed) == 12
    assert plan.of("write_report")[0].arguments["data"]["notes"] == []


def test_a_few_finer_scans_do_not_starve_the_attacker(own, tmp_path):
    folder = shutil.copytree(own, tmp_path / "data")
    for path in sorted(folder.glob("high_resolution/*.png"))[4:]:
        path.unlink()
    plan = plan_of(EXPERIMENT, data={"folder": str(folder), "fakes": "simulated"})
    assert not any("high_resolution" in path for job in plan.jobs for path in job.external)
    assert "only 17%" in plan.of("write_report")[0].arguments["data"]["notes"][0]


def test_fakes_are_simulated_with_the_dots_of_the_sheets(tmp_path):
    options = "--dots-per-symbol", "2", "--symbols", "24", "--count", "20"
    assert CliRunner().invoke(app, ["sheet", "-o", str(tmp_path / "data"), *options]).exit_code == 0
    shutil.copytree(tmp_path / "data/templates", tmp_path / "data/originals")
    plan = plan_of(EXPERIMENT, data=str(tmp_path / "data"), scanners="v850-2400")
    results = run_in_process(plan, tmp_path, until="print_fakes")
    assert read_survey(results / plan.of("survey_data")[0].output).dpi == 600
    assert {read_image_set(results / j.output).dots_per_symbol for j in plan.of("print_fakes")} == {
        2
    }


def test_a_replaced_scan_outdates_the_results(own, tmp_path):
    folder = shutil.copytree(own, tmp_path / "data")
    before = plan_of(EXPERIMENT, data=str(folder)).of("write_tables")[0].identity
    shutil.copy(folder / "enrolled/0020.png", folder / "originals/tuesday/0020.png")
    assert plan_of(EXPERIMENT, data=str(folder)).of("write_tables")[0].identity != before


def test_too_few_codes_and_repeated_templates_are_refused(own, tmp_path):
    with pytest.raises(CdplabError, match="24 codes leave too few"):
        plan_of(EXPERIMENT, data=str(own), miss_rate=0.01)
    folder = shutil.copytree(own, tmp_path / "data")
    shutil.copy(folder / "templates/0001.png", folder / "templates/0002.png")
    with pytest.raises(CdplabError, match="same template"):
        run(str(folder), tmp_path)


def test_what_calibration_assumed_is_carried_to_other_scanners_only(tmp_path):
    preset = yaml.safe_load((PRESET_FOLDER / "indigo5500.yaml").read_text())
    preset["uncertainty"] = {
        "scanner": load_scanner("v850-2400").model_dump(),
        "assumed": ["printer.dot_spread_um"],
        "alternatives": {"sharper": {"dot_spread_um": 6}},
    }
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(preset))
    tiny = "{templates: {symbols: 24}, splits: {validation: 19, test: 20}, attacks: {otsu: }}"
    printers = [str(tmp_path / "mine.yaml")]
    results = run_in_process(plan_of(tiny, printers=printers), tmp_path)
    ber = read_table(results / "estimation.csv").set_index("assumption")["ber"]
    assert ber["sharper"] < ber["fitted"]
    assert "what calibration assumed" in (results / "report.html").read_text()

    same_scanner = plan_of(tiny, printers=printers, attacker_scanner="v850-2400")
    assert len(same_scanner.of("write_tables")[0].arguments["estimations"]) == 1
