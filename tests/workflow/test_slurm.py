"""The cluster profile. The run needs a Slurm, and a temporary folder that its nodes share."""

import os
import re

import numpy as np
import pytest

from cdplab.storage.image_sets import read_shards
from support import SMOKE, copy_checkout, snakemake


def image_sets(folder):
    """Each set of templates, prints and fakes by its name, with its shards in order."""
    shards = {}
    for kind in ("templates", "prints", "fakes"):
        for path in folder.glob(f"results/smoke/{kind}/*.h5"):
            name, first = re.fullmatch(r"(.*?)(?:\.from(\d+))?\.\w+", path.stem).groups("0")
            shards.setdefault((kind, name), {})[int(first)] = path
    return {key: [paths[first] for first in sorted(paths)] for key, paths in shards.items()}


@pytest.mark.skipif(not os.getenv("CDPLAB_SLURM"), reason="submits jobs: set CDPLAB_SLURM=1")
def test_shards_on_slurm_hold_the_codes_of_a_local_run(tmp_path):
    local, cluster = (copy_checkout(tmp_path / name) for name in ("local", "on slurm"))
    snakemake(local, "prints", "fakes", *SMOKE)
    # squeue, unlike the default sacct, needs no accounting database.
    slurm = "--profile", "profiles/slurm", "--slurm-status-command", "squeue"
    output = snakemake(cluster, *slurm, *SMOKE, "--config", "codes_per_shard=8")

    assert output.count("has been submitted with SLURM jobid") == len(
        list(cluster.glob("results/smoke/jobs/*/*.json"))
    )
    assert "What this run found" in (cluster / "results/smoke/report.html").read_text()
    whole, sharded = image_sets(local), image_sets(cluster)
    assert whole.keys() == sharded.keys()
    assert sum(map(len, sharded.values())) > 1.5 * len(whole)
    # A network's rounding depends on its threads, and so may a symbol of its fakes.
    for key in (key for key in whole if not key[1].startswith("sae")):
        ours, theirs = read_shards(sharded[key]), read_shards(whole[key])
        np.testing.assert_array_equal(ours.codes, theirs.codes)
        np.testing.assert_array_equal(ours.images, theirs.images)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_every_job_declares_memory_and_time_and_a_gpu_only_if_it_uses_one(tmp_path, device):
    listed = "--dry-run", "--quiet", "host", "--config", f"device={device}"
    folder = copy_checkout(tmp_path)
    for rules in folder.glob("rules/*.smk"):  # a message would hide the job's resources
        rules.write_text(re.sub(r" +message:\n.*\n", "", rules.read_text()))
    output = snakemake(folder, *SMOKE, *listed)
    jobs = re.findall(
        r"rule (\w+):\n(?:    .*\n)*?    log: .*\n(?:    .*\n)*?    resources: (.*)", output
    )
    assert len(jobs) > 50
    assert all("mem_mb=" in asked and "runtime=" in asked for _, asked in jobs)
    with_gpu = {rule for rule, asked in jobs if "gpu=1" in asked}
    assert ({"print_fakes", "train_attack", "score_probes"} <= with_gpu) == (device == "cuda")
    assert bool(with_gpu) == (device == "cuda")
    assert "write_tables" not in with_gpu
