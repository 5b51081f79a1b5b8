"""Commands on a folder of experiments: init, run and prune."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from cdplab.storage.atomic import atomic_path, check_writable

DRY_RUN_FLAGS = {"-n", "--dry-run", "--dryrun"}


def workflow_folder() -> Path:
    """Where the Snakefile is: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "workflow"
    return installed if (installed / "Snakefile").exists() else package.parents[1]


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
        list[Path] | None, typer.Option(help="The experiment, if not config.yaml")
    ] = None,
) -> None:
    """Run an experiment. --config KEY=VALUE changes its settings, and the rest goes to Snakemake.

    For example: cdplab run --cores 8 --configfile experiments/smoke.yaml --config splits.test=40

    With -n it only sums up what would run. Add --quiet host to list every job, and its reason.
    """
    from cdplab.workflow.overrides import read_command_line

    given = read_command_line(context.args)
    check_writable(Path(".snakemake").absolute())
    snakefile = str(workflow_folder() / "Snakefile")
    # A sweep's jobs would fill thousands of lines. A --quiet of the user's comes later, and wins.
    brief = ["--quiet", "rules", "host"] if DRY_RUN_FLAGS & set(given.rest) else []
    command = [sys.executable, "-m", "snakemake", *brief, "--snakefile", snakefile, *given.rest]
    # Snakemake would parse these first: a file as UTF-8 only, with no line in its messages, and a
    # key only if it has no dot.
    files = [str(Path(file).absolute()) for file in [*map(str, configfile or []), *given.files]]
    entries = [entry for option in given.changes for entry in option]
    os.environ["CDPLAB_EXPERIMENT"] = json.dumps([files, entries])
    os.execv(sys.executable, command)


def prune(
    folder: Annotated[
        Path, typer.Argument(help="An experiment's results, such as results/default")
    ],
) -> None:
    """Delete the files of earlier settings, which the experiment's last run didn't use.

    If that run stopped short of its report, the files of the last finished run are kept too.
    """
    from cdplab.workflow.folder import prune_results

    count, megabytes = prune_results(folder)
    typer.echo(f"Deleted {count} files, {megabytes:.1f} MB.")
