"""Runs that are killed, run out of disk, or meet another: each ends with the undisturbed tables.

CDPLAB_KILLS=20 kills at 20 random points rather than 2.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest

from support import copy_checkout, snakemake

EXPERIMENT = """
templates: {symbols: 16}
splits: {attacker: 4, train: 6, validation: 6, test: 6}
codes_per_run: 2
miss_rate: 0.2
controls: false
attacks: {compact: {width: 8, epochs: 30, steps_per_epoch: 5}}
authenticators: {correlation: }
"""
SNAKEMAKE = [sys.executable, "-m", "snakemake"]
TABLES = ("metrics.csv", "estimation.csv", "scores.csv")
KILLS = int(os.getenv("CDPLAB_KILLS", "2"))
BOOKKEEPING = ".snakemake_timestamp", ".finished-plan.json"
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]

# $1 is an empty folder, $2 the disk's size, and the rest the command.
ON_A_SMALL_DISK = """
disk=$1 size=$2 checkout=$PWD; shift 2
mount -t tmpfs -o size=$size tmpfs "$disk"; cd "$disk"; cp "$checkout/config.yaml" .
if "$@"; then echo "the disk never filled"; exit 1; fi
mount -o remount,size=100m "$disk"
"$@"
cp -r results "$checkout"
"""


def prepared(folder):
    (copy_checkout(folder) / "config.yaml").write_text(EXPERIMENT)
    loop = folder / "workflow_scripts/cdplab/learning/loop.py"
    text = loop.read_text()
    assert "CHECKPOINT_INTERVAL_S = 30" in text
    loop.write_text(text.replace("CHECKPOINT_INTERVAL_S = 30", "CHECKPOINT_INTERVAL_S = 0"))
    return folder


def outcome(folder):
    """The tables, and the name of every file that a run leaves in its results."""
    results = folder / "results/default"
    files = {path.relative_to(results) for path in results.rglob("*") if path.is_file()}
    kept = {path for path in files if path.name not in BOOKKEEPING}
    return [(results / name).read_text() for name in TABLES], kept


def start(folder, *arguments):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*SNAKEMAKE, *arguments], cwd=folder, start_new_session=True, **output)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The outcome of a run, and its seconds."""
    folder, started = prepared(tmp_path_factory.mktemp("undisturbed")), time.monotonic()
    snakemake(folder)
    return outcome(folder), time.monotonic() - started


@pytest.mark.parametrize("trial", range(KILLS))
def test_a_killed_run_is_finished_by_the_same_command(undisturbed, tmp_path, trial):
    expected, seconds = undisturbed
    run = start(folder := prepared(tmp_path))
    # Each trial has a part of the run to itself, so that together they cover it.
    time.sleep(seconds * (trial + random.Random(trial).random()) / KILLS)
    if run.poll() is not None:
        pytest.skip("the run ended before its kill")
    # In every other trial, the jobs outlive Snakemake.
    (os.kill if trial % 2 else os.killpg)(run.pid, signal.SIGKILL)
    snakemake(folder)
    run.communicate()
    assert outcome(folder) == expected


def test_killed_training_goes_on_from_its_checkpoint(undisturbed, tmp_path):
    run = start(folder := prepared(tmp_path))
    while not list(folder.glob("results/default/checkpoints/*/compact*")):
        assert run.poll() is None
        time.sleep(0.01)
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    assert "going on from the checkpoint of epoch" in snakemake(folder)
    assert outcome(folder) == undisturbed[0]


def test_a_second_run_waits_for_the_first(undisturbed, tmp_path):
    first = start(folder := prepared(tmp_path), "scores", "--config", "seed=1")
    while not (folder / "results/default/plan.json").exists():
        assert first.poll() is None
        time.sleep(0.01)
    assert "waiting for another run in results/default" in snakemake(folder)
    first.communicate()
    assert first.returncode == 0
    assert outcome(folder)[0] == undisturbed[0][0]


@pytest.mark.parametrize("kilobytes", [300] if KILLS <= 2 else [20, 100, 200, 300, 450, 700, 900])
def test_a_run_that_filled_the_disk_is_finished_once_there_is_room(
    undisturbed, tmp_path, kilobytes
):
    (disk := tmp_path / "disk").mkdir()
    trial = [*OWN_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", disk]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs to mount a small disk in a namespace of its own")
    folder = prepared(tmp_path / "checkout")
    script = ["bash", "-euc", ON_A_SMALL_DISK, "-", disk, f"{kilobytes}k"]
    command = [*OWN_MOUNTS, *script, *SNAKEMAKE, "--snakefile", folder / "Snakefile"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-4000:]
    assert "No space left on device" in done.stderr
    assert outcome(folder) == undisturbed[0]
