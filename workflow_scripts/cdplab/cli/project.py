"""Commands on a folder of experiments: init, run and prune."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

DRY_RUN_FLAGS = {"-n", "--dry-run", "--dryrun"}


def workflow_folder() -> Path:
    """Where the Snakefile is: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "workflow" if (package / "workflow").is_dir() else package.parents[1]


def init() -> None:
    """Write config.yaml and experiments/ here. Files that exist are kept."""
    workflow = workflow_folder()
    for source in [workflow / "config.yaml", *sorted(workflow.glob("experiments/*.yaml"))]:
        target = source.relative_to(workflow)
        if target.exists():
            typer.echo(f"kept   {target}")
            continue
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(source, target)
        typer.echo(f"wrote  {target}")
    typer.echo("Edit config.yaml if you like, then run: cdplab run")


def run(context: typer.Context) -> None:
    """Run an experiment. All arguments go to Snakemake.

    For example: cdplab run --cores 8 --configfile experiments/smoke.yaml

    With -n it only sums up what would run. Add --quiet host to list every job, and its reason.
    """
    snakefile = str(workflow_folder() / "Snakefile")
    # A sweep's jobs would fill thousands of lines. A --quiet of the user's comes later, and wins.
    brief = ["--quiet", "rules", "host"] if DRY_RUN_FLAGS & set(context.args) else []
    command = [sys.executable, "-m", "snakemake", *brief, "--snakefile", snakefile, *context.args]
    os.execv(sys.executable, command)


def prune(
    folder: Annotated[
        Path, typer.Argument(help="An experiment's results, such as results/default")
    ],
) -> None:
    """Delete the files of earlier settings, which the experiment's last run didn't use."""
    from cdplab.config.job_files import unused_files

    unused = unused_files(folder)
    megabytes = sum(path.stat().st_size for path in unused) / 1e6
    for path in unused:
        path.unlink()
    typer.echo(f"Deleted {len(unused)} files, {megabytes:.1f} MB.")
