"""The `enroll` command."""

import os
from pathlib import Path
from typing import Annotated

import typer

from cdplab.cli.terminal import say
from cdplab.errors import CdplabError
from cdplab.process import prepare


def enroll(
    folder: Annotated[
        Path,
        typer.Argument(help="With templates/ and originals/, and any fakes/, enrolled/, repeats/."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="A new file.")],
    miss_rate: Annotated[
        float, typer.Option(help="The share of originals that may be refused, as a fraction.")
    ] = 0.05,
    against: Annotated[
        str,
        typer.Option(
            metavar="one-print|photocopy",
            help="The fakes that must be stopped, or no model is written.",
        ),
    ] = "one-print",
    calibration: Annotated[
        Path | None,
        typer.Option(help="What `cdplab calibrate` wrote. By default a rough fit is made."),
    ] = None,
    px_per_symbol: Annotated[
        int | None, typer.Option(help="By default the nearest to the scans' own, up to 8.")
    ] = None,
    printer_dpi: Annotated[
        float | None, typer.Option(help="By default the sheet's, or else 600.")
    ] = None,
    dots_per_symbol: Annotated[
        int | None, typer.Option(help="By default the sheet's, or else 1.")
    ] = None,
    printer: Annotated[
        str | None, typer.Option(help="Whose originals, in a data set with several printers.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the split, training and simulations.")] = 0,
    quick: Annotated[
        bool, typer.Option("--quick", help="A trial run: less training, and fewer fakes.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier model.")] = False,
) -> None:
    """Train a verifier on scans of your own prints, and set its threshold. Takes minutes."""
    prepare()
    import logging

    from cdplab.config.spec import validate
    from cdplab.verification.dataset import survey
    from cdplab.verification.settings import QUICK, Effort, Settings

    asked = {
        "miss_rate": miss_rate,
        "against": against,
        "calibration": calibration,
        "px_per_symbol": px_per_symbol,
        "printer_dpi": printer_dpi,
        "dots_per_symbol": dots_per_symbol,
        "printer": printer,
        "seed": seed,
        "effort": QUICK if quick else Effort(),
    }
    # What can fail should fail now, rather than after the slow imports and the training.
    settings = validate(Settings, asked)
    _check_output(output, force)
    survey(folder, settings)

    from cdplab.runtime import log
    from cdplab.verification import enrolment
    from cdplab.verification.summary import summary

    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    verifier = enrolment.enroll(
        folder, settings, lambda path, why: say(f"Left out {path}: {why}", err=True)
    )
    verifier.save(output, replace_existing=force)
    say(*summary(verifier.record), f"Wrote {output}.")


def _check_output(output: Path, force: bool) -> None:
    from cdplab.storage.models import read_arrays
    from cdplab.verification.verifier import FORMAT

    if output.is_dir():
        raise CdplabError(f"{output} is a folder. A model is one file, such as model.safetensors.")
    if output.exists() and not force:
        raise CdplabError(f"{output} exists already. Choose another name, or add --force.")
    if output.exists():
        try:
            read_arrays(output, FORMAT)
        except CdplabError as error:
            raise CdplabError(f"--force replaces only an earlier model, and {error}") from None
    parent = next(folder for folder in output.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise CdplabError(f"{output} can't be written: {parent} is not a writable folder.")
