# How jobs are started, and how many run at once.

import os
import shutil

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import available_cpu_count

from cdplab.config.code_digest import PACKAGE_FOLDER

ENVIRONMENT = str(Path(workflow.basedir, "envs", "cdplab.yaml"))
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method

# Paths go by variable, so that they need no quoting and moving the checkout reruns nothing.
os.environ.update(
    CDPLAB_PYTHON="python" if USES_CONDA else sys.executable,
    CDPLAB_LAUNCHER=str(PACKAGE_FOLDER / "stages" / "launch.py"),
)
# By default glibc returns each large array to the system, and faults it in again for the next.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**27))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**28))

shell.prefix(
    "set -euo pipefail; run_job() {{ OPENCV_FOR_THREADS_NUM=$OMP_NUM_THREADS "
    '"$CDPLAB_PYTHON" -P "$CDPLAB_LAUNCHER" "$1" 2>&1 | tee "$2" >&2; }}; '
)

# Snakemake believes any --cores, and jobs beyond the real cores only slow each other down.
CORES = min(workflow.resource_settings.cores or 1, available_cpu_count())
if workflow.local_exec and workflow.resource_settings.cores:
    workflow.register_resource("_cores", CORES)

# Asking torch would take seconds, and a wrong guess only costs speed.
USES_GPU = PLAN.spec.device != "cpu" and shutil.which("nvidia-smi") is not None


def threads_of(rule):
    """Half the cores for a network: it gains less from more than the run does from a second job."""

    def threads(wildcards):
        on_cores = JOBS[rule, wildcards.stem].is_network and not USES_GPU
        return max(1, min(CORES // 2, 8)) if on_cores else 1

    return threads
