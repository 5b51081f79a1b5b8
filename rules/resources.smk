# The cores, memory, time and GPUs that jobs ask for, and how much of them there is.

from snakemake.utils import available_cpu_count

from cdplab.process import installed_memory_mb
from cdplab.workflow.resources import can_use_gpu, has_usable_gpu, memory_mb, minutes

# On one machine, -j means --cores.
ASKED = [workflow.resource_settings.cores or 1, workflow.resource_settings.nodes]
CORES = min(*filter(None, ASKED), available_cpu_count())
CLUSTER_THREADS = 4
THREADED_RULES = ("train_attack", "estimate_templates", "train_authenticator")


def on_a_cluster():
    """True for the Snakemake that submits jobs, and for those that run them."""
    return workflow.non_local_exec or workflow.remote_exec


def limit_to_this_machine():
    """Snakemake believes any --cores, drops that limit under -j, and knows no limit to memory."""
    if not on_a_cluster() and workflow.resource_settings.cores:
        workflow.register_resource("_cores", CORES)
        workflow.register_resource("_nodes", None)
        if "mem_mb" not in workflow.global_resources:
            workflow.register_resource("mem_mb", installed_memory_mb())


def device_of_jobs():
    """A cluster is asked for GPUs only by `device: cuda`, and chooses them itself."""
    if not on_a_cluster():
        return PLAN.spec.device
    return "cuda" if PLAN.spec.device.startswith("cuda") else "cpu"


def uses_gpu(job):
    if not can_use_gpu(job):
        return False
    return has_usable_gpu() if (device := device_of_jobs()) == "auto" else device != "cpu"


def threads_of(rule):
    """Half the cores for a network: it gains less from more than the run does from a second job."""

    def threads(wildcards):
        if not (job := planned(rule, wildcards)).is_network or uses_gpu(job):
            return 1
        return CLUSTER_THREADS if on_a_cluster() else max(1, min(CORES // 2, 8))

    return threads if rule in THREADED_RULES else 1


def resources_of(rule):
    """A job that is tried again may have run out of memory or time, and gets twice as much."""

    def mem_mb(wildcards, attempt):
        job = planned(rule, wildcards)
        return memory_mb(job, uses_gpu(job), attempt)

    def runtime(wildcards, attempt):
        job = planned(rule, wildcards)
        return minutes(job, uses_gpu(job), attempt)

    def gpu(wildcards):
        return 1 if uses_gpu(planned(rule, wildcards)) else None

    return {"mem_mb": mem_mb, "runtime": runtime, "gpu": gpu}
