"""Setting up a process that computes. Call these before the numerical imports."""

import atexit
import ctypes
import gc
import os
import platform
import sys

# glibc's M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX. An older one refuses the larger
# value of the second, and keeps the smaller.
MALLOC_OPTIONS = [(-1, 2**28), (-3, 2**25), (-3, 2**27), (-8, 1)]


def prepare(*, own_threads: bool = False) -> None:
    """For a command. A program that has imported numpy already is left as it is.

    A command with its `own_threads` would only be slowed by those of torch and OpenCV.
    """
    if "numpy" in sys.modules:
        return
    # numpy's matrices are small here, and its idle threads would spin on the other cores.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if own_threads:
        os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    tune_memory()


def tune_memory() -> None:
    # The collector would go through torch's objects many times on the way in, and again at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # Or every image-sized array goes back to the system, and is faulted in afresh.
        for option, value in MALLOC_OPTIONS:
            ctypes.CDLL(None).mallopt(option, value)


def installed_memory_mb() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 10**6
