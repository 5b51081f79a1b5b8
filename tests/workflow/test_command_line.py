"""What `cdplab run` and `snakemake` make of their options, and of the folder that they run in."""

import os
import re
import subprocess
import sys

import pytest

from cdplab.storage.image_sets import read_image_set
from small_design import SMALL
from support import ROOT, SMOKE, copy_checkout, snakemake

CDPLAB_RUN = [sys.executable, "-c", "from cdplab.cli.main import app; app()", "run", "templates"]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "templates", "--snakefile", ROOT / "Snakefile"]
BOTH = pytest.mark.parametrize("command", [CDPLAB_RUN, SNAKEMAKE], ids=["cdplab", "snakemake"])


@pytest.fixture
def run(tmp_path):
    (tmp_path / "other").mkdir()
    for name in ("mine.yaml", "other/mine.yaml"):
        (tmp_path / name).write_text("{controls: false, templates: {symbols: 16}}")

    def run(command, arguments):
        done = subprocess.run(
            [*command, *arguments.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr
        return done.returncode, done.stdout + done.stderr

    return run


def test_every_config_option_of_cdplab_run_counts(run, tmp_path):
    typed = "--config splits.test=12 --configfile mine.yaml --config templates.symbols=24"
    assert run(CDPLAB_RUN, typed)[0] == 0
    [test] = tmp_path.glob("results/mine/templates/test.*.h5")
    assert read_image_set(test).images.shape == (12, 24, 24)


def test_snakemake_drops_no_config_option_in_silence(run):
    code, said = run(SNAKEMAKE, "--configfile mine.yaml --config seed=1 --config replicates=2")
    assert code
    assert "only the last --config" in said


@BOTH
def test_two_files_are_refused(run, command):
    code, said = run(command, "--configfile mine.yaml --configfile other/mine.yaml")
    assert code
    assert "2 were given: mine.yaml, other/mine.yaml" in said


def test_a_file_of_the_same_name_does_not_take_anothers_results(run, tmp_path):
    assert run(CDPLAB_RUN, "--configfile mine.yaml")[0] == 0
    code, said = run(CDPLAB_RUN, "--configfile other/mine.yaml")
    assert code
    assert "results/mine holds the results of mine.yaml" in said
    (tmp_path / "mine.yaml").replace(tmp_path / "other/mine.yaml")
    assert "Nothing to be done" in run(CDPLAB_RUN, "--configfile other/mine.yaml")[1]


@pytest.mark.parametrize(
    ("command", "blocked", "named"),
    [(SNAKEMAKE, "results", "results/mine"), (CDPLAB_RUN, *["results/mine/logs"] * 2)],
)
def test_results_that_cannot_be_written_are_named(run, tmp_path, command, blocked, named):
    (tmp_path / blocked).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / blocked).touch()  # root would write to a read-only folder
    code, said = run(command, "--configfile mine.yaml")
    assert code
    assert f"cdplab: {named} can't be written to" in said


@pytest.mark.parametrize("options", ["-j 1", "--cores 1 -j 8"])
def test_jobs_keep_to_the_cores_under_j(run, options):
    code, said = run(CDPLAB_RUN, f"--configfile mine.yaml {options}")
    assert code == 0
    assert "Provided cores: 1" in said
    assert set(re.findall(r"Execute (\d+) jobs", said)) == {"1"}


STAND_IN_FOR_A_GPU = """
import sys
if "gpus_for" in " ".join(sys.orig_argv):
    import torch
    torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 1
    torch.cuda.get_arch_list, torch.cuda.get_device_name = lambda: ["sm_90"], lambda gpu: "A GPU"
    torch.cuda.get_device_capability = lambda gpu: {}
"""


@pytest.mark.parametrize(("capability", "on_gpu"), [((9, 0), True), ((6, 1), False)])
def test_jobs_are_sized_for_a_gpu_only_if_torch_can_use_it(
    tmp_path, monkeypatch, capability, on_gpu
):
    (tmp_path / "sitecustomize.py").write_text(STAND_IN_FOR_A_GPU.format(capability))
    (tmp_path / "nvidia-smi").touch(0o755)
    for variable in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(variable, str(tmp_path), prepend=os.pathsep)
    folder = copy_checkout(tmp_path / "checkout")
    for rules in folder.glob("rules/*.smk"):  # a message would hide the job's resources
        text = re.sub(r" +message:\n.*\n", "", rules.read_text())
        rules.write_text(text.replace("available_cpu_count()", "8"))
    said = snakemake(folder, "estimates", *SMOKE, "--dry-run", "--cores", "8")
    assert ("gpu=1" in said, "threads: 4" in said) == (on_gpu, not on_gpu)


def test_forcing_everything_reaches_the_jobs_that_a_design_runs_itself(run, tmp_path):
    (tmp_path / "mine.yaml").write_text(SMALL)
    (kept := tmp_path / "results/mine/fresh/scores.h5").parent.mkdir(parents=True)
    kept.touch()
    design = [*CDPLAB_RUN[:-1], "design", "--configfile", "mine.yaml"]
    for options, stays in {
        "--forceall -n": True,
        "--forceall --until draw_templates": False,
    }.items():
        assert run(design, options)[0] == 0
        assert kept.exists() == stays
