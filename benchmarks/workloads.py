"""The codes that benchmarks work on, and the rows that they give."""

from dataclasses import dataclass

from cdplab.channel.simulate import print_and_scan
from cdplab.channel.templates import draw_templates
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.config.templates import TemplateSpec
from cdplab.images import Patterns, Scans
from cdplab.seeds import Seed


@dataclass(frozen=True)
class Ratio:
    work: str
    baseline: str
    ours: str
    times: float
    at_least: bool = False
    """The baseline was stopped short of the goal."""

    def __str__(self) -> str:
        ratio = f"{'Over ' if self.at_least else ''}{self.times:.1f}"
        return f"| {self.work} | {self.baseline} | {self.ours} | {ratio} |"


def codes(seed: Seed, count: int, symbols: int) -> Patterns:
    seeds = [seed.child("template", code) for code in range(count)]
    return draw_templates(TemplateSpec(symbols=symbols), seeds)


def print_seeds(seed: Seed, count: int) -> list[Seed]:
    return [seed.child("print", code) for code in range(count)]


def scanned(patterns: Patterns, seed: Seed, printer: str, scanner: str) -> Scans:
    """Equal seeds scan the same prints."""
    devices = load_printer(printer), load_scanner(scanner)
    return print_and_scan(patterns, *devices, print_seeds(seed, len(patterns)))
