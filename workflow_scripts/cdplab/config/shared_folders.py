"""Folders such as figures/, where people keep files of their own beside a run's.

Snakemake deletes a folder that is a job's output. So the output is provenance/figures/, and
figures/ gets copies.
"""

import filecmp
import shutil
from pathlib import Path


def copy_out(originals: Path, replace: bool = True) -> None:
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
