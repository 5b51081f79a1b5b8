# Loads the experiment's plan of jobs, and gives the rules their view of it.

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

# In a checkout, the package needs no installing.
if (SOURCE_ROOT := Path(workflow.basedir, "workflow_scripts")).is_dir():
    sys.path.insert(0, str(SOURCE_ROOT))

from cdplab.workflow.job_files import check_folder_is_own
from cdplab.workflow.jobs import FIGURES, JOB_FILE, LOG_FILE, OUTPUTS, PUBLISHED, RECOMMENDED, STAGES
from cdplab.workflow.overrides import read_command_line, read_overrides
from cdplab.workflow.overview import overview
from cdplab.workflow.plan import load_plan
from cdplab.errors import CdplabError


@contextmanager
def reporting_errors():
    """Snakemake would show a traceback."""
    try:
        yield
    except (CdplabError, OSError) as error:
        sys.exit(f"cdplab: {error}")


def experiment():
    """The `configfile:` directive isn't used: it would mix config.yaml into other experiments."""
    given, settings = read_command_line(sys.argv[1:]), workflow.config_settings
    if len(given.changes) > 1:
        raise CdplabError("Snakemake keeps only the last --config. Put all entries after one.")
    # What `cdplab run` was given, which Snakemake would refuse or read otherwise.
    files, entries = json.loads(os.getenv("CDPLAB_EXPERIMENT", "[[], []]"))
    files += [*given.files[:-1], *settings.configfiles]
    entries += settings.config_args or []
    plan = load_plan([Path(file) for file in files], *read_overrides(entries))
    check_folder_is_own(plan)
    return plan


with reporting_errors():
    PLAN = experiment()

JOBS = {(job.rule, job.stem): job for job in PLAN.jobs}

if workflow.output_settings.dryrun and (PLAN.spec.sweep or PLAN.spec.design):
    print(overview(PLAN), file=sys.stderr)


def result(path):
    return f"{PLAN.folder.as_posix()}/{path}"


def output_of(rule):
    return result(OUTPUTS[rule].format("{stem}"))


def published_by(rule):
    names = PUBLISHED.get(rule, [])
    return [result(name) for name in names if PLAN.spec.paper or name != "published.csv"]


def files_of(jobs):
    return [path for job in jobs for path in [result(job.output), *published_by(job.rule)]]


def planned(rule, wildcards):
    """The job that a rule's wildcards stand for."""
    stem = wildcards.get("stem") or sole_stem(rule)
    if (rule, stem) not in JOBS:
        raise WorkflowError(
            f"{stem} isn't a job of this experiment. If its settings, files or code have changed "
            "since the run was planned, start it again."
        )
    return JOBS[rule, stem]


def everything(wildcards):
    begin()
    return files_of(PLAN.jobs)


def outputs_of_stage(stage):
    """A stage is a target with no work of its own, so forcing it is passed on to its rules."""

    def outputs(wildcards):
        begin()
        forced = workflow.dag.forcerules
        if workflow.get_rule(stage) in forced:
            forced.update(map(workflow.get_rule, STAGES[stage]))
        return files_of(PLAN.of(*STAGES[stage]))

    return outputs


def inputs_of(rule):
    def inputs(wildcards):
        begin()
        return files_of(planned(rule, wildcards).inputs)

    return inputs


def job_file(rule, stem="{stem}"):
    return result(JOB_FILE.format(rule=rule, stem=stem))


def log_file(rule, stem="{stem}"):
    return result(LOG_FILE.format(rule=rule, stem=stem))


def sole_stem(rule):
    """For a rule that has one job, or none."""
    return next((job.stem for job in PLAN.of(rule)), "unplanned")


def reported_tables(rule):
    return [report(path, category="Tables") for path in published_by(rule) if path.endswith(".csv")]


def announce_report():
    for job in PLAN.of("write_design"):
        if Path(record := result(job.output)).exists():
            print(*json.loads(Path(record).read_text())["headlines"], sep="\n", file=sys.stderr)
    if Path(report_page := result("report.html")).exists():
        logger.info(f"The report is {report_page}")
