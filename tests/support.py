"""Small data and quick ways to run experiments, shared by the tests."""

import contextlib
import functools
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from cdplab.channel.simulate import print_and_scan
from cdplab.channel.templates import draw_templates
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.config.spec import validate
from cdplab.config.templates import TemplateSpec
from cdplab.images import Pairs
from cdplab.seeds import Seed
from cdplab.workflow.experiment import ExperimentSpec
from cdplab.workflow.folder import start_run
from cdplab.workflow.jobs import JOB_FILE
from cdplab.workflow.plan import make_plan
from cdplab.workflow.runner import run_job

ROOT = Path(__file__).parents[1]
WORKFLOW = ["Snakefile", "config.yaml", "rules", "envs", "profiles", "experiments"]
SMOKE = ("--configfile", "experiments/smoke.yaml")


@functools.cache
def printed_pairs(purpose, count, symbols=32, scanner="v850-6400", scan="", copy=0):
    """Another `scan` is of the same prints, and another `copy` is a new print of each template."""
    seeds = [Seed(11).child(purpose, code) for code in range(count)]
    templates = draw_templates(TemplateSpec(symbols=symbols), seeds)
    prints = [seed.child(copy) for seed in seeds] if copy else seeds
    devices = load_printer("indigo5500"), load_scanner(scanner)
    return Pairs(templates, print_and_scan(templates, *devices, prints, scan=scan))


def plan_of(text, **changes):
    return make_plan("test", validate(ExperimentSpec, (yaml.safe_load(text) or {}) | changes))


def run_in_process(plan, folder, until="write_report"):
    """Runs a plan's missing jobs without Snakemake, and returns its results folder.

    `until` is a rule, or a list of jobs.
    """

    def make(job):
        if not (plan.folder / job.output).exists():
            for source in job.inputs:
                make(source)
            run_job(plan.folder / job.file(JOB_FILE))

    with contextlib.chdir(folder):
        start_run(plan)
        for job in plan.of(until) if isinstance(until, str) else until:
            make(job)
    return folder / plan.folder


@contextlib.contextmanager
def files_limited_to(size):
    """To a writer, much like a disk that fills."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def copy_checkout(target):
    target.mkdir(parents=True, exist_ok=True)
    for name in [*WORKFLOW, "workflow_scripts"]:
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, target / name)
    return target


def snakemake(folder, *arguments, succeeds=True):
    """Everything that Snakemake printed."""
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-4000:]
    return done.stdout
