"""Codes with their scans, real or simulated, as plain arrays."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cdplab.data.layouts import ONLY_RUN
from cdplab.errors import CdplabError, within
from cdplab.images import Floats, Pairs, Patterns, Pixels, Scans, as_templates, grey, paired

if TYPE_CHECKING:
    import torch

SECOND_SCANS = ("enrolled", "repeats", "high_resolution")

Index = int | slice | Sequence[int] | NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class ScanSet:
    """Scans from one source, such as one kind of fake, each beside its own template."""

    templates: Patterns
    scans: Pixels
    ids: NDArray[np.str_]
    native_px_per_symbol: Floats
    """How finely each file sampled its code, before it was resampled."""
    left_out: dict[Path, str] = field(default_factory=dict)
    """This source's files that aren't among the scans, each with the reason."""

    @property
    def px_per_symbol(self) -> int:
        return self.scans.shape[1] // self.templates.shape[1]

    def pairs(self, dots_per_symbol: int = 1) -> Pairs:
        return Pairs(self.templates, Scans(self.scans, self.px_per_symbol, dots_per_symbol))

    def of(self, ids: Iterable[str]) -> Self:
        """Those of the codes that it has, in their order."""
        places = {code: place for place, code in enumerate(self.ids)}
        wanted = [ids] if isinstance(ids, str) else map(str, ids)
        return self[[places[code] for code in wanted if code in places]]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, codes: Index) -> Self:
        at = _stack_index(codes)
        arrays = {name: each for name, each in vars(self).items() if not isinstance(each, dict)}
        return replace(self, **{name: each[at] for name, each in arrays.items()})

    def __repr__(self) -> str:
        scans = f"{len(self)} {self.scans.dtype} scans at {self.px_per_symbol} px"
        return f"<{type(self).__name__} of {scans}>"


class Dataset:
    """Codes, each with a template and an aligned scan of its original, and any other scans.

    Fakes and second scans may exist for only some codes, so each is a `ScanSet` that brings its
    templates: `detector.score(fakes.templates, fakes.scans)`. Either may be given here as a plain
    array with a scan for every code.

    `data[:100]`, `data[[3, 5]]` and `data[data.runs == "monday"]` are data sets of those codes.
    """

    templates: Patterns
    """(codes, rows, columns), True for ink."""
    originals: Pixels
    """(codes, height, width), of uint8 or uint16, with black at 0."""
    ids: NDArray[np.str_]
    runs: NDArray[np.str_]
    """The print run of each code."""
    px_per_symbol: int
    fakes: dict[str, ScanSet]
    """By kind."""
    enrolled: ScanSet | None
    """The factory's scans of the same prints."""
    repeats: ScanSet | None
    """Second scans of the same prints, on the same scanner."""
    high_resolution: ScanSet | None
    """Finer scans of the same prints, as a forger would make."""
    genuine: ScanSet
    """The originals again, in the form of the other scans."""
    printer: str | None
    printer_dpi: float | None
    dots_per_symbol: int | None
    """None, as for the printer and its dpi, if nothing records it."""
    left_out: dict[Path, str]
    """Every file that isn't used, with the reason."""

    def __init__(
        self,
        templates: ArrayLike,
        originals: Pixels | ScanSet,
        fakes: Mapping[str, Pixels | ScanSet] | None = None,
        *,
        ids: ArrayLike | None = None,
        runs: ArrayLike | None = None,
        enrolled: Pixels | ScanSet | None = None,
        repeats: Pixels | ScanSet | None = None,
        high_resolution: Pixels | ScanSet | None = None,
        printer: str | None = None,
        printer_dpi: float | None = None,
        dots_per_symbol: int | None = None,
        left_out: Mapping[Path, str] | None = None,
    ) -> None:
        self.templates = as_templates(templates)
        fakes, second = {} if fakes is None else fakes, (enrolled, repeats, high_resolution)
        if not isinstance(fakes, Mapping):
            raise CdplabError('Give the fakes by their kind, as in {"lda": fakes}.')
        if ids is None and isinstance(originals, ScanSet):
            ids = originals.ids
        if ids is None and any(isinstance(each, ScanSet) for each in (*fakes.values(), *second)):
            raise CdplabError("The scans of a ScanSet go by their ids, so give the codes' ids too.")
        self.ids = self._labels("ids", np.arange(len(self)) if ids is None else ids)
        if len(set(self.ids)) < len(self):
            raise CdplabError("Each code needs an id of its own, which its other scans go by.")
        self.runs = self._labels("runs", [ONLY_RUN] * len(self) if runs is None else runs)
        self.genuine = replace(self._scan_set("originals", originals), ids=self.ids)
        if not np.array_equal(self.genuine.templates, self.templates):
            raise CdplabError("The originals are scans of other templates, or in another order.")
        self.originals, self.px_per_symbol = self.genuine.scans, self.genuine.px_per_symbol
        self.fakes = {k: self._scan_set(f"{k} fakes", each) for k, each in fakes.items()}
        self.enrolled, self.repeats, self.high_resolution = (
            None if each is None else self._scan_set(f"{name} scans", each)
            for name, each in zip(SECOND_SCANS, second, strict=True)
        )
        self.printer, self.printer_dpi, self.dots_per_symbol = printer, printer_dpi, dots_per_symbol
        self.left_out = dict(left_out or {})

    def __len__(self) -> int:
        return len(self.templates)

    def __getitem__(self, codes: Index) -> "Dataset":
        part, genuine = copy.copy(self), self.genuine[codes]
        part.genuine, part.templates, part.originals = genuine, genuine.templates, genuine.scans
        part.ids, part.runs = genuine.ids, self.runs[_stack_index(codes)]
        part.fakes = {kind: each.of(part.ids) for kind, each in self.fakes.items()}
        vars(part).update((name, each.of(part.ids)) for name, each in self._second_scans())
        return part

    def __repr__(self) -> str:
        _, rows, columns = self.templates.shape
        facts = [
            f"{len(self)} code{'s' * (len(self) != 1)} of {columns} by {rows} symbols",
            f"{self.originals.dtype} at {self.px_per_symbol} px per symbol",
        ]
        if self.printer:
            facts.append(f"printer: {self.printer}")
        if (runs := len(set(self.runs))) > 1:
            facts.append(f"{runs} runs")
        if self.fakes:
            facts.append("fakes: " + ", ".join(f"{k} ({len(f)})" for k, f in self.fakes.items()))
        facts += [f"{name}: {len(each)}" for name, each in self._second_scans()]
        if self.left_out:
            facts.append(f"left_out: {len(self.left_out)}")
        return f"<Dataset: {'; '.join(facts)}>"

    def to_torch(
        self, fakes: str | Sequence[str] | None = None
    ) -> "torch.utils.data.Dataset[dict[str, Any]]":
        """For a DataLoader: the codes that have a fake of each of these kinds, by default all.

        An item has "id", "template", "original" and, by kind, any "fakes". Images are float32 of
        shape (1, height, width): a template is 1 for ink, and a scan 0 for black to 1 for white.
        """
        from torch.utils.data import StackDataset

        kinds = [fakes] if isinstance(fakes, str) else list(self.fakes if fakes is None else fakes)
        shared = np.ones(len(self), bool)
        for kind in kinds:
            if kind not in self.fakes:
                known = ", ".join(self.fakes) or "none"
                raise CdplabError(f"There are no '{kind}' fakes. Kinds in this set: {known}.")
            shared &= np.isin(self.ids, self.fakes[kind].ids)
        if kinds and not shared.any():
            raise CdplabError(f"No code has fakes of {' and '.join(kinds)}. Name fewer kinds.")
        ids = self.ids[shared].tolist()

        def tensors(source: ScanSet, images: NDArray[Any]) -> Any:
            places = {code: place for place, code in enumerate(source.ids)}
            return _Tensors([images[places[code]] for code in ids])

        columns = {
            "id": ids,
            "template": tensors(self.genuine, self.templates),
            "original": tensors(self.genuine, self.originals),
        }
        if forged := {kind: tensors(self.fakes[kind], self.fakes[kind].scans) for kind in kinds}:
            columns["fakes"] = StackDataset(**forged)
        return StackDataset(**columns)

    def _second_scans(self) -> list[tuple[str, ScanSet]]:
        return [(name, each) for name in SECOND_SCANS if (each := getattr(self, name)) is not None]

    def _labels(self, name: str, values: ArrayLike) -> NDArray[np.str_]:
        labels = np.asarray(values, str)
        if labels.shape != (len(self),):
            raise CdplabError(f"There are {len(self)} templates, and {labels.size} {name}.")
        return labels

    def _scan_set(self, name: str, given: Pixels | ScanSet) -> ScanSet:
        if isinstance(given, ScanSet):
            return given
        with within(f"The {name}"):
            scans = paired(self.templates, given).scans
        native = np.full(len(self), float(scans.px_per_symbol))
        return ScanSet(self.templates, scans.pixels, self.ids, native)


@dataclass(frozen=True)
class _Tensors:
    """Converts each image when it is asked for, since floats take up to four times the memory."""

    images: list[NDArray[Any]]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, place: int) -> "torch.Tensor":
        import torch

        image = self.images[place][None]
        return torch.from_numpy(image.astype(np.float32) if image.dtype == bool else grey(image))


def _stack_index(codes: Index) -> slice | NDArray[Any]:
    """An index that keeps the axis of the codes, even for one code."""
    if isinstance(codes, slice):
        return codes
    places = np.atleast_1d(codes)
    if places.ndim > 1 or (places.size and places.dtype.kind not in "biu"):
        raise CdplabError(
            "Choose codes by a slice, by their places or by a mask, such as "
            "`data[np.isin(data.ids, wanted)]`."
        )
    return places if places.size else places.astype(np.intp)
