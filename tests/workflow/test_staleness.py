"""No table or report stays in view once what it was made from has changed."""

import errno
import json
import os
import shutil

import pytest

from cdplab.errors import CdplabError
from cdplab.storage.tables import read_table
from cdplab.workflow.code_digest import PACKAGE_FOLDER
from cdplab.workflow.folder import alone_in, prune_results, start_run, working_in
from cdplab.workflow.jobs import JOB_FILE
from cdplab.workflow.plan import load_plan
from cdplab.workflow.runner import run_job
from cdplab.workflow.stages import prints
from support import ROOT, copy_checkout, plan_of, snakemake

EXPERIMENT = """
templates: {symbols: 16}
splits: {validation: 6, test: 6}
codes_per_run: 2
miss_rate: 0.2
controls: false
printers: press.yaml
attacks: {otsu: }
authenticators:
  correlation:
  ber:
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("finished"))
    (folder / "config.yaml").write_text(EXPERIMENT)
    shutil.copy(PACKAGE_FOLDER / "config/presets/memoryless-gaussian.yaml", folder / "press.yaml")
    snakemake(folder)
    return folder


@pytest.fixture
def copied(finished, tmp_path):
    """As `cp -r` leaves it, with new times on all files, and with no .snakemake/."""
    hidden = shutil.ignore_patterns(".snakemake")
    return shutil.copytree(finished, tmp_path / "copy", copy_function=shutil.copy, ignore=hidden)


def published(folder):
    return {path.name for path in folder.glob("results/default/*")} & {
        *("metrics.csv", "estimation.csv", "scores.csv", "figures", "report.html")
    }


def replace_text(path, old, new):
    """Keeps the file's time, as a copy from a backup would."""
    text, before = path.read_text(), path.stat()
    assert old in text
    path.write_text(text.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_removed_method_leaves_even_when_there_is_nothing_to_run(copied):
    replace_text(copied / "config.yaml", "  ber:\n", "")
    snakemake(copied, "--dry-run")
    assert "Run the experiment first" in snakemake(copied, "--report", "old.zip", succeeds=False)
    assert len(published(copied)) == 5
    assert "Nothing to be done" in snakemake(copied, "templates")
    assert published(copied) == set()
    snakemake(copied, "scores")
    metrics = read_table(copied / "results/default/metrics.csv")
    assert set(metrics["authenticator"]) == {"correlation"}


def test_the_users_own_files_outlast_every_kind_of_run(copied):
    figures = copied / "results/default/figures"
    drawn = {path.name for path in figures.iterdir()}
    [edited, deleted, *_] = sorted(figures.glob("*_press_*.png"))
    mine = [figures / "mine.png", figures / "talk/roc.pdf", figures.parent / "provenance/my.json"]
    for path in [*mine, edited]:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    deleted.unlink()
    snakemake(copied, "templates")
    assert deleted.exists()

    (copied / "press.yaml").rename(copied / "mill.yaml")
    replace_text(copied / "config.yaml", "press.yaml", "mill.yaml")
    snakemake(copied, "templates")
    assert {path.name for path in figures.iterdir()} == {"mine.png", "talk", edited.name}
    snakemake(copied)
    assert {name.replace("press", "mill") for name in drawn} < {p.name for p in figures.iterdir()}
    assert not deleted.exists()
    assert [path.read_text() for path in [*mine, edited]] == ["mine"] * 4


def test_a_replaced_preset_outdates_the_results_and_its_return_restores_them(copied):
    table = copied / "results/default/estimation.csv"
    before = table.read_text()
    replace_text(copied / "press.yaml", "\nsigma: ", "\nsigma: 1")
    snakemake(copied, "scores")
    assert table.read_text() != before
    assert "report.html" not in published(copied)
    replace_text(copied / "press.yaml", "\nsigma: 1", "\nsigma: ")
    snakemake(copied, "scores")
    assert table.read_text() == before


def test_pruning_after_a_brief_trial_keeps_the_last_finished_run(copied):
    results = copied / "results/default"
    scores = set(results.glob("scores/*"))
    for seed in (5, 6):
        snakemake(copied, "templates", "--config", f"seed={seed}")
    assert prune_results(results)[0] > 0
    assert set(results.glob("scores/*")) == scores


def test_a_design_is_answered_anew_if_any_shipped_preset_changes():
    [answer, *_] = load_plan([ROOT / "experiments/design.yaml"]).of("answer_design")
    assert "config/presets/v850-9600.yaml" in answer.sources
    assert "authenticators/enrolled_print.py" in answer.sources  # a remedy


def test_a_file_system_without_locks_is_named_and_still_works(tmp_path, monkeypatch, capsys):
    def refuse(file, mode):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", refuse)
    with alone_in(tmp_path), working_in(tmp_path):
        assert capsys.readouterr().err.count("no locks") == 1


def job_file(plan, rule):
    return plan.folder / plan.of(rule)[0].file(JOB_FILE)


def test_a_job_left_over_from_other_settings_cannot_publish(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start_run(earlier := plan_of("seed: 1"))
    assert job_file(earlier, "write_tables").exists()
    start_run(plan_of("seed: 2"))
    assert not job_file(earlier, "write_tables").exists()


@pytest.mark.parametrize("moment", ["before", "during"])
def test_a_file_that_changes_under_a_job_leaves_no_result(tmp_path, monkeypatch, moment):
    monkeypatch.chdir(tmp_path)
    (weights := tmp_path / "weights").write_text("one")
    start_run(plan := plan_of("attacks: {sae: {initial_weights: weights}}"))
    # The quickest job stands in for the training that would read the file.
    path, draw = job_file(plan, "draw_templates"), prints.draw
    external = {"external": plan.of("train_attack")[0].external}
    path.write_text(json.dumps(json.loads(path.read_text()) | external))
    if moment == "before":
        weights.write_text("two")
    monkeypatch.setattr(
        prints,
        "draw",
        lambda *given: weights.write_text("two") and draw(*given),
    )
    with pytest.raises(CdplabError, match="weights has changed"):
        run_job(path)
    assert not list(plan.folder.glob("templates/*"))
