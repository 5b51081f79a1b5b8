"""Finding the images in a folder, and pairing them by id."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from cdplab.errors import CdplabError

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp")

Files = dict[str, Path]
"""Image files by the id of the code that each shows."""

# Hidden files, Office's lock files, and what macOS and Synology leave in archives and shares.
_CLUTTER = (".", "~$", "__MACOSX", "@eaDir")
# Only a number that ends a word is padded. In a hexadecimal id, 01a2 and 1a02 are different.
_PADDING = re.compile(r"(?<![0-9])0+(?=[0-9]+(?![^\W_]))")


def code_id(path: Path) -> str:
    """A file's name without its extension or zero padding: `Scan00012.TIF` is `Scan12`."""
    # Bytes that aren't UTF-8, as from an old archive, must still make an id that can be stored.
    stem = os.fsencode(path.stem).decode(errors="backslashreplace")
    return _PADDING.sub("", unicodedata.normalize("NFC", stem).strip())


def find_images(folder: Path, *, nested: bool = False) -> Files:
    """The images in `folder`, and with `nested` those below it, in the order of their ids."""
    found: Files = {}
    for parent in folder_tree(folder) if nested else [folder]:
        for path in images_in(parent):
            if (first := found.setdefault(code_id(path), path)) != path:
                raise CdplabError(
                    f"{first} and {path} both have the id '{code_id(path)}', so it is unclear "
                    "which to use. Rename or move one."
                )
    return {code: found[code] for code in in_order(found)}


def in_order(ids: Iterable[str]) -> list[str]:
    """Sorted with numbers by their value, so that 9 comes before 10."""
    return sorted(ids, key=lambda code: (re.sub(r"[0-9]+", lambda n: n[0].zfill(30), code), code))


def _is_image(path: Path) -> bool:
    # A broken link counts, so that it is reported rather than passed over.
    return path.suffix.lower() in IMAGE_SUFFIXES and (path.is_file() or not path.exists())


def images_in(folder: Path) -> list[Path]:
    return list(filter(_is_image, _entries(folder)))


def subfolders(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.is_dir()]


def folder_tree(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """`folder` and all below it. Links are followed, unless they lead back up."""
    if (real := folder.resolve()) not in above:
        yield folder
        for child in subfolders(folder):
            yield from folder_tree(child, (*above, real))


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith(_CLUTTER))
    except OSError as error:
        raise CdplabError(f"{folder} can't be read as a folder: {error.strerror}.") from None
