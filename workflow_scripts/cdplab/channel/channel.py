"""A printer and a scanner, as one function from codes to scans."""

from __future__ import annotations

import copy
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from cdplab.config.devices import (
    MAX_SCAN_PX,
    UM_PER_INCH,
    MemorylessSpec,
    PrinterSpec,
    ScannerSpec,
    check_print_blurs,
    check_scan_blurs,
)
from cdplab.config.preset_files import (
    PRINTER_FILE,
    SCANNER_FILE,
    Printer,
    is_preset_path,
    load_printer,
    load_scanner,
)
from cdplab.config.spec import validate
from cdplab.config.templates import MAX_DOTS_PER_SIDE, TemplateSpec
from cdplab.data.dataset import Dataset
from cdplab.deferred import memoryless, simulate
from cdplab.errors import CdplabError
from cdplab.images import Pixels, as_templates, averaged, is_one
from cdplab.seeds import Seed, Seeds, for_each, is_one_seed

if TYPE_CHECKING:
    import torch
    from numpy.typing import NDArray
    from torch import Tensor

    from cdplab.attacks.base import Attack


class Channel:
    """Prints codes and scans the prints.

    `printer` and `scanner` are names of presets, YAML files, or what `load_printer` and
    `load_scanner` give. A folder from `cdplab calibrate` stands for both, and a memoryless printer
    needs no scanner. `code_dpi` is the resolution that the codes were made for, if not this
    printer's: a forger's finer printer reprints them at their true size. `device` is torch's.
    """

    printer: Any
    """A `PrinterSpec`, or a `MemorylessSpec`."""
    scanner: Any
    """A `ScannerSpec`, or None with a memoryless printer."""

    def __init__(
        self,
        printer: str | Path | Printer,
        scanner: str | Path | ScannerSpec | None = None,
        *,
        dots_per_symbol: int = 1,
        code_dpi: float | None = None,
        device: str | torch.device = "auto",
    ) -> None:
        if _is_calibration(printer, scanner):
            folder = Path(str(printer)).expanduser()
            printer, scanner = folder / PRINTER_FILE, scanner or folder / SCANNER_FILE
        self.printer = printer if isinstance(printer, Printer) else load_printer(printer)
        self._printer_name, self.scanner, self._scanner_name = _name_of(printer), None, ""
        if isinstance(self.printer, PrinterSpec):
            if scanner is None:
                raise CdplabError(
                    "A Channel needs a scanner too, as in Channel('indigo5500', 'v850-2400')."
                )
            self.scanner = scanner if isinstance(scanner, ScannerSpec) else load_scanner(scanner)
            self._scanner_name = _name_of(scanner)
        settings = {"dots_per_symbol": dots_per_symbol, "symbols": 8}
        self.dots_per_symbol = validate(TemplateSpec, settings, "Channel").dots_per_symbol
        if code_dpi is not None and not code_dpi > 0:
            raise CdplabError(f"Channel: code_dpi has to be above 0, not {code_dpi}.")
        self.code_dpi: float = code_dpi or getattr(self.printer, "resolution_dpi", 0.0)
        self.device = str(device)

    @overload
    def __call__(
        self,
        codes: Tensor,
        seed: Seeds,
        *,
        scan: str | int | None = None,
        runs: Sequence[Any] | None = None,
        symbols: int | None = None,
    ) -> Tensor: ...

    @overload
    def __call__(
        self,
        codes: NDArray[Any] | list[Any],
        seed: Seeds,
        *,
        scan: str | int | None = None,
        runs: Sequence[Any] | None = None,
        symbols: int | None = None,
    ) -> Pixels: ...

    def __call__(
        self,
        codes: Any,
        seed: Seeds,
        *,
        scan: str | int | None = None,
        runs: Sequence[Any] | None = None,
        symbols: int | None = None,
    ) -> Any:
        """A scan of a print of each code: (codes, height, width), uint8 or as the scanner has it.

        A `seed` and a code's place in the stack make one physical print, so give fakes another
        seed than their originals. Another `scan`, or another scanner, scans the same prints
        afresh. `runs` names the print run of each code; without it, each is a run of its own. With
        a seed for each code, and a `Seed` as the name of each run, a print is the same in any
        stack. `symbols` is the codes' width, if they have several cells for each symbol. A torch
        tensor of ink from 0 to 1 gives a tensor of the same grey levels, not rounded, with
        gradients.
        """
        is_tensor = "torch" in sys.modules and isinstance(codes, sys.modules["torch"].Tensor)
        patterns: Any = simulate.as_ink(codes) if is_tensor else as_templates(codes)
        prints = for_each(seed, len(patterns))
        run_seeds = prints if runs is None else _run_seeds(runs, seed, prints)
        cells = self._cells_per_symbol(patterns.shape[1:], symbols)
        if isinstance(self.printer, MemorylessSpec):
            if is_tensor:
                raise CdplabError("A memoryless channel has no gradients. Give it a numpy array.")
            scans: Any = memoryless.transmit(np.asarray(patterns), self.printer, prints).pixels
        else:
            self._check_size(math.sqrt(math.prod(patterns.shape[1:])) / cells)
            name = self._scanner_name if scan is None else str(scan)
            seeds = prints, run_seeds, [each.child("scan", name) for each in prints]
            through = simulate.levels if is_tensor else simulate.pixels
            scans = through(patterns, self, cells, *seeds)
        return scans[0] if is_one(codes) else scans

    def collect(self, codes: Any, seed: Seeds, prints: int = 1) -> Pixels:
        """A forger's own scans of the originals, averaged over that many prints of each."""
        first = for_each(seed, len(as_templates(codes)))
        copies = [first, *([each.child("copy", n) for each in first] for n in range(1, prints))]
        return averaged(self(codes, seeds, scan="forger") for seeds in copies)

    def dataset(
        self, codes: Any, seed: Seeds, attacks: Mapping[str, Attack] | None = None
    ) -> Dataset:
        """The codes with scans of their originals, and of fakes from each of the fitted `attacks`.

        Here the forger has this printer and scanner too. `to_torch()` makes a torch data set of it.
        """
        codes, k, dots = as_templates(codes), self.px_per_symbol, self.dots_per_symbol
        prints, fakes = for_each(seed, len(codes)), {}
        for name, attack in (attacks or {}).items():
            stolen = self.collect(codes, prints, attack.prints)
            estimates = attack.using(px_per_symbol=k, dots_per_symbol=dots).estimate(stolen)
            reprints = [each.child("fake", name) for each in prints]
            fakes[name] = self(estimates, reprints, symbols=codes.shape[-1])
        return Dataset(
            codes,
            self(codes, prints),
            fakes,
            printer_dpi=self.code_dpi or None,
            dots_per_symbol=dots,
        )

    @property
    def px_per_symbol(self) -> int:
        """Along a symbol's side in its scans."""
        if self.scanner is None:
            return 1
        return self.scanner.px_per_symbol(UM_PER_INCH / self.code_dpi, self.dots_per_symbol)

    @property
    def finer(self) -> float:
        """How many of its printer's dots span one of those that the codes were made for."""
        return self.printer.resolution_dpi / self.code_dpi

    def with_printer(self, **settings: Any) -> Self:
        """A channel whose printer has these settings changed. A tensor collects their gradient."""
        changed = copy.copy(self)
        changed.printer = _changed(self.printer, settings, "printer")
        return changed

    def with_scanner(
        self, scanner: str | Path | ScannerSpec | None = None, **settings: Any
    ) -> Self:
        """A channel with another scanner for the same prints, or with these settings changed."""
        changed = copy.copy(self)
        if self.scanner is not None:
            if scanner is not None:
                is_loaded = isinstance(scanner, ScannerSpec)
                changed.scanner = scanner if is_loaded else load_scanner(str(scanner))
                changed._scanner_name = _name_of(scanner)
            changed.scanner = _changed(changed.scanner, settings, "scanner")
        return changed

    def __repr__(self) -> str:
        names = [self._printer_name or "a printer"]
        names += [self._scanner_name or "a scanner"] * (self.scanner is not None)
        return f"<Channel of {' and '.join(names)}, at {self.px_per_symbol} px per symbol>"

    def _cells_per_symbol(self, shape: tuple[int, ...], symbols: int | None) -> int:
        cells = shape[1] // symbols if symbols else 1
        if symbols is not None and (cells < 1 or shape[1] != cells * symbols or shape[0] % cells):
            raise CdplabError(f"Patterns of {shape[1]} by {shape[0]} cells aren't {symbols} wide.")
        return cells

    def _check_size(self, symbols: float) -> None:
        """`symbols` is the side of a square of the code's area."""
        dots = symbols * self.dots_per_symbol
        sides = {
            "dots": (round(dots * max(self.finer, 1)), MAX_DOTS_PER_SIDE),
            "px": (round(symbols * self.px_per_symbol), MAX_SCAN_PX),
        }
        for unit, (side, most) in sides.items():
            if side > most:
                raise CdplabError(
                    f"These codes would have {side} {unit} a side, and at most {most} are allowed."
                )
        pitch_um = UM_PER_INCH / self.code_dpi
        check_print_blurs(self._printer_name or "The printer", self.printer, dots * pitch_um)
        check_scan_blurs(
            self._scanner_name or "The scanner", self.scanner, dots * pitch_um, pitch_um
        )


def _is_calibration(printer: Any, scanner: Any) -> bool:
    """A preset's name wins over a folder of that name that holds no calibration."""
    if not isinstance(printer, str | Path) or is_preset_path(str(printer)):
        return False
    folder = Path(printer).expanduser()
    return (folder / PRINTER_FILE).exists() or (scanner is None and len(folder.parts) > 1)


def _run_seeds(runs: Sequence[Any], seed: Seeds, prints: list[Seed]) -> list[Seed]:
    if is_one_seed(runs) or len(runs) != len(prints):
        raise CdplabError(f"runs names the run of each of {len(prints)} codes, not {runs!r:.60}.")
    if not is_one_seed(seed) and not all(isinstance(run, Seed) for run in runs):
        # Whichever code's seed a name were drawn from, a slice of the stack might lack that code.
        raise CdplabError("With a seed for each code, runs holds a cdplab.seeds.Seed for each too.")
    return [run if isinstance(run, Seed) else prints[0].child("run", str(run)) for run in runs]


def _name_of(device: Any) -> str:
    return Path(device).stem if isinstance(device, str | Path) else ""


def _changed(device: Any, settings: dict[str, Any], kind: str) -> Any:
    tensors = {name: value for name, value in settings.items() if hasattr(value, "requires_grad")}
    if fixed := tensors.keys() & {"resolution_dpi", "resolution_ppi", "bit_depth"}:
        raise CdplabError(f"{min(fixed)} sets the size of arrays, so it has no gradient.")
    plain = settings | {name: value.item() for name, value in tensors.items()}
    if plain:
        numbers = {name: getattr(value, "item", lambda v=value: v)() for name, value in device}
        validate(type(device), numbers | plain, kind)
    return device.model_copy(update=settings)
