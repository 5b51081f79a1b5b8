"""Reading a template from an image file, and writing a scan to one."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cdplab.errors import CdplabError
from cdplab.images import Patterns, Pixels
from cdplab.storage.atomic import atomic_path

LOSSLESS_SUFFIXES = (".png", ".tif", ".tiff")


def read_template(path: Path, longest_side: int) -> Patterns:
    """A two-level image with one pixel per symbol, as True for ink: the darker level."""
    try:
        with Image.open(path) as image:
            if max(image.size) > longest_side:
                raise CdplabError(
                    f"{path} is {image.width} by {image.height} pixels. A template has one pixel "
                    f"per symbol, and here at most {longest_side} a side."
                )
            upright = ImageOps.exif_transpose(image)
    except (OSError, Image.DecompressionBombError) as error:
        raise CdplabError(f"{path} can't be read as an image: {error}") from None
    if upright.has_transparency_data:  # what is transparent shows the paper
        upright = Image.alpha_composite(
            Image.new("RGBA", upright.size, "white"), upright.convert("RGBA")
        )
    # Not "L", which would clip 16-bit grey.
    levels = np.asarray(upright.convert("F"))
    distinct = np.unique(levels)
    if len(distinct) > 2:
        raise CdplabError(
            f"{path} has {len(distinct)} grey levels, and a template has only black and white. "
            "Save it without smoothing, as PNG rather than JPEG."
        )
    return levels < (distinct[-1] if len(distinct) == 2 else 0.5)


def check_scan_path(path: Path) -> None:
    if path.suffix.lower() not in LOSSLESS_SUFFIXES:
        raise CdplabError(f"{path}: a scan is saved losslessly, as {', '.join(LOSSLESS_SUFFIXES)}.")


def write_scan(path: Path, pixels: Pixels) -> None:
    check_scan_path(path)
    with atomic_path(path) as partial:
        Image.fromarray(pixels).save(partial)
