"""Keeping a results folder to one run at a time.

Snakemake's own lock is a file that outlives a killed run. These are locks that the system holds,
and frees however their process ends.
"""

import errno
import fcntl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RUN_LOCK, JOBS_LOCK = ".run.lock", ".jobs.lock"
NO_LOCKS = errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Waits for any other run, and for jobs that outlived theirs, and keeps later runs waiting."""
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder / RUN_LOCK, fcntl.LOCK_EX, f"another run in {folder}"):
        with _locked(folder / JOBS_LOCK, fcntl.LOCK_EX, f"the jobs of a killed run in {folder}"):
            pass
        yield


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Marks a job as running."""
    with _locked(folder / JOBS_LOCK, fcntl.LOCK_SH, "a starting run"):
        yield


@contextmanager
def _locked(path: Path, mode: int, holder: str) -> Iterator[None]:
    # NFS wants a file open for reading to share its lock, and for writing to own it.
    with path.open("a+") as file:
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            _say(f"waiting for {holder} to end.")
            fcntl.flock(file, mode)
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            if path.name == RUN_LOCK:
                _say(f"{path.parent} is on a file system with no locks. Start no second run in it.")
        yield


def _say(message: str) -> None:
    print(f"cdplab: {message}", file=sys.stderr, flush=True)
