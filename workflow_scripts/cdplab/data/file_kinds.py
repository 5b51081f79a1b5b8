"""Which files are images, which may be captures all the same, and which are neither."""

from pathlib import Path


def _suffixes(names: str) -> tuple[str, ...]:
    return tuple(f".{name}" for name in names.split())


USUAL_SUFFIXES = _suffixes("png tif tiff jpg jpeg bmp")
"""What other images are exported to."""
IMAGE_SUFFIXES = USUAL_SUFFIXES + _suffixes(
    "webp heic heif hif avif pdf jpe jfif jp2 gif pbm pgm ppm pnm"
)
RAW_SUFFIXES = _suffixes("dng cr2 cr3 crw nef nrw arw sr2 raf orf rw2 pef srw x3f 3fr iiq raw")

RAW = "it is a camera's raw file. Develop it, and save it as TIFF or PNG"
UNKNOWN = "it is not PNG, TIFF, JPEG, BMP, WebP, HEIC, AVIF or PDF. Export it as PNG or TIFF"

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


def is_clutter(path: Path) -> bool:
    return path.name.startswith(_CLUTTER)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def may_be_capture(path: Path) -> bool:
    """Any file but those known to be something else. In doubt, it is reported."""
    if path.exists() and not path.is_file():  # a broken link counts
        return False
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES or suffix in _UNREAD_SUFFIXES:
        return True
    return suffix not in _NO_CAPTURE_SUFFIXES and not _is_text(path)


def why_unread(path: Path) -> str:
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
