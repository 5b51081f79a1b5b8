"""What needs a GPU. With one, the contract tests of every method run on it too."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from cdplab.attacks import SAE
from cdplab.authenticators import Mismatch
from cdplab.errors import CdplabError
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.workflow.runner import on_a_gpu
from support import printed_pairs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
CPU, CUDA = (Runtime(Seed(1), device) for device in ("cpu", "cuda"))

HOLDER = """
import time
from cdplab.workflow.runner import on_a_gpu

def work(device):
    started = time.time()
    time.sleep(2)
    print(started, time.time())

on_a_gpu(work, "cuda:0", 1)
"""


@pytest.fixture(autouse=True)
def slots_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1.0)


def test_a_model_trained_on_cuda_estimates_alike_on_the_cpu():
    pairs, spec = printed_pairs("attacker", 8), SAE(width=8, epochs=1, precision="float32")
    fitted = spec.using(CUDA).fit(*pairs.arrays)
    here, there = (fitted.using(runtime).estimate(pairs.scans.pixels) for runtime in (CPU, CUDA))
    assert np.mean(here != there) < 0.005


def test_mixed_precision_scores_of_16_bit_scans_are_those_of_the_cpu():
    pairs, spec = printed_pairs("train", 96, 16, "v850-2400"), Mismatch(epochs=1)
    probes = pairs.templates, pairs.scans.pixels * np.uint16(257)
    fitted = spec.using(CUDA).fit(*probes)
    exact = fitted.with_settings(precision="float32").using(CPU).score(*probes)
    assert np.abs(fitted.score(*probes) - exact).mean() < 0.1 * exact.std()


def test_two_jobs_never_hold_one_slot():
    command = [sys.executable, "-c", HOLDER]
    jobs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    first, second = sorted(list(map(float, job.communicate()[0].split())) for job in jobs)
    assert first[1] <= second[0]


def test_a_job_too_large_for_its_slot_gets_the_whole_gpu_or_advice():
    memory, tries = torch.cuda.get_device_properties(0).total_memory, []

    def take(share):
        tries.append(share)
        torch.empty(int(share * memory), dtype=torch.uint8, device="cuda:0")

    on_a_gpu(lambda device: take(0.1), "cuda:0", 16)
    assert len(tries) == 2
    with pytest.raises(CdplabError, match="batch_size"):
        on_a_gpu(lambda device: take(0.95), "cuda:0", 16)
