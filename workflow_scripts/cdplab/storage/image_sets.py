"""Sets of templates, estimates or scans: one file for each set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdplab.errors import CdplabError
from cdplab.images import Patterns, Pixels, Scans, averaged
from cdplab.storage.formats import read_arrays, write_arrays, write_header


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

    def of(self, codes: NDArray[np.str_]) -> "ImageSet":
        """The images of these codes, in their order."""
        if np.array_equal(codes, self.codes):
            return self
        if len(missing := np.setdiff1d(codes, self.codes)):
            raise CdplabError(
                f"A set of images lacks {len(missing)} of the codes wanted, such as {missing[0]}."
            )
        order = np.argsort(self.codes)
        rows = order[np.searchsorted(self.codes, codes, sorter=order)]
        return replace(self, images=self.images[rows], codes=codes, runs=self.runs[rows])


def common_codes(sets: Sequence[ImageSet]) -> NDArray[np.str_]:
    return reduce(lambda kept, each: kept[np.isin(kept, each.codes)], sets, sets[0].codes)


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


def read_averaged(copies: Sequence[Path], rows: slice = slice(None)) -> ImageSet:
    """The mean of several scans of the same codes."""
    first = read_image_set(copies[0], rows)
    others = (read_image_set(path, rows).of(first.codes).images for path in copies[1:])
    return replace(first, images=averaged(chain([first.images], others)))


def read_codes(path: Path) -> NDArray[np.str_]:
    return read_arrays(path, "image set", names=["codes"])[1]["codes"]


def read_shards(
    paths: Sequence[Path] | Sequence[Sequence[Path]], rows: slice = slice(None)
) -> ImageSet:
    """The given rows of one set, whose shards are read one by one into their place.

    A shard that is a list of files stands for their mean.
    """
    shards = [[shard] if isinstance(shard, Path) else shard for shard in paths]
    sizes = [len(read_codes(copies[0])) for copies in shards]
    first, stop, _ = rows.indices(sum(sizes))
    whole = read_image_set(shards[0][0], slice(0))
    images = np.empty((max(stop - first, 0), *whole.images.shape[1:]), whole.images.dtype)
    codes: list[str] = []
    runs: list[str] = []
    for copies, start in zip(shards, accumulate(sizes, initial=0), strict=False):
        shard = read_averaged(copies, slice(max(first - start, 0), max(stop - start, 0)))
        images[len(codes) : len(codes) + len(shard.codes)] = shard.images
        codes += shard.codes.tolist()
        runs += shard.runs.tolist()
    return replace(whole, images=images, codes=np.array(codes, str), runs=np.array(runs, str))
