"""A fixed set of codes and random numbers, to print again and again as the settings change."""

from dataclasses import dataclass, replace
from functools import cached_property

from cdplab.channel.simulate import print_and_scan
from cdplab.channel.templates import draw_templates
from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.config.templates import TemplateSpec
from cdplab.images import Pairs, Patterns
from cdplab.seeds import Seed


@dataclass(frozen=True)
class Sample:
    """`codes` templates of `symbols` a side, with 48 to 52% ink."""

    seed: Seed
    codes: int
    symbols: int

    @cached_property
    def templates(self) -> Patterns:
        spec = TemplateSpec(symbols=self.symbols, density_tolerance=0.02)
        return draw_templates(spec, self._seeds("template"))

    def other(self, name: str) -> "Sample":
        """As many codes again, sharing nothing with these."""
        return replace(self, seed=self.seed.child(name))

    def scanned(
        self,
        printer: PrinterSpec,
        scanner: ScannerSpec,
        patterns: Patterns | None = None,
        *,
        prints: str = "",
        runs: str = "",
        scan: str = "",
    ) -> Pairs:
        """The templates, with scans of them or of `patterns` printed in their place.

        Equal names give equal random numbers. Each print is in a run of its own, which samples the
        variation between runs best.
        """
        patterns = self.templates if patterns is None else patterns
        seeds = self._seeds("print", prints), self._seeds("run", runs)
        return Pairs(self.templates, print_and_scan(patterns, printer, scanner, *seeds, scan=scan))

    def _seeds(self, *purpose: str) -> list[Seed]:
        return [self.seed.child(*purpose, code) for code in range(self.codes)]
