"""TIFF. tifffile gives the samples as they are stored, and the tags say what they mean."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TIFF, TiffFile, TiffPage

from cdplab.data.folders import RAW
from cdplab.data.pictures import (
    SEVERAL_PAGES,
    Picture,
    UnreadableError,
    from_numbers,
    grey_of,
    in_bands,
    upright,
)
from cdplab.images import Pixels

READ_BYTES = 2**24

# How many samples of a pixel give its colour.
_COLOURS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.ICCLAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


@contextmanager
def open_tiff(path: Path) -> Iterator[Picture]:
    with _without_logging(), TiffFile(path) as file:
        page = _main_page(file)
        if file.is_dng or page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
            raise UnreadableError(RAW)
        if page.photometric not in _COLOURS or page.compression not in TIFF.DECOMPRESSORS:
            raise UnreadableError("it is a rare kind of TIFF. Save it as PNG, or as plain TIFF")
        yield Picture(
            page.imagewidth,
            page.imagelength,
            partial(_levels, page),
            lossy=page.compression in _JPEGS,
            min_is_white=page.photometric == PHOTOMETRIC.MINISWHITE,
        )


@contextmanager
def _without_logging() -> Iterator[None]:
    """tifffile remarks on each odd tag that a scanner wrote."""
    logger, nothing = logging.getLogger("tifffile"), lambda _: False
    logger.addFilter(nothing)
    try:
        yield
    finally:
        logger.removeFilter(nothing)


def _main_page(file: TiffFile) -> TiffPage:
    """Previews and masks don't count, whether they come before the image or after it."""
    full: list[TiffPage] = []
    for top in file.pages:
        pages = (page.aspage() for page in (top, *(top.pages or ())))
        full += [page for page in pages if not (page.is_reduced or page.is_mask)]
        if sum(page.imagedepth for page in full) > 1:
            raise UnreadableError(SEVERAL_PAGES)
    if not full and file.pages.first.subifds:
        raise EOFError("only its preview is there")
    return full[0] if full else file.pages.first


def _levels(page: TiffPage) -> Pixels:
    # tifffile would fill in what is missing with black.
    ends = [at + n for at, n in zip(page.dataoffsets, page.databytecounts, strict=True) if at * n]
    if len(ends) < math.prod(page.chunked) or max(ends) > page.parent.filehandle.size:
        raise EOFError("some of its pixels are missing")
    stored = page.asarray(squeeze=False, buffersize=READ_BYTES)[:, 0]
    contiguous = page.planarconfig == PLANARCONFIG.CONTIG
    samples = stored[0] if contiguous else np.moveaxis(stored[..., 0], 0, -1)
    if samples.dtype not in (bool, np.uint8, np.uint16):
        samples = from_numbers(samples)
    if samples.shape[-1] > 1:
        levels = in_bands(samples.shape, lambda rows: _grey(page, samples[rows]))
    elif page.photometric == PHOTOMETRIC.PALETTE or _is_packed(page):
        table = _grey(page, np.arange(2**page.bitspersample).astype(samples.dtype)[None, :, None])
        levels = in_bands(samples.shape, lambda rows: table.take(samples[rows, :, 0]))
    else:
        levels = samples[..., 0]
    return upright(levels, page.tags.valueof("Orientation", 1))


def _is_packed(page: TiffPage) -> bool:
    return page.bitspersample in range(1, 16) and page.bitspersample != 8


def _grey(page: TiffPage, samples: NDArray[Any]) -> Pixels:
    """Samples of no stated meaning, such as a film scanner's infrared, are passed over."""
    count = min(_COLOURS[page.photometric], samples.shape[-1] - len(page.extrasamples))
    indices = samples[..., 0]
    if _is_packed(page):
        scale = (256**samples.itemsize - 1) / (2**page.bitspersample - 1)
        samples = np.rint(samples * scale).astype(f"u{samples.itemsize}")
    colours = samples[..., :count]
    alphas = [(n, kind) for n, kind in enumerate(page.extrasamples, count) if kind in _ALPHAS]
    premultiplied = any(kind == EXTRASAMPLE.ASSOCALPHA for _, kind in alphas)

    def on_paper(colours: NDArray[Any]) -> Pixels:
        layers = np.dstack([colours, samples[..., alphas[0][0]]]) if alphas else colours
        return grey_of(layers, premultiplied=premultiplied)

    match page.photometric:
        case PHOTOMETRIC.MINISWHITE:  # its paper is 0, and stays so here
            return ~on_paper(~colours)
        case PHOTOMETRIC.PALETTE:
            palette = np.asarray(page.colormap).T
            palette = palette >> 8 if palette.max() > 255 else palette  # some store 8 bits
            return on_paper(palette.astype(np.uint8).take(indices, axis=0))
        case PHOTOMETRIC.SEPARATED:
            left_by_black = ~colours[..., 3:] / np.iinfo(colours.dtype).max
            return on_paper(np.rint(~colours[..., :3] * left_by_black).astype(colours.dtype))
        case PHOTOMETRIC.RGB:
            return on_paper(colours)
        case PHOTOMETRIC.YCBCR if page.compression in _JPEGS:  # the decoder gives RGB
            return on_paper(colours)
        case _:  # the first sample is the brightness
            return on_paper(colours[..., :1])
