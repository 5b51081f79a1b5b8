"""What this machine can hold."""

import os
from collections.abc import Iterable
from pathlib import Path

from cdplab.errors import CdplabError


def memory_mb() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 10**6


def check_fit_in_memory(image_sets: Iterable[Path], advice: str, share: float = 1) -> None:
    """For real scans, whose size the plan couldn't know. `share` of them is to be read."""
    mb = share * sum(path.stat().st_size for path in image_sets) / 1e6
    if mb > memory_mb():
        raise CdplabError(
            f"Training would hold {mb / 1e3:.1f} GB of scans, and this machine has "
            f"{memory_mb() / 1e3:.1f} GB of memory. {advice}"
        )
