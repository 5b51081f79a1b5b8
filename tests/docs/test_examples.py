"""Every shell and Python example of every page is followed, in order, on small stand-ins."""

import re
import shutil
from pathlib import Path
from subprocess import CalledProcessError

import pytest
from typer import BadParameter

from brief_calibration import brief_calibration
from captures import photograph, printed, random_template, scan_sheet, scanned
from cdplab.calibration import fit
from cdplab.channel.simulate import one_thread
from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.data.image_files import write_scan
from cdplab.scans.sheets.layout import read_sheets, read_templates
from cdplab.verification import enrolment, settings
from manual import PAGES, blocks, name_of
from reader import Reader
from small_design import answered
from support import ROOT, WORKFLOW, plan_of, run_in_process

# By tests/verification/test_journey.py and by test_adding_a_method.py.
FOLLOWED_ELSEWHERE = {
    ("own-prints.md", "sh"),
    ("architecture.md", "python"),
}


def examples(page):
    found = blocks(page, "sh", "python")
    return [block for block in found if (page.name, block.language) not in FOLLOWED_ELSEWHERE]


def write_prints(folder, count):
    """A folder as docs/files.md has it. Returns the paths of its first template and scan."""
    templates = [random_template(32, seed) for seed in range(count)]
    scans = scanned(templates, "indigo5500", "v850-2400", seed=0).pixels
    for code, (template, scan) in enumerate(zip(templates, scans, strict=True)):
        write_scan(Path(folder, f"templates/{code}.png"), (~template * 255).astype("uint8"))
        write_scan(Path(folder, f"originals/{code}.tif"), scan)
    return f"{folder}/templates/0.png", f"{folder}/originals/0.tif"


def for_architecture(reader, monkeypatch):
    plan = plan_of("{templates: {symbols: 8}}")
    run_in_process(plan, Path(), until="draw_templates")
    job = plan.of("draw_templates")[0]
    reader.placeholders |= {"NAME": plan.folder.name, "RULE": job.rule, "JOB": job.stem}


def for_calibration(reader, monkeypatch):
    write_prints("prints", 8)


def for_channel(reader, monkeypatch):
    shutil.copy(write_prints("prints", 1)[0], "template.png")
    shutil.copy(PRESET_FOLDER / "indigo7600.yaml", "my-press.yaml")


def for_design(reader, monkeypatch):
    results, _ = answered(Path())
    shutil.copytree(results / "recommended", "results/design/recommended")


def for_files(reader, monkeypatch):
    write_prints("FOLDER", 100)
    shutil.copytree("FOLDER/originals", "FOLDER/fakes")


def for_first_run(reader, monkeypatch):
    [experiment] = blocks(ROOT / "docs/first-run.md", "yaml")
    Path("sparse.yaml").write_text(experiment.text, encoding="utf-8")


def for_registration(reader, monkeypatch):
    template, scans = printed(32, seed=0)
    reader.variables |= {"template": template, "image": photograph(template, scans, seed=0)[0]}
    reader.options["sheet"] = ["--symbols", "32", "--count", "4", "--paper", "60x60"]

    def scan_each_sheet(name, *arguments):
        reader.cdplab(name, *arguments)
        if name == "sheet":
            folder, [sheet] = read_sheets(Path("codes"))
            page = scan_sheet(sheet, read_templates(folder, [sheet]), "phaser6500", "v850-2400", 1)
            write_scan(Path("scan.tif"), page[0])

    reader.programs["cdplab"] = scan_each_sheet


def for_verification(reader, monkeypatch):
    template, scan = write_prints("FOLDER", 24)
    shutil.copy(template, "template.png")
    shutil.copy(scan, "capture.tif")
    # The shell and Python both write a model, and neither replaces one.
    reader.placeholders |= {"TEMPLATE": template, "IMAGE": scan, "model": "first"}
    least = settings.Effort(**dict.fromkeys(settings.Effort.model_fields, 4))
    # So little training stops no fake.
    monkeypatch.setattr(enrolment, "protected", lambda record: record)
    enroll = enrolment.enroll

    def briefly(folder, asked, *others):
        return enroll(folder, asked.model_copy(update={"effort": least}), *others)

    monkeypatch.setattr(fit, "ROUGH", fit.FULL)
    monkeypatch.setattr(enrolment, "enroll", briefly)


STAND_INS = {
    "architecture.md": for_architecture,
    "calibration.md": for_calibration,
    "channel.md": for_channel,
    "design.md": for_design,
    "files.md": for_files,
    "first-run.md": for_first_run,
    "real-scans.md": for_files,
    "registration.md": for_registration,
    "verification.md": for_verification,
}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name in [*WORKFLOW, "workflow_scripts"]:
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    with brief_calibration(), one_thread():
        yield


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name_of)
def test_the_examples_work(page, checkout, monkeypatch):
    reader = Reader()
    reader.placeholders["NAME"] = "smoke"
    if page.name in STAND_INS:
        STAND_INS[page.name](reader, monkeypatch)
    for block in examples(page):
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
