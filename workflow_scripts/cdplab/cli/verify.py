"""The `verify` command."""

import json
import os
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cdplab.cli.terminal import say
from cdplab.errors import CdplabError
from cdplab.process import prepare

if TYPE_CHECKING:
    from cdplab.verification.verdicts import Decision


def verify(
    model: Annotated[Path, typer.Argument(help="What `cdplab enroll` wrote.")],
    template: Annotated[Path, typer.Argument(help="The code's template, or a folder of them.")],
    image: Annotated[Path, typer.Argument(help="A scan or photo, or a folder of them.")],
    enrolled: Annotated[
        Path | None,
        typer.Option(metavar="SCAN", help="The factory's scan of this very item, or a folder."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    map_path: Annotated[
        Path | None,
        typer.Option("--map", help="Write the suspect symbols to this file, or folder. Secret."),
    ] = None,
) -> None:
    """Judge a capture. Exits 0 if genuine, 1 if fake, 2 on an error, 3 if too poor to judge."""
    prepare(own_threads=True)
    for path in filter(None, (model, template, image, enrolled)):
        if not path.exists():
            raise CdplabError(f"{path} doesn't exist.")

    from cdplab.data.image_files import check_scan_path
    from cdplab.verification import batch
    from cdplab.verification.summary import weaknesses
    from cdplab.verification.verifier import Verifier

    if map_path and not image.is_dir():
        check_scan_path(map_path)
    verifier = Verifier.load(model)
    items = batch.find_items(template, image, enrolled, map_path)
    if not verifier.record.needs_enrolled and not all(item.enrolled for item in items):
        # Only a model of version 1 was written in spite of these.
        for weakness in weaknesses(verifier.record):
            say(f"Warning: without an enrolled scan, {weakness}", err=True)
    if not image.is_dir():
        result = batch.verify_item(verifier, items[0])
        say(json.dumps(asdict(result)) if as_json else _row(result, image))
        if map_path and result.score is None:
            say("No map was written, since the code wasn't found.", err=True)
        raise typer.Exit(result.verdict.exit_code)

    rows, verdicts = [], []
    for item, result in batch.verify_items(verifier, items):
        verdicts.append(result.verdict)
        if as_json:
            rows.append(json.dumps({"image": str(item.image), **asdict(result)}))
        else:
            say(_row(result, item.image))
    if as_json:
        typer.echo("[" + ",\n ".join(rows) + "]")
    counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).most_common())
    say(f"{len(verdicts)} image{'s' * (len(verdicts) > 1)}: {counts}.", err=True)
    raise typer.Exit(batch.overall(verdicts).exit_code)


def _row(result: "Decision", image: Path) -> str:
    figures = [
        f"{name} {score:.4g} (threshold {threshold:.4g})"
        for name, score, threshold in (
            ("score", result.score, result.threshold),
            ("enrolled", result.enrolled_score, result.enrolled_threshold),
        )
        if score is not None
    ]
    return "  ".join([f"{result.verdict:8}", os.fspath(image), *figures, result.reason])
