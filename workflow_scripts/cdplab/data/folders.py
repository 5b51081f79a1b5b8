"""Finding the images in a folder by their ids, and the files that may be captures but aren't read.

This goes by names and first bytes alone, since the planner has no numpy.
"""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from cdplab.errors import CdplabError

Files = dict[str, Path]
"""Image files by the id of the code that each shows."""

MANIFEST_PATTERN = "sheet-*.json"
RAW = "it is a camera's raw file. Develop it, and save it as TIFF or PNG"

# Only a number that ends a word is padded. In a hexadecimal id, 01a2 and 1a02 are different.
_PADDING = re.compile(r"(?<![0-9])0+(?=[0-9]+(?![^\W_]))")


def _suffixes(names: str) -> tuple[str, ...]:
    return tuple(f".{name}" for name in names.split())


USUAL_SUFFIXES = _suffixes("png tif tiff jpg jpeg bmp")
"""What other images are exported to."""
IMAGE_SUFFIXES = USUAL_SUFFIXES + _suffixes(
    "webp heic heif hif avif pdf jpe jfif jp2 gif pbm pgm ppm pnm"
)
RAW_SUFFIXES = _suffixes("dng cr2 cr3 crw nef nrw arw sr2 raf orf rw2 pef srw x3f 3fr iiq raw")
# These count whatever they hold, since some are text and any may have been cut short.
_UNREAD_SUFFIXES = RAW_SUFFIXES + _suffixes("svg eps ps psd xcf jxl exr tga djvu mov mp4 zip eml")
# Notes and tables, sidecars, what systems leave, and cdplab's own models.
_NO_CAPTURE_SUFFIXES = _suffixes(
    "txt csv tsv log json xml ini doc docx odt rtf pages xls xlsx ods numbers "
    "xmp aae thm icc icm db lnk webloc pyc safetensors"
)
# Hidden files, Office's lock files, and what systems leave in archives, shares and drives.
_CLUTTER = (
    *(".", "~$", "__MACOSX", "@eaDir", "#recycle"),
    *("$RECYCLE.BIN", "System Volume Information", "lost+found"),
)
_CONTROL_BYTES = frozenset(range(32)) - frozenset(b"\t\n\f\r\x1b")
_CAPTURES_IN_TEXT = (b"%PDF", b"%!PS", b"P1\n", b"P2\n", b"P3\n", b"P4\n", b"P5\n", b"P6\n")


def find_images(
    folder: Path, *, nested: bool = False, unread: dict[Path, str] | None = None
) -> Files:
    """The images in `folder`, and with `nested` those below it, in the order of their ids.

    `unread` receives every other file that may be a capture, with the reason.
    """
    found: Files = {}
    unread = {} if unread is None else unread
    for path in sorted(captures_in(folder, nested=nested), key=lambda path: not _is_usual(path)):
        if not _is_image(path):
            unread[path] = _why_unread(path)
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


def code_id(path: Path) -> str:
    """A file's name without its extension or zero padding: `Scan00012.TIF` is `Scan12`."""
    # Bytes that aren't UTF-8, as from an old archive, must still make an id that can be stored.
    stem = os.fsencode(path.stem).decode(errors="backslashreplace")
    return _PADDING.sub("", unicodedata.normalize("NFC", stem).strip())


def in_order(ids: Iterable[str]) -> list[str]:
    """Sorted with numbers by their value, so that 9 comes before 10."""
    return sorted(ids, key=lambda code: (re.sub(r"[0-9]+", lambda n: n[0].zfill(30), code), code))


def captures_in(folder: Path, *, nested: bool = False) -> list[Path]:
    """Every file that may be a capture, whether or not it can be read."""
    folders = folder_tree(folder) if nested else [folder]
    return [path for each in folders for path in _entries(each) if _may_be_capture(path)]


def images_in(folder: Path) -> list[Path]:
    return list(filter(_is_image, captures_in(folder)))


def has_capture_of(codes: Files, folder: Path) -> bool:
    return any(code_id(path) in codes and _may_be_capture(path) for path in _entries(folder))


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
        return sorted(path for path in folder.iterdir() if not path.name.startswith(_CLUTTER))
    except OSError as error:
        raise CdplabError(f"{folder} can't be read as a folder: {error.strerror}.") from None


# Kinds of file


def _is_usual(path: Path) -> bool:
    return path.suffix.lower() in USUAL_SUFFIXES


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _may_be_capture(path: Path) -> bool:
    """Any file but those known to be something else. In doubt, it is reported."""
    if path.exists() and not path.is_file():  # a broken link counts
        return False
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES or suffix in _UNREAD_SUFFIXES:
        return True
    return suffix not in _NO_CAPTURE_SUFFIXES and not _is_text(path)


def _why_unread(path: Path) -> str:
    """Why a file that may be a capture is no image, going by its name."""
    if path.suffix.lower() in RAW_SUFFIXES:
        return f"It isn't read, since {RAW}."
    return "It isn't read, since its extension is no image's. Save it as PNG or TIFF."


def _is_text(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError:
        return False
    return _CONTROL_BYTES.isdisjoint(start) and not start.startswith(_CAPTURES_IN_TEXT)
