"""The `simulate` command."""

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
    dots_per_symbol: Annotated[
        int, typer.Option(min=1, max=16, help="Printer dots along a symbol's side.")
    ] = 1,
    template_px_per_symbol: Annotated[
        int | None,
        typer.Option(min=1, help="How far the template is enlarged. Detected if absent."),
    ] = None,
) -> None:
    """Print a template and scan the print."""
    prepare()
    from cdplab.channel.channel import Channel
    from cdplab.config.devices import MAX_SCAN_PX
    from cdplab.config.templates import MAX_DOTS_PER_SIDE
    from cdplab.data.image_files import check_scan_path, read_template, write_scan
    from cdplab.seeds import Seed

    check_scan_path(output)
    if output.exists() and template.exists() and output.samefile(template):
        raise CdplabError(f"{output} is the template itself. Give the scan another name.")
    channel = Channel(printer, scanner, dots_per_symbol=dots_per_symbol, device="cpu")
    k = channel.px_per_symbol
    longest_side = min(MAX_DOTS_PER_SIDE // dots_per_symbol, MAX_SCAN_PX // k)
    code = read_template(template, longest_side, template_px_per_symbol)
    scan = f"{Path(scanner).stem} {rescan}"
    write_scan(output, channel(code, [Seed(seed).child("print")], scan=scan))
    rows, columns = code.shape
    say(f"Wrote {output}: {columns} by {rows} symbols, at {k} px per symbol.")
