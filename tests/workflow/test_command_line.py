"""What `cdplab run` and `snakemake` make of their options, and of the folder that they run in."""

import subprocess
import sys

import pytest

from cdplab.storage.image_sets import read_image_set
from support import ROOT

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


@BOTH
def test_results_that_cannot_be_written_are_named(run, command, tmp_path):
    (tmp_path / "results").touch()  # root would write to a read-only folder
    code, said = run(command, "--configfile mine.yaml")
    assert code
    assert "cdplab: results/mine can't be written to" in said
