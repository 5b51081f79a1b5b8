"""Keeping a results folder to one run at a time.

Snakemake's own lock is a file that outlives a killed run. These are locks that the system holds,
and frees however their process ends.
"""

import errno
import fcntl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cdplab.errors import CdplabError

RUN_LOCK, JOBS_LOCK = ".run.lock", ".jobs.lock"
NO_LOCKS = errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP


def check_writable(folder: Path) -> None:
    """Makes the folder, if there is none."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise CdplabError(f"{folder} can't be written to: {error.strerror}.") from None


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Waits for any other run, and for jobs that outlived theirs, and keeps later runs waiting."""
    check_writable(folder)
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
