"""Prints a set of patterns and scans the prints."""

from dataclasses import replace
from pathlib import Path

from cdplab.attacks.base import AnyAttack, Reprint
from cdplab.storage.image_sets import read_image_set, write_image_set
from cdplab.workflow.stages.context import Context, PlannedSeed
from cdplab.workflow.stages.devices import Devices


def run(
    job: Context,
    patterns: Path,
    tuning: tuple[AnyAttack, Path] | None,
    devices: Devices,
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
