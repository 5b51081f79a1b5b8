"""Prints a set of patterns and scans the prints."""

from dataclasses import replace
from pathlib import Path

from cdplab.config.devices import MemorylessSpec, PrinterSpec, ScannerSpec
from cdplab.storage.image_sets import read_image_set, write_image_set
from cdplab.storage.models import read_model
from cdplab.workflow.stages.context import Context, PlannedSeed
from cdplab.workflow.stages.devices import Devices


def run(
    job: Context,
    patterns: Path,
    tuning: Path | None,
    printer: PrinterSpec | MemorylessSpec | Path,
    scanner: ScannerSpec | Path | None,
    code_dpi: float | None,
    survey: Path | None,
    role: str,
    seed: PlannedSeed,
    scan: str,
) -> None:
    """`tuning` is a model whose values replace settings of the printer."""
    source = read_image_set(patterns)
    prints = [seed.child(code) for code in source.codes]
    # Each channel is imported only if used: torch takes longer to load than most jobs run.
    if isinstance(printer, MemorylessSpec):
        from cdplab.channel.memoryless import transmit

        scans = transmit(source.patterns, printer, prints)
    else:
        from cdplab.channel.simulate import print_and_scan
        from cdplab.learning.devices import choose_device

        assert scanner is not None
        assert code_dpi is not None
        printer, scanner, code_dpi = Devices(printer, scanner, code_dpi, survey).open(role)
        settings = read_model(tuning).arrays if tuning else {}
        scans = print_and_scan(
            source.patterns,
            printer.model_copy(update={name: value.item() for name, value in settings.items()}),
            scanner,
            prints,
            [seed.child(run) for run in source.runs],
            scan=scan,
            dots_per_symbol=source.dots_per_symbol,
            symbols_per_side=source.scans.symbols[1],
            code_dpi=code_dpi,
            device=choose_device(job.device),
        )
    scanned = replace(source, images=scans.pixels, px_per_symbol=scans.px_per_symbol)
    write_image_set(job.output, scanned, job.provenance)
