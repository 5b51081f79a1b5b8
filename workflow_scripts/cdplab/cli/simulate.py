"""The `simulate` command."""

import math
from pathlib import Path
from typing import Annotated

import typer

from cdplab.cli.terminal import say
from cdplab.errors import CdplabError
from cdplab.process import prepare


def simulate(
    template: Annotated[
        Path, typer.Argument(help="Black and white, at one pixel per symbol or enlarged.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The scan: PNG or TIFF.")],
    printer: Annotated[str, typer.Option(help="A preset or a YAML file.")] = "indigo5500",
    scanner: Annotated[str, typer.Option(help="A preset or a YAML file.")] = "v850-2400",
    seed: Annotated[int, typer.Option(min=0, help="Each seed is one physical print.")] = 0,
    rescan: Annotated[int, typer.Option(min=0, help="Another scan of the same print.")] = 0,
    dots_per_symbol: Annotated[int, typer.Option(min=1, max=16)] = 1,
    template_px_per_symbol: Annotated[
        int | None,
        typer.Option(min=1, help="How far the template is enlarged. Detected if absent."),
    ] = None,
) -> None:
    """Print a template and scan the print."""
    prepare()
    from cdplab.config.devices import (
        MAX_SCAN_PX,
        MemorylessSpec,
        check_print_blurs,
        check_scan_blurs,
    )
    from cdplab.config.preset_files import load_printer, load_scanner
    from cdplab.config.templates import MAX_DOTS_PER_SIDE
    from cdplab.data.image_files import check_scan_path, read_template, write_scan
    from cdplab.images import Patterns
    from cdplab.seeds import Seed

    check_scan_path(output)
    if output.exists() and template.exists() and output.samefile(template):
        raise CdplabError(f"{output} is the template itself. Give the scan another name.")
    printer_spec, scanner_spec = load_printer(printer), load_scanner(scanner)
    longest_side, prints = MAX_DOTS_PER_SIDE // dots_per_symbol, [Seed(seed).child("print")]

    def read(longest_side: int) -> Patterns:
        return read_template(template, longest_side, template_px_per_symbol)[None]

    if isinstance(printer_spec, MemorylessSpec):
        from cdplab.channel.memoryless import transmit

        scans = transmit(read(longest_side), printer_spec, prints)
    else:
        px_per_symbol = scanner_spec.px_per_symbol(printer_spec.dot_pitch_um, dots_per_symbol)
        patterns = read(min(longest_side, MAX_SCAN_PX // px_per_symbol))
        side_um = math.sqrt(patterns.size) * dots_per_symbol * printer_spec.dot_pitch_um
        check_print_blurs(printer, printer_spec, side_um)
        check_scan_blurs(scanner, scanner_spec, side_um, printer_spec.dot_pitch_um)

        from cdplab.channel.simulate import print_and_scan

        scan = f"{Path(scanner).stem} {rescan}"
        scans = print_and_scan(
            patterns, printer_spec, scanner_spec, prints, scan=scan, dots_per_symbol=dots_per_symbol
        )
    write_scan(output, scans.pixels[0])
    rows, columns = scans.symbols
    say(f"Wrote {output}: {columns} by {rows} symbols, at {scans.px_per_symbol} px per symbol.")
