"""Listing the files of a data set, in the user's own layout or in that of a public set.

Only names are read, so the planner can do it without numpy. But for CSGC at 2400 spi, the public
layouts were read from other people's loaders, not from data.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from cdplab.config.spec import unknown
from cdplab.data.folders import (
    USUAL_SUFFIXES,
    Files,
    find_images,
    folder_tree,
    has_capture_of,
    images_in,
    in_order,
    subfolders,
)
from cdplab.errors import CdplabError

REAL = "real"
"""The name of the user's own printer, and of fakes whose kind has no name."""
ONLY_RUN = "."
"""The run of originals that lie in no subfolder."""
NO_PARTNER = "It has no partner with the same id."

_INDIGO = "(55|76)"
_INDIGO_SCAN = r"_des3_812\.8dpi_{}dpi"

Key = TypeVar("Key")


@dataclass(frozen=True)
class Listing:
    """Files by id, in the order of their ids. Every scan has a template, and no group is empty."""

    layout: str
    templates: Files
    originals: dict[str, Files]
    """By printer, as are `enrolled`, `high_resolution` and `repeats`."""
    fakes: dict[tuple[str, str, str], Files] = field(default_factory=dict)
    """By attack, the printer whose originals were copied, and the printer of the fakes."""
    enrolled: dict[str, Files] = field(default_factory=dict)
    high_resolution: dict[str, Files] = field(default_factory=dict)
    repeats: dict[str, Files] = field(default_factory=dict)
    runs: dict[str, str] = field(default_factory=dict)
    """The print run of each id in `templates`."""
    unpaired: list[Path] = field(default_factory=list)
    """Files that have no partner, and so appear nowhere else."""
    registered: bool = True
    """Whether the scans are aligned with their templates already."""
    unread: dict[Path, str] = field(default_factory=dict)
    """Files and folders that may be captures but aren't read, each with the reason."""
    folder: Path = Path()

    def choose_printer(self, wanted: str | None) -> str:
        """The one that is `wanted`, or else the first."""
        if wanted and wanted not in self.originals:
            raise CdplabError(f"{self.folder}: {unknown('printer', wanted, self.originals)}")
        return wanted or next(iter(self.originals))

    @property
    def left_out(self) -> dict[Path, str]:
        """Every file that isn't used, with the reason. The unread may explain the unpaired."""
        return self.unread | dict.fromkeys(self.unpaired, NO_PARTNER)


def list_dataset(folder: Path, layout: str = "auto", *, density: int = 50) -> Listing:
    """`density` is the percentage of ink, which chooses among the Indigo set's codes."""
    if layout != "auto" and layout not in LAYOUTS:
        raise CdplabError(f"'{layout}' is not a layout. Use auto, {', '.join(LAYOUTS)}.")
    folder = Path(folder)
    present = [f"{path.name}/" for path in subfolders(folder)]
    candidates = list(LAYOUTS) if layout == "auto" else [layout]
    matches = [name for name in candidates if any(folder.glob(LAYOUTS[name].sign))]
    if not matches:
        expected = "".join(f"\n  {name}: {LAYOUTS[name].expected}" for name in candidates)
        raise CdplabError(
            f"{folder} is not laid out as a data set. It has "
            f"{', '.join(present[:8]) or 'no subfolders'}{' and more' * (len(present) > 8)}. "
            f"Expected, by layout:{expected}"
        )
    if len(matches) > 1:
        raise CdplabError(f"{folder} fits the layouts {' and '.join(matches)}. Name one of them.")
    search = _Search(folder, density)
    found = LAYOUTS[matches[0]].find(search)
    search.note_strays(found.templates, LAYOUTS[matches[0]].expected)
    return _paired(replace(found, unread=search.unread, folder=folder))


def _paired(found: Listing) -> Listing:
    """The same set, with each file that lacks its partner moved to `unpaired`."""
    unpaired: list[Path] = []

    def keep(groups: dict[Key, Files], partners: Callable[[Key], Files]) -> dict[Key, Files]:
        kept: dict[Key, Files] = {}
        for key, files in groups.items():
            for code, path in files.items():
                if code in partners(key):
                    kept.setdefault(key, {})[code] = path
                else:
                    unpaired.append(path)
        return kept

    originals = keep(found.originals, lambda _: found.templates)
    if not originals:
        example = f"{unpaired[0]} has none" if unpaired else "there are no originals"
        raise CdplabError(
            f"{found.folder}: no original has a template; {example}. Give each the same name as "
            f"its template, such as {next(iter(found.templates.values())).name}. Cut a scan of a "
            "whole sheet into codes with `cdplab register`."
        )
    fakes = keep(found.fakes, lambda _: found.templates)
    enrolled, high_resolution, repeats = (
        keep(groups, lambda printer: originals.get(printer, {}))
        for groups in (found.enrolled, found.high_resolution, found.repeats)
    )
    scanned = {code for files in (*originals.values(), *fakes.values()) for code in files}
    templates = {code: path for code, path in found.templates.items() if code in scanned}
    unpaired += [path for code, path in found.templates.items() if code not in scanned]
    return replace(
        found,
        templates=templates,
        originals=originals,
        fakes=fakes,
        enrolled=enrolled,
        high_resolution=high_resolution,
        repeats=repeats,
        runs={code: found.runs.get(code, ONLY_RUN) for code in templates},
        unpaired=sorted(unpaired),
    )


@dataclass
class _Search:
    """Lists the groups of one data set, and keeps what it passes over."""

    folder: Path
    density: int
    unread: dict[Path, str] = field(default_factory=dict)
    known: set[Path] = field(default_factory=set)
    """The folders that were listed, or that the layout passes over on purpose."""

    def images(self, folder: Path, nested: bool = False) -> Files:
        self.known.update(folder_tree(folder) if nested else [folder])
        return find_images(folder, nested=nested, unread=self.unread)

    def required(self, folder: Path, nested: bool = False) -> Files:
        if files := self.images(folder, nested):
            return files
        others = (f" {p}: {why}" for p, why in self.unread.items() if p.is_relative_to(folder))
        raise CdplabError(
            f"{folder} has no images ({', '.join(USUAL_SUFFIXES)} and so on).{next(others, '')}"
        )

    def note_strays(self, templates: Files, expected: str) -> None:
        """Other folders with captures of these codes, such as `fake/` where `fakes/` was meant."""
        for folder in folder_tree(self.folder, unread=self.unread):
            if folder not in self.known and has_capture_of(templates, folder):
                self.unread.setdefault(
                    folder, f"It has images of the codes, but the layout is {expected}."
                )


# The layouts


def _own(search: _Search) -> Listing:
    folder = search.folder

    def optional(name: str) -> dict[str, Files]:
        return {REAL: search.images(folder / name, nested=True)} if (folder / name).exists() else {}

    originals = search.required(folder / "originals", nested=True)
    parents = {
        code: path.parent.relative_to(folder / "originals") for code, path in originals.items()
    }
    return Listing(
        "own",
        search.required(folder / "templates", nested=True),
        {REAL: originals},
        _fakes_by_kind(search, folder / "fakes", REAL),
        enrolled=optional("enrolled"),
        high_resolution=optional("high_resolution"),
        repeats=optional("repeats"),
        runs={code: (*parent.parts, ONLY_RUN)[0] for code, parent in parents.items()},
        registered=False,
    )


def _indigo(search: _Search) -> Listing:
    folder, density = search.folder, search.density

    def scans(kind: str, pattern: str, dpi: int) -> dict[tuple[str, ...], Files]:
        return {
            printers: search.images(path / f"dens{density}")
            for printers, path in _by_indigos(folder / kind, pattern + _INDIGO_SCAN.format(dpi))
            if (path / f"dens{density}").is_dir()
        }

    search.known.update(p for p in folder.glob("print_*/*/dens*") if p.name != f"dens{density}")
    originals = scans("print_original", f"HPI{_INDIGO}", 2400)
    if not originals:
        others = sorted({path.name for path in folder.glob("print_original/*/dens*")})
        raise CdplabError(
            f"{folder / 'print_original'} has no HPI55_des3_812.8dpi_2400dpi/dens{density}/, nor "
            f"the same for HPI76. Densities there: {', '.join(others) or 'none'}."
        )
    fakes = scans("print_fake", f"HPI{_INDIGO}_EHPI{_INDIGO}", 2400)
    finer = scans("print_original", f"HPI{_INDIGO}", 6400)
    return Listing(
        "indigo",
        _indigo_templates(search, folder / "template_original"),
        {printer: files for (printer,), files in originals.items()},
        {(REAL, copied, printed): files for (printed, copied), files in fakes.items()},
        high_resolution={printer: files for (printer,), files in finer.items()},
    )


def _indigo_templates(search: _Search, folder: Path) -> Files:
    """From the folders below that name this density or, failing that, name none.

    Several hold the same codes at several resolutions. Each code is taken from the coarsest that
    has it, since a finer one may be enlarged by a fraction.
    """

    def named(path: Path, word: str) -> list[int]:
        return [int(n) for n in re.findall(rf"{word}([0-9]+)", str(path.relative_to(folder)))]

    def file_size(path: Path) -> int:
        return next((file.stat().st_size for file in images_in(path) if file.exists()), 0)

    search.known.update(folder_tree(folder))
    folders = [p for p in folder_tree(folder) if images_in(p) and named(p, "des") in ([], [3])]
    found = [path for path in folders if search.density in named(path, "dens")]
    found = found or [path for path in folders if not named(path, "dens")]
    if not found:
        raise CdplabError(f"{folder} has no folder of templates of density {search.density}.")
    found.sort(key=file_size, reverse=True)
    files = {code: path for each in found for code, path in search.images(each).items()}
    return {code: files[code] for code in in_order(files)}


def _pulfer(search: _Search) -> Listing:
    originals = _by_indigos(search.folder, f"originals_{_INDIGO}")
    fakes = _by_indigos(search.folder, f"fakes_{_INDIGO}_{_INDIGO}")
    return Listing(
        "pulfer",
        search.required(search.folder / "templates"),
        {printer: search.images(path) for (printer,), path in originals},
        {(REAL, copied, printed): search.images(path) for (printed, copied), path in fakes},
    )


def _csgc(search: _Search) -> Listing:
    """The scans at 2400 spi are the verifier's and those at 9600 the attacker's, if both exist."""
    templates: list[Path] = []
    scans: list[Path] = []
    for top in filter(Path.is_dir, (search.folder / f"{spi}dpi_NEW" for spi in (2400, 9600))):
        # Only the names under 2400dpi_NEW are known: bin_exact_crop_4 and resize_exact_crop.
        names = {p: str(p.relative_to(top)).lower() for p in folder_tree(top) if images_in(p)}
        binary = [path for path in names if re.search("bin|templ", names[path])]
        others = [path for path in names if path not in binary]
        others = [p for p in others if p.name == "resize_exact_crop"] or others
        others = [p for p in others if "crop" in names[p]] or others
        templates += sorted(binary, key=lambda path: path.name != "bin_exact_crop_4")
        if len(others) > 1:
            raise CdplabError(
                f"{top} has scans in {' and '.join(names[path] for path in others)}. Name the "
                "folder of those that are cropped to their codes resize_exact_crop."
            )
        if not others:
            search.unread[top] = "It holds no scans that can be read."
        scans += others
    if not templates or not scans:
        raise CdplabError(
            f"{search.folder} has no {'scans' if templates else 'templates'}. Expected "
            f"{LAYOUTS['csgc'].expected}."
        )
    search.known.update(templates)
    originals, *finer = map(search.images, scans)
    return Listing(
        "csgc",
        search.images(templates[0]),
        {"phaser6500": originals},
        high_resolution={"phaser6500": finer[0]} if finer else {},
    )


def _scantrust(search: _Search) -> Listing:
    folder = search.folder / "unique_cdp"
    return Listing(
        "scantrust",
        search.required(folder / "template"),
        {"scantrust": search.required(folder / "original")},
        _fakes_by_kind(search, folder / "copy", "scantrust"),
    )


class Layout(NamedTuple):
    sign: str
    """A glob that only this layout matches."""
    expected: str
    find: Callable[[_Search], Listing]


LAYOUTS = {
    "own": Layout("originals", "templates/ and originals/, and any fakes in fakes/", _own),
    "indigo": Layout(
        "print_original", "template_original/, print_original/ and print_fake/", _indigo
    ),
    "pulfer": Layout(
        "originals_[57][56]", "templates/, originals_55/, fakes_55_76/ and so on", _pulfer
    ),
    "csgc": Layout(
        "[29][46]00dpi_NEW",
        "2400dpi_NEW/{bin_exact_crop_4,resize_exact_crop}/, or the like in 9600dpi_NEW/",
        _csgc,
    ),
    "scantrust": Layout("unique_cdp", "unique_cdp/{template,original,copy}/", _scantrust),
}


def _by_indigos(folder: Path, pattern: str) -> Iterator[tuple[tuple[str, ...], Path]]:
    """The subfolders that match, each with the presses that its name gives."""
    for path in subfolders(folder) if folder.exists() else ():
        if match := re.fullmatch(pattern, path.name):
            yield tuple(f"indigo{model}00" for model in match.groups()), path


def _fakes_by_kind(
    search: _Search, folder: Path, printer: str
) -> dict[tuple[str, str, str], Files]:
    if not folder.exists():
        return {}
    kinds = {REAL: loose} if (loose := search.images(folder)) else {}
    for path in subfolders(folder):
        name = stem = _as_name(path.name)
        number = 1
        while name.lower() in map(str.lower, kinds):  # some file systems ignore case
            number += 1
            name = f"{stem[:36]}-{number}"
        kinds[name] = search.images(path, nested=True)
    return {(name, printer, printer): files for name, files in kinds.items()}


def _as_name(text: str) -> str:
    """The nearest thing to `text` that fits NAME_PATTERN."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(r"[^A-Za-z0-9_-]+", "_", plain).strip("_-")[:40] or "fake"
