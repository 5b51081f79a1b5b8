"""Running the job that a job file describes, on the CPU or in a share of a GPU.

A GPU has a few slots, each a file lock, which the system frees however its holder ends. A job is
held to the memory of its slots, so that none can starve another.
"""

import getpass
import importlib
import json
import logging
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import validate_call

from cdplab.deferred import learning, torch
from cdplab.errors import CdplabError
from cdplab.runtime import log
from cdplab.workflow.code_digest import PACKAGE_FOLDER, digest_files, digest_of_users_file
from cdplab.workflow.folder import working_in
from cdplab.workflow.jobs import module_of
from cdplab.workflow.stages import Context

CHANGED = "has changed since this run was planned. Start it again."

SLOT_GB = 6
# Outside torch's allocator, a process needs memory for its context and kernels.
USABLE_SHARE = 0.85
POLL_S = 0.05


def run_job(job_file: Path) -> None:
    job = json.loads(job_file.read_text())
    output, checkpoint = Path(job["output"]), Path(job["checkpoint"])
    provenance = {key: job[key] for key in ("identity", "code_digest", "arguments")}

    def work(device: str) -> None:
        made_by, check = provenance | {"device": device}, partial(_check_unchanged, job)
        context = Context(output, device, checkpoint, made_by, check)
        run_stage(job["rule"], context, job["arguments"] | job["checks"])

    with working_in(Path(job["results"])):
        if job["device"] == "cpu":
            work("cpu")
        else:
            on_a_gpu(work, job["device"], job["jobs_per_gpu"])


def run_stage(rule: str, context: Context, arguments: dict[str, Any]) -> None:
    """Calls a rule's function. `arguments` are JSON, with a path for each input."""
    stage = validate_call(getattr(importlib.import_module(module_of(rule)), rule))
    context.check_unchanged()
    stage(context, **arguments)
    context.checkpoint.unlink(missing_ok=True)
    try:
        context.check_unchanged()  # again, since a library is imported only as it is used
    except CdplabError:
        context.output.unlink()
        raise


def main(job_file: Path) -> None:
    handler = logging.StreamHandler()
    name = f"{job_file.parent.name} {job_file.stem.rpartition('.')[0]}"
    handler.setFormatter(logging.Formatter(f"[{name}] %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    started = time.monotonic()
    try:
        run_job(job_file)
    except (CdplabError, OSError) as error:
        log.error("%s", error)
        sys.exit(1)
    # Linux counts in kilobytes, and macOS in bytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak / (1e6 if sys.platform == "darwin" else 1e3)
    log.info("done in %.1f s, with %.0f MB", time.monotonic() - started, peak_mb)


def _check_unchanged(job: dict[str, Any]) -> None:
    """An edit made during a run would put new results under the old identity."""
    if digest_files(PACKAGE_FOLDER / file for file in job["sources"]) != job["code_digest"]:
        raise CdplabError(f"cdplab's code {CHANGED}")
    for path, digest in job["external"].items():
        if digest_of_users_file(path, "A file of this run") != digest:
            raise CdplabError(f"{path} {CHANGED}")


# Sharing GPUs


def on_a_gpu(work: Callable[[str], None], device: str, jobs_per_gpu: int | None) -> None:
    """Calls `work` with a device. If a slot proves too small, it tries again with a whole GPU."""
    if not (gpus := learning.gpus_for(device)):
        return work("cpu")
    slots = {gpu: _slots(gpu, jobs_per_gpu) for gpu in gpus}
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


def _slots(gpu: int, jobs_per_gpu: int | None) -> list[FileLock]:
    properties = torch.cuda.get_device_properties(gpu)
    count = jobs_per_gpu or max(1, int(properties.total_memory / 1e9 / SLOT_GB))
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
