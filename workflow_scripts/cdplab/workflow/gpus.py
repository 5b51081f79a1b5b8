"""Sharing GPUs among the jobs of one machine.

A GPU has a few slots, each a file lock, which the system frees however its holder ends. A job is
held to the memory of its slots, so that none can starve another.
"""

import getpass
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from cdplab.errors import CdplabError
from cdplab.learning.devices import gpus_for
from cdplab.runtime import log

SLOT_GB = 6
# Outside torch's allocator, a process needs memory for its context and kernels.
USABLE_SHARE = 0.85
POLL_S = 0.05


def on_a_gpu(work: Callable[[str], None], device: str, jobs_per_card: int | None) -> None:
    """Calls `work` with a device. If a slot proves too small, it tries again with a whole GPU."""
    if not (gpus := gpus_for(device)):
        return work("cpu")
    slots = {gpu: _slots(gpu, jobs_per_card) for gpu in gpus}
    gpu, lock = _first_free(slots)
    with ExitStack() as held:
        held.callback(lock.release)
        if _fits(work, gpu, 1 / len(slots[gpu])):
            return None
    if len(slots[gpu]) > 1:
        log.info("waiting to have cuda:%d alone, since a share of its memory was too little", gpu)
        with ExitStack() as held:
            for lock in slots[gpu]:
                held.enter_context(lock)
            if _fits(work, gpu, 1):
                return None
    raise CdplabError(
        f"cuda:{gpu} ran out of memory. Lower this method's batch_size, or else its crop_symbols, "
        "patch_px or width. For printing and scoring, lower templates.symbols or set device: cpu."
    )


def _slots(gpu: int, jobs_per_card: int | None) -> list[FileLock]:
    properties = torch.cuda.get_device_properties(gpu)
    count = jobs_per_card or max(1, int(properties.total_memory / 1e9 / SLOT_GB))
    folder = Path(tempfile.gettempdir(), f"cdplab-{getpass.getuser()}")
    # By the GPU's own id, since CUDA_VISIBLE_DEVICES renumbers GPUs.
    return [FileLock(folder / f"{properties.uuid}.{slot}.lock") for slot in range(count)]


def _first_free(slots: dict[int, list[FileLock]]) -> tuple[int, FileLock]:
    """Every GPU's first slot is tried before any GPU's second."""
    order = sorted((slot, gpu) for gpu, locks in slots.items() for slot in range(len(locks)))
    while True:
        for slot, gpu in order:
            with suppress(Timeout):
                slots[gpu][slot].acquire(blocking=False)
                return gpu, slots[gpu][slot]
        time.sleep(POLL_S)


def _fits(work: Callable[[str], None], gpu: int, share: float) -> bool:
    torch.cuda.set_device(gpu)
    torch.cuda.set_per_process_memory_fraction(USABLE_SHARE * share, gpu)
    with suppress(torch.OutOfMemoryError):
        work(f"cuda:{gpu}")
        return True
    torch.cuda.empty_cache()
    return False
