# The cores, memory, time and GPUs that jobs ask for, and how much of them there is.

import shutil

from snakemake.utils import available_cpu_count

from cdplab.config.machine import memory_mb
from cdplab.config.needs import needs_of

CORES = min(workflow.resource_settings.cores or 1, available_cpu_count())
CLUSTER_THREADS = 4
# Asking torch would take seconds, and a wrong guess only costs speed.
HAS_GPU = shutil.which("nvidia-smi") is not None


def on_a_cluster():
    """True for the Snakemake that submits jobs, and for those that run them."""
    return workflow.non_local_exec or workflow.remote_exec


def limit_to_this_machine():
    """Snakemake believes any --cores, and by itself knows no limit to memory."""
    if not on_a_cluster() and workflow.resource_settings.cores:
        workflow.register_resource("_cores", CORES)
        if "mem_mb" not in workflow.global_resources:
            workflow.register_resource("mem_mb", memory_mb())


def device_of_jobs():
    """A cluster is asked for cards only by `device: cuda`, and chooses them itself."""
    if not on_a_cluster():
        return PLAN.spec.device
    return "cuda" if PLAN.spec.device.startswith("cuda") else "cpu"


def uses_gpu(job):
    wanted = HAS_GPU if (device := device_of_jobs()) == "auto" else device != "cpu"
    return wanted and needs_of(job).can_use_gpu


def threads_of(rule):
    """Half the cores for a network: it gains less from more than the run does from a second job."""

    def threads(wildcards):
        if not (job := planned(rule, wildcards)).is_network or uses_gpu(job):
            return 1
        return CLUSTER_THREADS if on_a_cluster() else max(1, min(CORES // 2, 8))

    return threads


def resources_of(rule):
    """A job that is tried again may have run out of memory or time, and gets more."""

    def mem_mb(wildcards, attempt):
        job = planned(rule, wildcards)
        return needs_of(job).memory_mb(uses_gpu(job), attempt)

    def runtime(wildcards, attempt):
        job = planned(rule, wildcards)
        return needs_of(job).minutes(uses_gpu(job), attempt)

    def gpu(wildcards):
        return 1 if uses_gpu(planned(rule, wildcards)) else None

    return {"mem_mb": mem_mb, "runtime": runtime, "gpu": gpu}
