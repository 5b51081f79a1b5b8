"""Every shell and Python example of every page is followed, in order, on small stand-ins."""

import re
import shutil
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError

import pytest
from matplotlib import pyplot
from typer import BadParameter

import cdplab as cdp
from brief_calibration import brief_calibration
from captures import random_template, scanned
from cdplab.calibration import checks, fit
from cdplab.channel.simulate import one_thread
from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.data.image_files import write_scan
from cdplab.learning import loop
from cdplab.verification import enrolment, settings
from cdplab.workflow.plan import load_plan
from manual import PAGES, blocks, name_of
from reader import Reader
from small_design import answered
from support import ROOT, WORKFLOW, plan_of, run_in_process

TINY = {
    "templates": {"symbols": 16},
    "splits": {"attacker": 8, "train": 8, "validation": 19, "test": 20},
}


def has_examples(page):
    # tests/verification/test_journey.py follows that one.
    return page.name != "own-prints.md" and blocks(page, "sh", "python")


def write_prints(folder, count):
    """A folder of real scans. Returns the paths of its first template and scan."""
    templates = [random_template(32, seed) for seed in range(count)]
    scans = scanned(templates, "indigo5500", "v850-2400", seed=0).pixels
    for code, (template, scan) in enumerate(zip(templates, scans, strict=True)):
        write_scan(Path(folder, f"templates/{code}.png"), (~template * 255).astype("uint8"))
        write_scan(Path(folder, f"originals/{code}.tif"), scan)
    return f"{folder}/templates/0.png", f"{folder}/originals/0.tif"


def running_experiments(reader, check=lambda run: None):
    """Each `cdplab run` is carried out as far as its tables, on few and small codes."""

    def cdplab(name, *arguments):
        reader.cdplab(name, *arguments)
        file = Path(arguments[arguments.index("--configfile") + 1])
        check(cdp.open_run(run_in_process(load_plan([file], TINY), Path(), "write_tables")))

    reader.programs["cdplab"] = cdplab


def for_readme(reader, monkeypatch):
    def check(run):
        auc = run.metrics.query("authenticator == 'contrast'").set_index("attack")["auc"]
        assert auc["other_template"] == 1
        assert auc["darkest"] > auc["true_template"]
        assert run.estimation.set_index("attack")["ber"]["darkest"] < 0.3

    running_experiments(reader, check)


def for_own_method(reader, monkeypatch):
    def check(run):
        threats = run.metrics.set_index("attack")["threat"]
        assert (threats["thinner"], threats["aware"]) == ("single_print", "adaptive")
        assert run.fakes("thinner").scans.mean() > run.fakes("compact").scans.mean()

    monkeypatch.syspath_prepend(Path.cwd())
    running_experiments(reader, check)


def for_contributing(reader, monkeypatch):
    plan = plan_of("{templates: {symbols: 8}}")
    run_in_process(plan, Path(), until="draw_templates")
    job = plan.of("draw_templates")[0]
    reader.placeholders |= {"NAME": plan.folder.name, "RULE": job.rule, "JOB": job.stem}


def for_channel(reader, monkeypatch):
    shutil.copy(write_prints("prints", 1)[0], "template.png")
    shutil.copy(PRESET_FOLDER / "indigo7600.yaml", "my-press.yaml")


def for_design(reader, monkeypatch):
    results, _ = answered(Path())
    shutil.copytree(results / "recommended", "results/design/recommended")


def for_library(reader, monkeypatch):
    template, scan = write_prints("FOLDER", 24)
    shutil.copytree("FOLDER/originals", "FOLDER/fakes")
    shutil.copy(template, "template.png")
    shutil.copy(scan, "capture.tif")

    methods = "{attacks: {otsu: , compact: }, authenticators: {correlation: , mismatch: }}"
    results = run_in_process(plan_of(methods, **TINY), Path(), "write_tables")
    results.rename("results/default")

    monkeypatch.setattr(checks, "SIMULATED_PRINTS", 30)
    least = settings.Effort(**dict.fromkeys(settings.Effort.model_fields, 4))
    monkeypatch.setattr(fit, "ROUGH", fit.FULL)
    # So little training stops no fake.
    monkeypatch.setattr(enrolment, "protected", lambda record: record)
    briefly = partial(enrolment.enroll, settings=settings.Settings(effort=least))
    monkeypatch.setattr(enrolment, "enroll", briefly)


STAND_INS = {
    "README.md": for_readme,
    "CONTRIBUTING.md": for_contributing,
    "docs/calibration.md": lambda *_: write_prints("prints", 8),
    "docs/channel.md": for_channel,
    "docs/design.md": for_design,
    "docs/library.md": for_library,
    "docs/own-method.md": for_own_method,
    "docs/real-scans.md": lambda *_: write_prints("FOLDER", 20),
    "examples/README.md": lambda reader, _: running_experiments(reader),
}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name in [*WORKFLOW, "workflow_scripts", "examples"]:
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    train = loop.train

    def briefly(network, task, spec, *others, **options):
        brief = spec.model_copy(update={"epochs": 1, "steps_per_epoch": 20})
        return train(network, task, brief, *others, **options)

    monkeypatch.setattr(loop, "train", briefly)
    with brief_calibration(), one_thread():
        yield
    pyplot.close("all")


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_work(page, checkout, monkeypatch):
    reader = Reader()
    reader.placeholders["NAME"] = "smoke"
    if name_of(page) in STAND_INS:
        STAND_INS[name_of(page)](reader, monkeypatch)
    for block in blocks(page):
        reader.follow(block)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_example_escapes_under_another_label(page):
    command = re.compile(rf"(\$ )?({'|'.join(Reader().programs)}|from|import) ")
    for block in blocks(page):
        assert block.language in {"sh", "python", "yaml", "json", "text", ""}
        assert block.language in {"sh", "python"} or not command.match(block.text)


@pytest.mark.parametrize(
    "stale",
    [
        "cdplab sheet -o codes --dots 2",
        "cdplab fit-presets -o fitted --only phone",
        "cdplab run --config splits.tests=4",
        "snakemake --configfile experiments/gone.yaml",
        "make benchmark",
        "make bench ARGS=--fast",
        "pip install '.[cluster]'",
        "python benchmarks/gone.py",
        "sbatch job.sh",
    ],
)
def test_a_stale_or_unknown_command_fails(stale, checkout):
    with pytest.raises((AssertionError, CalledProcessError, FileNotFoundError, BadParameter)):
        Reader().type(stale)
