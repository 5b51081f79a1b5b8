"""Verdicts on files: one image, or each of a folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cdplab.data.folders import Files, captures_in, code_id, find_images, in_order
from cdplab.data.image_files import read_scan, write_scan
from cdplab.errors import CdplabError
from cdplab.images import enlarge
from cdplab.scans.loading import in_threads, threads_for
from cdplab.verification.verdicts import Decision, Verdict
from cdplab.verification.verifier import Examined, Verifier


@dataclass(frozen=True)
class Item:
    """One image, and the files that go with it."""

    image: Path
    template: Path | None
    enrolled: Path | None = None
    map: Path | None = None
    """Where to write the map of suspect symbols, if anywhere."""


def find_items(
    templates: Path, images: Path, enrolled: Path | None = None, maps: Path | None = None
) -> list[Item]:
    """Each of the first three is a file or a folder. In a folder, an image's partner has its id."""
    paths = [images] if not images.is_dir() else _images_below(images)
    if images.is_dir() and enrolled and not enrolled.is_dir():
        raise CdplabError(f"{images} is a folder, so {enrolled} must be one too.")
    partners = {each: _partners(each) for each in (templates, enrolled) if each and each.is_dir()}

    def partner(source: Path | None, image: Path) -> Path | None:
        return partners[source].get(code_id(image)) if source in partners else source

    def map_of(image: Path) -> Path | None:
        return maps / f"{image.relative_to(images)}.png" if maps and images.is_dir() else maps

    items = [Item(p, partner(templates, p), partner(enrolled, p), map_of(p)) for p in paths]
    if enrolled and not any(item.enrolled for item in items):
        raise CdplabError(f"{enrolled} has no scan with the id of an image in {images}.")
    return items


def verify_item(verifier: Verifier, item: Item) -> Decision:
    return _conclude(verifier, item, _examine(verifier, item))


def verify_items(verifier: Verifier, items: Sequence[Item]) -> Iterator[tuple[Item, Decision]]:
    """In order. A file that can't be judged has the verdict `error`, and stops nothing."""
    with_enrolled = any(item.enrolled for item in items)
    threads = threads_for(path for item in items for path in (item.image, item.enrolled) if path)
    examinations = in_threads(partial(_examine, verifier), items, threads)
    for item, examination in zip(items, examinations, strict=True):
        try:
            result = _conclude(verifier, item, examination.result())
        except (CdplabError, OSError) as error:
            result = verifier.result(Verdict.ERROR, str(error))
        if with_enrolled and not item.enrolled:
            result = replace(result, reason=f"{result.reason} It has no enrolled scan.")
        yield item, result


def overall(verdicts: Sequence[Verdict]) -> Verdict:
    """Genuine only if all are. An error comes first, since the answer is then incomplete."""
    gravest_first = (Verdict.ERROR, Verdict.FAKE, Verdict.TOO_POOR, Verdict.GENUINE)
    return next((verdict for verdict in gravest_first if verdict in verdicts), Verdict.ERROR)


def _images_below(folder: Path) -> list[Path]:
    """All that may be captures. Several may have one id, as an original and its copies do."""
    found = {str(path): path for path in captures_in(folder, nested=True)}
    if not found:
        raise CdplabError(f"{folder} has no images.")
    return [found[name] for name in in_order(found)]


def _partners(folder: Path) -> Files:
    """A partner that can't be read is still one, so that its image is not judged without it."""
    unread: dict[Path, str] = {}
    images = find_images(folder, nested=True, unread=unread)
    return {code_id(path): path for path in unread} | images


def _examine(verifier: Verifier, item: Item) -> Examined:
    if item.template is None:
        raise CdplabError(f"{item.image} has no template with its id, '{code_id(item.image)}'.")
    return verifier.examine(item.template, item.image, item.enrolled)


def _conclude(verifier: Verifier, item: Item, examined: Examined) -> Decision:
    if item.map:
        _write_map(verifier, examined, item.map)
    return examined.result


def _write_map(verifier: Verifier, examined: Examined, path: Path) -> None:
    """Replaces nothing. The same map may be there already, from a run that was interrupted."""
    pixels = None
    if examined.capture:
        lightness = np.rint(255 * (1 - verifier.suspect_map(examined.capture))).astype(np.uint8)
        pixels = enlarge(lightness, verifier.record.px_per_symbol)
    if path.exists():
        if pixels is None or not np.array_equal(read_scan(path), pixels):
            raise CdplabError(f"{path} exists already. Give the map another name.")
    elif pixels is not None:
        write_scan(path, pixels, secret=True)
