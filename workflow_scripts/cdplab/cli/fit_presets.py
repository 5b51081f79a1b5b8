"""The `fit-presets` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Press(StrEnum):
    INDIGO = "indigo"
    PHASER = "phaser"


def fit_presets(
    output: Annotated[
        Path, typer.Option("--output", "-o", file_okay=False, help="Folder for presets and tables.")
    ],
    only: Annotated[
        Press | None,
        typer.Option(help="Fit one printer's presets. The phone goes with the Indigo."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the simulations.")] = 0,
) -> None:
    """Fit the built-in printers and scanners to published figures. Takes about 11 minutes."""
    import logging

    from cdplab.runtime import log
    from cdplab.seeds import Seed
    from cdplab.studies.presets import fitting, indigo, phaser

    # A folder that can't be made should fail now, rather than after the fit.
    output.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    fits = {Press.INDIGO: indigo.fit, Press.PHASER: phaser.fit}
    fitted = [fit(Seed(seed)) for press, fit in fits.items() if only in (None, press)]
    figures = fitting.write_fits(output, fitted)
    typer.echo(figures.to_string(index=False))
    typer.echo(f"Wrote the presets, figures.csv and settings.csv to {output}.")
