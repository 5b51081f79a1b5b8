"""HEIC, in which phones save photos. libheif turns the image as it decodes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from pillow_heif import open_heif

from cdplab.data.readers.picture import Picture, grey_of, in_bands
from cdplab.images import Pixels


@contextmanager
def opened(path: Path) -> Iterator[Picture]:
    """The file's primary image, without its thumbnails and its depth and gain maps."""
    file = open_heif(path, convert_hdr_to_8bit=False)
    width, height = file.size

    def levels() -> Pixels:
        samples = np.atleast_3d(np.asarray(file))
        premultiplied = file.premultiplied_alpha
        return in_bands(
            samples.shape, lambda rows: grey_of(samples[rows], premultiplied=premultiplied)
        )

    yield Picture(width, height, levels, lossy=True)
