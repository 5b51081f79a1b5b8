"""Decoding an image file to upright grey levels, whatever its format."""

import struct
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import cv2

from cdplab.data.file_kinds import RAW, RAW_SUFFIXES
from cdplab.data.readers.picture import Picture, UnreadableError
from cdplab.errors import CdplabError
from cdplab.images import Pixels

MAX_PIXELS = 700_000_000  # at 2400 ppi, A4 has 557 million and US Legal 685 million

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
# What the libraries raise on a damaged file.
_DAMAGE = (
    *(OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, RuntimeError),
    *(ArithmeticError, struct.error, cv2.error),
)


@dataclass(frozen=True)
class Decoded:
    levels: Pixels
    min_is_white: bool
    """The levels are still to be inverted, which has to wait until their range is known."""
    lossy: bool


def decode(path: Path, longest_side: int | None = None) -> Decoded:
    with _naming_the_file(path), _opened(path) as picture:
        size = f"{path} is {picture.width} by {picture.height} pixels"
        if min(picture.width, picture.height) < 1:
            raise ValueError("it has no pixels")
        if longest_side and max(picture.width, picture.height) > longest_side:
            raise CdplabError(f"{size}, and here at most {longest_side} a side are allowed.")
        if picture.width * picture.height > MAX_PIXELS:
            raise CdplabError(
                f"{size}, and the limit is {MAX_PIXELS // 10**6} million. Scan a smaller area."
            )
        return Decoded(picture.levels(), picture.min_is_white, picture.lossy)


def pixel_count(path: Path) -> int:
    """From the header alone. A file that can't be read has none, and `decode` says why."""
    with suppress(CdplabError), _naming_the_file(path), _opened(path) as picture:
        return picture.width * picture.height
    return 0


def _opened(path: Path) -> AbstractContextManager[Picture]:
    """By the reader that its first bytes call for. Each is slow to import, and few are needed."""
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        raise UnreadableError("the file is empty")
    if path.suffix.lower() in RAW_SUFFIXES:  # many begin as a TIFF or a JPEG of their preview
        raise UnreadableError(RAW)
    if start.startswith(_TIFF_STARTS):
        from cdplab.data.readers.tiff import opened
    elif start.lstrip().startswith(b"%PDF"):
        from cdplab.data.readers.pdf import opened
    elif start[4:8] == b"ftyp" and start[8:12] in _HEIC_BRANDS and b"avif" not in start:
        from cdplab.data.readers.heic import opened
    else:
        from cdplab.data.readers.pillow import opened
    return opened(path)


@contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        cause = str(error)
    except MemoryError:
        cause = "there is not enough memory for it"
    except _DAMAGE as error:
        detail = str(error).strip().rstrip(".")
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({detail})"
    else:
        return
    raise CdplabError(f"{path} can't be read as an image: {cause}.")
