"""Writing a file or a folder so that it is either whole or absent."""

import errno
import filecmp
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cdplab.errors import CdplabError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path with the same suffix, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Process ids would repeat among the nodes of a cluster.
    partial = path.with_name(f".{path.stem}.{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        yield partial
        # Or a power cut could leave the name without the contents.
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # which name no file
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def copy_out(originals: Path, replace: bool = True) -> None:
    """To a folder such as figures/, where people keep files of their own beside a run's.

    Snakemake deletes a folder that is a job's output. So the output is provenance/figures/, and
    figures/ gets copies.
    """
    (shared := _shared(originals)).mkdir(exist_ok=True)
    for file in _files(originals):
        if replace or not (shared / file.name).exists():
            partial = shared / f".{file.stem}.partial{file.suffix}"
            shutil.copyfile(file, partial).replace(shared / file.name)


def withdraw(originals: Path) -> None:
    """Deletes them and their copies, but not a copy that has been edited."""
    shared = _shared(originals)
    for file in _files(originals):
        if (copy := shared / file.name).is_file() and filecmp.cmp(file, copy, shallow=False):
            copy.unlink()
    if shared.is_dir() and not shared.is_symlink() and not any(shared.iterdir()):
        shared.rmdir()
    shutil.rmtree(originals)


def _shared(originals: Path) -> Path:
    return originals.parents[1] / originals.name


def _files(folder: Path) -> list[Path]:
    """Without Snakemake's hidden stamp."""
    return sorted(folder.glob("[!.]*"))


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """An empty folder, which replaces `path` and all that is in it if the block succeeds."""
    # Fixed names, so that the next run clears what a killed one left.
    partial, outdated = (path.with_name(f".{path.name}.{end}") for end in ("partial", "outdated"))

    def clear() -> None:
        for folder in filter(Path.exists, (partial, outdated)):
            shutil.rmtree(folder)

    clear()
    partial.mkdir(parents=True)
    try:
        yield partial
        if path.exists():
            path.rename(outdated)
        partial.rename(path)
    finally:
        clear()


@contextmanager
def shared_folder(originals: Path) -> Iterator[Path]:
    """An `atomic_folder`, whose files are then copied to where people look for them."""
    with atomic_folder(originals) as folder:
        yield folder
    copy_out(originals)


def check_writable(folder: Path) -> None:
    """Makes the folder, if there is none."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise CdplabError(f"{folder} can't be written to: {error.strerror}.") from None
