"""Commands on a folder of experiments: init, run and prune."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from cdplab.storage.atomic import atomic_path

DRY_RUN_FLAGS = {"-n", "--dry-run", "--dryrun"}


def workflow_folder() -> Path:
    """Where the Snakefile is: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    return package / "workflow" if (package / "workflow").is_dir() else package.parents[1]


def init() -> None:
    """Write config.yaml, experiments/ and profiles/slurm/ here. Files that exist are kept."""
    workflow = workflow_folder()
    experiments = sorted(workflow.glob("experiments/*.yaml"))
    for source in [workflow / "config.yaml", *experiments, workflow / "profiles/slurm/config.yaml"]:
        target = source.relative_to(workflow)
        if target.exists():
            typer.echo(f"kept   {target}")
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(target) as partial:
            shutil.copyfile(source, partial)
        typer.echo(f"wrote  {target}")
    typer.echo("Edit config.yaml if you like, then run: cdplab run")


def run(
    context: typer.Context,
    configfile: Annotated[
        Path | None, typer.Option(help="The experiment, if not config.yaml")
    ] = None,
) -> None:
    """Run an experiment. All other arguments go to Snakemake.

    For example: cdplab run --cores 8 --configfile experiments/smoke.yaml

    With -n it only sums up what would run. Add --quiet host to list every job, and its reason.
    """
    snakefile = str(workflow_folder() / "Snakefile")
    # A sweep's jobs would fill thousands of lines. A --quiet of the user's comes later, and wins.
    brief = ["--quiet", "rules", "host"] if DRY_RUN_FLAGS & set(context.args) else []
    command = [sys.executable, "-m", "snakemake", *brief, "--snakefile", snakefile, *context.args]
    if configfile:
        # Snakemake would parse it first: as UTF-8 only, and with no line in its messages.
        os.environ["CDPLAB_CONFIGFILE"] = str(configfile.absolute())
    os.execv(sys.executable, command)


def prune(
    folder: Annotated[
        Path, typer.Argument(help="An experiment's results, such as results/default")
    ],
) -> None:
    """Delete the files of earlier settings, which the experiment's last run didn't use.

    If that run stopped short of its report, the files of the last finished run are kept too.
    """
    from cdplab.config.pruning import prune_results

    count, megabytes = prune_results(folder)
    typer.echo(f"Deleted {count} files, {megabytes:.1f} MB.")
