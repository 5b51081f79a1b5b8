"""Drawing templates, and printing and scanning them or an attack's estimates."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cdplab.attacks.base import AnyAttack, Reprint
from cdplab.channel.channel import Channel
from cdplab.channel.templates import draw_templates as draw
from cdplab.config.devices import MemorylessSpec, PrinterSpec, ScannerSpec
from cdplab.config.templates import TemplateSpec
from cdplab.storage.image_sets import ImageSet, pattern_pixels, read_image_set, write_image_set
from cdplab.workflow.stages import Context, PlannedSeed
from cdplab.workflow.survey import read_calibrated, read_survey


def draw_templates(
    job: Context,
    spec: TemplateSpec,
    seed: PlannedSeed,
    split: str,
    first: int,
    count: int,
    codes_per_run: int,
) -> None:
    """One shard of a split."""
    numbers = range(first, first + count)
    codes = [f"{split}-{number:06}" for number in numbers]
    runs = [f"{split}-run{number // codes_per_run:06}" for number in numbers]
    images = pattern_pixels(draw(spec, [seed.child(code) for code in codes]))
    templates = ImageSet(images, np.array(codes), np.array(runs), 1, spec.dots_per_symbol)
    write_image_set(job.output, templates, job.provenance)


@dataclass(frozen=True)
class PlannedDevices:
    """The devices that a job simulates: given by their settings, or by a calibration's file."""

    printer: PrinterSpec | MemorylessSpec | Path
    scanner: ScannerSpec | Path | None
    code_dpi: float | None
    survey: Path | None

    def open(self, role: str, dots_per_symbol: int, device: str) -> Channel:
        printer, scanner, code_dpi = self.printer, self.scanner, self.code_dpi
        if isinstance(printer, Path):
            printer = read_calibrated(printer).printer
        if isinstance(scanner, Path):
            scanner = read_calibrated(scanner).scanners[role]
        if self.survey and scanner:
            survey = read_survey(self.survey)
            scanner, code_dpi = survey.like_real(scanner, role), survey.dpi
        return Channel(
            printer, scanner, dots_per_symbol=dots_per_symbol, code_dpi=code_dpi, device=device
        )


def print_and_scan(
    job: Context,
    patterns: Path,
    tuning: tuple[AnyAttack, Path | None] | None,
    devices: PlannedDevices,
    role: str,
    seed: PlannedSeed,
    scan: str,
) -> None:
    """`tuning` is an attack that changes settings of the printer, and its model."""
    source = read_image_set(patterns)
    channel = devices.open(role, source.dots_per_symbol, job.device)
    if tuning and isinstance(attack := tuning[0].restored(tuning[1]), Reprint):
        channel = channel.with_printer(**attack.printer_settings())
    scans = channel(
        source.patterns,
        [seed.child(code) for code in source.codes],
        runs=[seed.child(run) for run in source.runs],
        scan=scan,
        symbols=source.scans.symbols[1],
    )
    scanned = replace(source, images=scans, px_per_symbol=channel.px_per_symbol)
    write_image_set(job.output, scanned, job.provenance)


# Fakes go through the very code that originals do, so no difference can creep in.
print_originals = print_fakes = print_and_scan
