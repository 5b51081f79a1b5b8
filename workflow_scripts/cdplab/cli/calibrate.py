"""The `calibrate` command."""

from pathlib import Path
from typing import Annotated

import typer

from cdplab.cli.terminal import say
from cdplab.process import prepare

LISTED_FILES = 10


def calibrate(
    folder: Annotated[
        Path,
        typer.Argument(
            help="With templates/ and originals/, and any repeats/ or high_resolution/."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", file_okay=False, help="Folder for presets and report.")
    ],
    printer_dpi: Annotated[
        float | None, typer.Option(min=72, max=4800, help="By default the sheet's, or else 600.")
    ] = None,
    dots_per_symbol: Annotated[
        int | None, typer.Option(min=1, max=16, help="By default the sheet's, or else 1.")
    ] = None,
    px_per_symbol: Annotated[
        int | None, typer.Option(min=1, help="By default the nearest to the scans' own.")
    ] = None,
    printer: Annotated[
        str | None, typer.Option(help="Whose originals, in a data set with several printers.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the simulations.")] = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier calibration.")] = False,
) -> None:
    """Fit a printer and a scanner to scans of your own prints. Takes a minute or two."""
    prepare()
    import logging

    from cdplab.calibration import outputs
    from cdplab.data.layouts import list_dataset

    # What can fail should fail now, rather than after the slow imports and the fit.
    if not force:
        outputs.check_nothing_is_replaced(output)
    list_dataset(folder)

    from cdplab.calibration.run import fit_and_check, read_prints
    from cdplab.runtime import log
    from cdplab.seeds import Seed

    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    prints = read_prints(folder, printer_dpi, dots_per_symbol, px_per_symbol, printer)
    output.mkdir(parents=True, exist_ok=True)
    left_out = prints.data.left_out
    for path, reason in list(left_out.items())[:LISTED_FILES]:
        say(f"Left out {path}: {reason}", err=True)
    if len(left_out) > LISTED_FILES:
        say(f"The report lists {len(left_out) - LISTED_FILES} more.", err=True)
    for note in prints.notes:
        say(note)

    calibration = fit_and_check(prints, Seed(seed))
    written = calibration.save(output, force)
    for sentence in str(calibration).splitlines():
        say(sentence)
    say(f"Wrote {', '.join(written)} to {output}.")
