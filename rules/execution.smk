# How a run and its jobs are started.

import shutil
from contextlib import ExitStack
from functools import cache

from snakemake.settings.types import DeploymentMethod

from cdplab.workflow.code_digest import PACKAGE_FOLDER
from cdplab.workflow.folder import alone_in, outdated_results, start_run
from cdplab.workflow.jobs import FRESH_FOLDER

ENVIRONMENT = str(Path(workflow.basedir, "envs", "cdplab.yaml"))
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method

# Paths go by variable, so that they need no quoting and moving the checkout reruns nothing.
os.environ.update(
    CDPLAB_PYTHON="python" if USES_CONDA else sys.executable,
    CDPLAB_LAUNCHER=str(PACKAGE_FOLDER / "workflow" / "launch.py"),
)

shell.prefix(
    "set -euo pipefail; run_job() {{ OPENCV_FOR_THREADS_NUM=$OMP_NUM_THREADS "
    '"$CDPLAB_PYTHON" -P "$CDPLAB_LAUNCHER" "$1" 2>&1 | tee "$2" >&2; }}; '
)

PACKS_A_REPORT = any(argument.startswith("--report") for argument in sys.argv)
HELD = ExitStack()  # until Snakemake ends


def makes_results():
    return workflow.is_main_process and workflow.execution_settings and not workflow.dryrun


@cache
def begin():
    """Takes the results folder for this run, unless Snakemake is only looking.

    Every input function calls this. `onstart` would come after Snakemake has decided what to run,
    and not at all if that is nothing, which could leave an outdated report standing.
    """
    limit_to_this_machine()
    if makes_results():
        with reporting_errors():
            HELD.enter_context(alone_in(PLAN.folder))
            start_run(PLAN, device_of_jobs())
    elif (
        PACKS_A_REPORT and not workflow.execution_settings and (outdated := outdated_results(PLAN))
    ):
        raise WorkflowError(
            f"{outdated[0]} is of other settings, files or code. Run the experiment first."
        )


def forget_fresh_codes_if_forced(job):
    """An answer keeps models and scores of its own, which Snakemake does not know of."""
    if workflow.dag_settings.forceall and job in PLAN.of("answer_design"):
        forget_fresh_codes()


@cache
def forget_fresh_codes():
    if makes_results() and (PLAN.folder / FRESH_FOLDER).exists():
        shutil.rmtree(PLAN.folder / FRESH_FOLDER)
