"""The workflow as users run it: what it makes, and exactly what it makes again."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from cdplab.storage.image_sets import read_image_set
from cdplab.storage.tables import read_table
from cdplab.workflow.jobs import RULES, STAGES
from stand_ins import write_stand_in
from support import SMOKE, copy_checkout, snakemake

# The other rules need real data or a design question, and have tests of their own.
SIMULATING = RULES.keys() - {
    "survey_data",
    "import_images",
    "calibrate_devices",
    *STAGES["design"],
}
SUMMARIES = {"write_tables", "draw_figures", "write_report"}
TABLES = ("metrics.csv", "estimation.csv", "scores.csv", "theory.csv")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A checkout in which the smoke experiment has run, and what that run printed."""
    folder = copy_checkout(tmp_path_factory.mktemp("finished") / "my checkout")
    return folder, snakemake(folder, "--cores", "8", *SMOKE)


@pytest.fixture
def checkout(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "moved")


def rules_in(output):
    """The rules in Snakemake's first table of job counts."""
    table = output.partition("Job stats:")[2].partition("total")[0]
    return set(re.findall(r"^(\w+) +\d+$", table, re.MULTILINE)) & RULES.keys()


def would_run(folder, *arguments):
    return rules_in(snakemake(folder, "--dry-run", *arguments, *SMOKE))


def ages(folder):
    files = folder.glob("results/smoke/*/*.*")
    return {
        path: path.stat().st_mtime_ns for path in files if path.suffix in (".h5", ".safetensors")
    }


def append(path, text):
    path.write_text(path.read_text() + text)


def test_smoke_runs_every_rule_and_makes_every_output(finished):
    folder, output = finished
    results = folder / "results" / "smoke"
    assert rules_in(output) == SIMULATING
    for figure in ("roc", "det", "kde", "training", "codes", "pca"):
        pngs = list(results.glob(f"figures/{figure}*.png"))
        assert pngs
        assert all(png.with_suffix(".pdf").stat().st_size for png in pngs)

    estimation = (
        "replicate printer attack attacker_scanner prints_used ber ber_std ber_best ber_worst"
    )
    metrics = (
        "replicate authenticator trained_on printer attack threat fake_printer scanner symbols"
    )
    metrics += " seen originals fakes threshold"
    for rate in ("auc", "eer", "p_miss", "p_fa"):
        metrics += f" {rate} {rate}_low {rate}_high"
    for name, columns in {"estimation": estimation, "metrics": metrics}.items():
        assert read_table(results / f"{name}.csv")[columns.split()].notna().all(axis=None)

    page = (results / "report.html").read_text()
    assert page.index("What this run found") < page.index("<table") < page.index("<img")
    assert all(url.startswith("data:") for url in re.findall(r'(?:src|href)="([^"]*)', page))


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in snakemake(finished[0], "--cores", "2", *SMOKE)


def test_moving_the_checkout_or_touching_code_reruns_nothing(checkout):
    (checkout / "workflow_scripts/cdplab/channel/printer.py").touch()
    assert would_run(checkout) == set()


@pytest.mark.parametrize(
    ("name", "rules"), [("report.html", {"write_report"}), ("metrics.csv", SUMMARIES)]
)
def test_a_deleted_result_is_made_again(checkout, name, rules):
    (checkout / "results/smoke" / name).unlink()
    assert would_run(checkout) == rules


def test_an_attacks_setting_reruns_only_that_attack_and_can_be_undone(checkout):
    metrics = checkout / "results/smoke/metrics.csv"
    before, table = ages(checkout), metrics.read_text()
    shutil.rmtree(checkout / ".snakemake")  # staleness mustn't depend on it
    snakemake(checkout, *SMOKE, "--config", "attacks={lda_f3: {features: f1}}")
    after = ages(checkout)
    made = {path for path in after if after[path] != before.get(path)}
    assert {path.parent.name for path in made} == {"attacks", "estimates", "fakes", "scores"}
    assert all("lda_f3" in path.name for path in made)
    assert metrics.read_text() != table

    assert rules_in(snakemake(checkout, *SMOKE)) == SUMMARIES
    assert metrics.read_text() == table


def test_adding_a_method_leaves_other_results_untouched(checkout):
    metrics = checkout / "results/smoke/metrics.csv"
    before, rows = ages(checkout), metrics.read_text().splitlines()
    added = ["attacks={threshold: {level: 127}}", "authenticators={brightness: {}}"]
    snakemake(checkout, "scores", *SMOKE, "--config", *added)
    assert before.items() < ages(checkout).items()
    assert set(rows) < set(metrics.read_text().splitlines())
    # This run stopped at the tables, so the old report would contradict them.
    assert not (checkout / "results/smoke/report.html").exists()
    assert not (checkout / "results/smoke/figures").exists()


@pytest.mark.parametrize(
    ("file", "rules"),
    [
        ("channel/printer.py", SIMULATING - {"work_out_theory"}),
        ("authenticators/resnet18.py", {"train_authenticator", "score_probes", *SUMMARIES}),
        ("evaluation/intervals.py", SUMMARIES),
        ("report/score_plots.py", {"draw_figures", "write_report"}),
        ("report/page.html", {"write_report"}),
        ("attacks/copier.py", set()),
        ("workflow/stages/report.py", {"write_report"}),
        ("workflow/resources.py", set()),
        ("workflow/experiment.py", set()),
    ],
)
def test_editing_code_reruns_what_uses_it(checkout, file, rules):
    append(checkout / "workflow_scripts/cdplab" / file, "\n# edited\n")
    assert would_run(checkout) == rules


@pytest.mark.parametrize("stage", [stage for stage in STAGES if SIMULATING & set(STAGES[stage])])
def test_a_stage_can_be_asked_for_or_forced_by_name(checkout, stage):
    own = set(STAGES[stage]) & SIMULATING
    later = {
        rule for name in list(STAGES)[list(STAGES).index(stage) + 1 :] for rule in STAGES[name]
    } & SIMULATING
    assert would_run(checkout, stage, "--force") == own
    assert own | {"write_report"} <= would_run(checkout, "--forcerun", stage) <= own | later
    shutil.rmtree(checkout / "results")
    asked = would_run(checkout, stage)
    assert own <= asked
    assert not asked & later


def test_one_core_gives_the_same_images_and_tables_as_eight(finished, tmp_path):
    folder = copy_checkout(tmp_path)
    snakemake(folder, "scores", "--cores", "1", *SMOKE)
    ours, theirs = (each / "results/smoke" for each in (folder, finished[0]))
    sets = [path for name in ("templates", "prints") for path in ours.glob(f"{name}/*.h5")]
    assert len(sets) > 10
    for path in sets + list(ours.glob("fakes/[ol]*.h5")):
        same = theirs / path.relative_to(ours)
        np.testing.assert_array_equal(read_image_set(path).images, read_image_set(same).images)
    assert (ours / "theory.csv").read_text() == (theirs / "theory.csv").read_text()


def test_the_same_core_count_gives_the_same_tables(finished, checkout):
    snakemake(checkout, "scores", "--cores", "8", "--forcerun", "estimates", *SMOKE)
    for name in TABLES:
        ours, theirs = (each / "results/smoke" / name for each in (checkout, finished[0]))
        assert ours.read_text() == theirs.read_text()


def test_snakemakes_own_report(checkout):
    snakemake(checkout, "--report", "workflow.html", *SMOKE)
    page = (checkout / "workflow.html").read_text()
    assert "roc_indigo5500" in page
    assert "metrics.csv" in page


def test_a_faulty_config_stops_before_any_job_with_no_traceback(tmp_path):
    folder = copy_checkout(tmp_path)
    output = snakemake(folder, "--config", "templates={symbol: 8}", succeeds=False)
    assert "Did you mean 'symbols'?" in output
    assert "Traceback" not in output
    assert len(output.splitlines()) <= 3
    assert not (folder / "results").exists()


def test_cdplab_run_reads_an_experiment_that_snakemake_could_not(tmp_path):
    command = [sys.executable, "-c", "from cdplab.cli.main import app; app()", "run", "-n"]
    command += ["--configfile", "mine.yaml", "templates"]

    def run(text, encoding):
        (tmp_path / "mine.yaml").write_text(text, encoding)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert rules_in(run("seed: 1 # à la carte", "utf-16")) == {"draw_templates"}
    assert "mine.yaml, line 2: found a tab" in run("splits:\n\ttest: 9", "utf-8")


def test_real_data_goes_through_the_same_rules(tmp_path):
    folder = copy_checkout(tmp_path / "checkout")
    write_stand_in("own", folder / "my scans", codes=12, extras=False)
    (folder / "real.yaml").write_text("{miss_rate: 0.2, authenticators: {correlation: }}")
    output = snakemake(folder, "scores", "--configfile", "real.yaml", "--config", "data=my scans")
    assert rules_in(output) == {"survey_data", "import_images", "score_probes", "write_tables"}
    assert (read_table(folder / "results/real/metrics.csv")["auc"] > 0.8).all()
