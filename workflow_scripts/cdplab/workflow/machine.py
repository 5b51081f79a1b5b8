"""What this machine has."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from cdplab.errors import CdplabError


def memory_mb() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 10**6


@cache
def has_usable_gpu() -> bool:
    """Asking torch takes seconds and much memory, so another process does, if there is a driver."""
    if not shutil.which("nvidia-smi"):
        return False
    question = "from cdplab.learning.devices import gpus_for; exit(not gpus_for('auto'))"
    command = [sys.executable, "-c", question]
    return not subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True
    ).returncode


def check_fit_in_memory(image_sets: Iterable[Path], advice: str, share: float = 1) -> None:
    """For real scans, whose size the plan couldn't know. `share` of them is to be read."""
    mb = share * sum(path.stat().st_size for path in image_sets) / 1e6
    if mb > memory_mb():
        raise CdplabError(
            f"Training would hold {mb / 1e3:.1f} GB of scans, and this machine has "
            f"{memory_mb() / 1e3:.1f} GB of memory. {advice}"
        )
