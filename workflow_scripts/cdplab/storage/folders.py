"""Writing a folder so that it holds the files of one run, and all of them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cdplab.config.shared_folders import copy_out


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
