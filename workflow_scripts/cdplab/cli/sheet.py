"""The `sheet` command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from cdplab.cli.terminal import say
from cdplab.process import prepare


def sheet(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A folder. It may hold earlier sheets.")
    ],
    printer_dpi: Annotated[
        float, typer.Option("--printer-dpi", "--dpi", help="The printer's own resolution.")
    ] = 600,
    symbols: Annotated[int, typer.Option(help="Along each side of a code.")] = 64,
    dots_per_symbol: Annotated[int, typer.Option(help="Along each side of a symbol.")] = 1,
    ink_density: Annotated[
        float, typer.Option("--ink-density", "--density", help="The share of inked symbols.")
    ] = 0.5,
    count: Annotated[int, typer.Option(help="Codes, on as many pages as they need.")] = 120,
    paper: Annotated[str, typer.Option(help="a3, a4, a5, letter, legal, or mm: 100x150.")] = "a4",
) -> None:
    """Write a printable sheet of fresh, secret codes, and their templates."""
    prepare()
    from cdplab.config.spec import validate
    from cdplab.scans.sheets.layout import TEMPLATE_FOLDER, SheetSpec, paper_name
    from cdplab.scans.sheets.writing import tiff_path, write_sheet

    settings = {
        "printer_dpi": printer_dpi,
        "symbols": symbols,
        "dots_per_symbol": dots_per_symbol,
        "ink_density": ink_density,
        "count": count,
        "paper": paper,
    }
    made = write_sheet(validate(SheetSpec, settings), output)
    several = made.pages > 1
    command = ["cdplab", "register", str(output), "SCAN", "-o", str(output / "originals")]
    say(
        f"Wrote {count} code{'s' * (count > 1)} on {made.pages} page{'s' * several}: "
        f"{output / made.name}.pdf, {tiff_path(output, made, 1)}{' and so on' * several}, "
        f"and templates in {output / TEMPLATE_FOLDER}. Keep them all secret.",
        f"Print on {paper_name(made)} paper at {printer_dpi:g} dpi and 100%, with no scaling or "
        "toner saving. For other paper, give --paper. Scan in grey at "
        f"{3 * printer_dpi / dots_per_symbol:.0f} ppi or more. Then, for each page:",
        f"  {shlex.join(command)}",
    )
