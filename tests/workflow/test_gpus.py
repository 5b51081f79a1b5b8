"""Sharing out GPUs, with stand-ins for them. tests/test_cuda.py uses a real one."""

from types import SimpleNamespace

import pytest
import torch

from cdplab.errors import CdplabError
from cdplab.learning.devices import choose_device
from cdplab.workflow import runner


@pytest.fixture(autouse=True)
def shares(tmp_path, monkeypatch):
    """Three GPUs of two slots each. Gives the share of memory that each try was allowed."""
    allowed = []
    stand_ins = {
        "is_available": lambda: True,
        "get_arch_list": lambda: ["sm_75", "sm_86", "sm_90a", "sm_100", "compute_100"],
        "get_device_capability": lambda gpu: (9, 0),
        "get_device_name": lambda gpu: "A GPU",
        "device_count": lambda: 3,
        "get_device_properties": lambda gpu: SimpleNamespace(total_memory=13e9, uuid=f"id{gpu}"),
        "set_device": lambda gpu: None,
        "set_per_process_memory_fraction": lambda share, gpu: allowed.append(share),
        "empty_cache": lambda: None,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return allowed


def test_jobs_spread_over_all_gpus_before_any_is_shared():
    devices = []

    def work(device):
        devices.append(device)
        if len(devices) < 6:  # the next job starts while this one runs
            runner.on_a_gpu(work, "cuda", None)

    runner.on_a_gpu(work, "cuda", None)
    assert devices == ["cuda:0", "cuda:1", "cuda:2"] * 2


def test_running_out_of_memory_gets_the_whole_gpu_and_then_names_the_settings(shares):
    def work(device):
        raise torch.OutOfMemoryError

    with pytest.raises(CdplabError, match=r"cuda:1 ran out of memory.*batch_size"):
        runner.on_a_gpu(work, "cuda:1", None)
    assert shares == [runner.USABLE_SHARE / 2, runner.USABLE_SHARE]


@pytest.mark.parametrize(
    ("capability", "device"),
    [((6, 1), "cpu"), ((7, 0), "cpu"), ((8, 0), "cpu"), ((8, 9), "cuda:0"), ((12, 0), "cuda:0")],
)
def test_auto_takes_a_gpu_only_if_torch_was_built_for_it(monkeypatch, capability, device):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda gpu: capability)
    devices = []
    runner.on_a_gpu(devices.append, "auto", None)
    assert devices == [str(choose_device("auto"))] == [device]


def test_an_old_gpu_is_passed_over_and_refused_by_name(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", [(6, 1), (9, 0), (9, 0)].__getitem__)
    devices = []
    runner.on_a_gpu(devices.append, "cuda", None)
    assert devices == [str(choose_device("auto"))] == ["cuda:1"]
    with pytest.raises(CdplabError, match=r"A GPU is sm_61, and this torch was built for sm_75"):
        runner.on_a_gpu(devices.append, "cuda:0", None)
