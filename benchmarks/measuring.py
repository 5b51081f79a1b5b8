"""What work costs: a command as its user sees it, or one way of working beside another."""

import subprocess
import sys
import tempfile
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

CDPLAB = Path(sys.executable).with_name("cdplab")
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024

# Linux counts a parent's memory towards its child's peak, so a small process stands between.
_WAITER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    print(time.perf_counter() - started, usage.ru_maxrss, file=figures)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    wall_s: float
    peak_mb: float
    """Of the largest single process: the command's own, or one that it waited for."""


class Ratio(NamedTuple):
    """A row of `make bench`."""

    work: str
    baseline: str
    ours: str
    times: float
    at_least: bool = False
    """The baseline was stopped short of the goal."""

    def __str__(self) -> str:
        ratio = f"{'Over ' if self.at_least else ''}{self.times:.1f}"
        return f"| {self.work} | {self.baseline} | {self.ours} | {ratio} |"


def measure_command(
    command: Sequence[object], folder: Path | None = None, exit_codes: Container[int] = (0,)
) -> Cost:
    """Runs `command` in `folder`. Its output is shown only if it fails, which ends the program."""
    words = list(map(str, command))
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _WAITER, figures.name, *words],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode not in exit_codes:
            sys.exit(f"{done.stdout}\n`{' '.join(words)}` exited with {done.returncode}.")
        wall_s, maxrss = map(float, figures.read().split())
    return Cost(wall_s, maxrss * MAXRSS_BYTES / 1e6)
