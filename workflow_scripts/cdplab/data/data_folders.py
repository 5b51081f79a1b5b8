"""Finding the images in a folder, and pairing them by id."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from cdplab.data.file_kinds import (
    USUAL_SUFFIXES,
    is_clutter,
    is_image,
    may_be_capture,
    why_unread,
)
from cdplab.errors import CdplabError

Files = dict[str, Path]
"""Image files by the id of the code that each shows."""

MANIFEST_PATTERN = "sheet-*.json"

# Only a number that ends a word is padded. In a hexadecimal id, 01a2 and 1a02 are different.
_PADDING = re.compile(r"(?<![0-9])0+(?=[0-9]+(?![^\W_]))")


def code_id(path: Path) -> str:
    """A file's name without its extension or zero padding: `Scan00012.TIF` is `Scan12`."""
    # Bytes that aren't UTF-8, as from an old archive, must still make an id that can be stored.
    stem = os.fsencode(path.stem).decode(errors="backslashreplace")
    return _PADDING.sub("", unicodedata.normalize("NFC", stem).strip())


def find_images(
    folder: Path, *, nested: bool = False, unread: dict[Path, str] | None = None
) -> Files:
    """The images in `folder`, and with `nested` those below it, in the order of their ids.

    `unread` receives every other file that may be a capture, with the reason.
    """
    found: Files = {}
    unread = {} if unread is None else unread
    for path in sorted(captures_in(folder, nested=nested), key=lambda path: not _is_usual(path)):
        if not is_image(path):
            unread[path] = why_unread(path)
        elif (first := found.setdefault(code_id(path), path)) == path:
            continue
        elif _is_usual(first) and not _is_usual(path) and first.parent == path.parent:
            unread[path] = f"{first.name} is taken for an export of it, and is used instead."
        else:
            raise CdplabError(
                f"{first} and {path} both have the id '{code_id(path)}', so it is unclear "
                "which to use. Rename or move one."
            )
    return {code: found[code] for code in in_order(found)}


def _is_usual(path: Path) -> bool:
    return path.suffix.lower() in USUAL_SUFFIXES


def in_order(ids: Iterable[str]) -> list[str]:
    """Sorted with numbers by their value, so that 9 comes before 10."""
    return sorted(ids, key=lambda code: (re.sub(r"[0-9]+", lambda n: n[0].zfill(30), code), code))


def captures_in(folder: Path, *, nested: bool = False) -> list[Path]:
    """Every file that may be a capture, whether or not it can be read."""
    folders = folder_tree(folder) if nested else [folder]
    return [path for each in folders for path in _entries(each) if may_be_capture(path)]


def has_capture_of(codes: Files, folder: Path) -> bool:
    return any(code_id(path) in codes and may_be_capture(path) for path in _entries(folder))


def images_in(folder: Path) -> list[Path]:
    return list(filter(is_image, captures_in(folder)))


def subfolders(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.is_dir()]


def folder_tree(
    folder: Path, above: tuple[Path, ...] = (), unread: dict[Path, str] | None = None
) -> Iterator[Path]:
    """`folder` and all below it. Links are followed, unless they lead back up.

    A folder that can't be listed is an error, unless `unread` is there to receive it.
    """
    if unread is not None and not os.access(folder, os.R_OK | os.X_OK):
        unread[folder] = "There is no permission to look into it."
    elif (real := folder.resolve()) not in above:
        yield folder
        for child in subfolders(folder):
            yield from folder_tree(child, (*above, real), unread)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not is_clutter(path))
    except OSError as error:
        raise CdplabError(f"{folder} can't be read as a folder: {error.strerror}.") from None
