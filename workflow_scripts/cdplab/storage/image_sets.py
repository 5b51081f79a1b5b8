"""Sets of templates, estimates or scans: one file for each set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdplab.images import Patterns, Pixels, Scans
from cdplab.storage.formats import write_header
from cdplab.storage.hdf5 import read_arrays, write_arrays


@dataclass(frozen=True)
class ImageSet:
    """Images (codes, rows, columns), black at 0, with the id and print run of each code."""

    images: Pixels
    codes: NDArray[np.str_]
    runs: NDArray[np.str_]
    px_per_symbol: int
    dots_per_symbol: int

    @property
    def patterns(self) -> Patterns:
        """Templates or estimates, True for ink."""
        return self.images == 0

    @property
    def scans(self) -> Scans:
        return Scans(self.images, self.px_per_symbol, self.dots_per_symbol)


def pattern_pixels(patterns: Patterns) -> Pixels:
    """Patterns as files hold them: ink 0, white 255."""
    return np.where(patterns, np.uint8(0), np.uint8(255))


def write_image_set(path: Path, image_set: ImageSet, provenance: Mapping[str, Any]) -> None:
    header = write_header(
        "image set",
        provenance,
        px_per_symbol=image_set.px_per_symbol,
        dots_per_symbol=image_set.dots_per_symbol,
    )
    arrays = {name: getattr(image_set, name) for name in ("images", "codes", "runs")}
    write_arrays(path, header, arrays)


def read_image_set(path: Path | str, rows: slice = slice(None)) -> ImageSet:
    header, arrays = read_arrays(Path(path), "image set", rows)
    return ImageSet(
        px_per_symbol=header["px_per_symbol"], dots_per_symbol=header["dots_per_symbol"], **arrays
    )


def read_shards(paths: Sequence[Path]) -> ImageSet:
    """The shards of one set, joined in order."""
    shards = [read_image_set(path) for path in paths]
    if len(shards) == 1:
        return shards[0]
    return ImageSet(
        np.concatenate([shard.images for shard in shards]),
        np.concatenate([shard.codes for shard in shards]),
        np.concatenate([shard.runs for shard in shards]),
        shards[0].px_per_symbol,
        shards[0].dots_per_symbol,
    )
