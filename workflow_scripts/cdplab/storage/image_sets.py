"""Sets of templates, estimates or scans: one file for each set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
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


def read_shards(paths: Sequence[Path], rows: slice = slice(None)) -> ImageSet:
    """The given rows of one set, whose shards are read one by one into their place."""
    sizes = [len(read_arrays(path, "image set", names=["codes"])[1]["codes"]) for path in paths]
    first, stop, _ = rows.indices(sum(sizes))
    whole = read_image_set(paths[0], slice(0))
    images = np.empty((max(stop - first, 0), *whole.images.shape[1:]), whole.images.dtype)
    codes: list[str] = []
    runs: list[str] = []
    for path, start in zip(paths, accumulate(sizes, initial=0), strict=False):
        shard = read_image_set(path, slice(max(first - start, 0), max(stop - start, 0)))
        images[len(codes) : len(codes) + len(shard.codes)] = shard.images
        codes += shard.codes.tolist()
        runs += shard.runs.tolist()
    return replace(whole, images=images, codes=np.array(codes, str), runs=np.array(runs, str))
