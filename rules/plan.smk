# Loads the experiment's plan of jobs, and gives the rules their view of it.

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

# In a checkout, the package needs no installing.
if (SOURCE_ROOT := Path(workflow.basedir, "workflow_scripts")).is_dir():
    sys.path.insert(0, str(SOURCE_ROOT))

from cdplab.process import tune_memory

tune_memory()  # before the imports: it saves a fifth of a dry run

from cdplab.errors import CdplabError
from cdplab.workflow.folder import check_folder_is_own
from cdplab.workflow.jobs import FIGURES, JOB_FILE, LOG_FILE, RECOMMENDED, RULES, STAGES
from cdplab.workflow.overrides import read_command_line, read_overrides
from cdplab.workflow.plan import load_plan, overview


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


def stem_of(rule):
    """Files of fixed names allow no wildcard. Their rule has one job, or none."""
    if not RULES[rule].published:
        return "{stem}"
    return next((job.stem for job in PLAN.of(rule)), "unplanned")


def file_of(rule, pattern):
    return result(pattern.format(rule=rule, stem=stem_of(rule)))


def published_by(rule):
    names = RULES[rule].published
    return [result(name) for name in names if PLAN.spec.paper or name != "published.csv"]


def for_snakemakes_report(path):
    if path == result(RECOMMENDED):
        return directory(path)
    if path == result(FIGURES):
        return report(directory(path), patterns=["{name}.png"], category="Figures")
    return report(path, category="Tables" if path.endswith(".csv") else "Summary")


def files_of(jobs):
    return [path for job in jobs for path in [result(job.output), *published_by(job.rule)]]


def planned(rule, wildcards):
    """The job that a rule's wildcards stand for."""
    stem = wildcards.get("stem") or stem_of(rule)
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
        job = planned(rule, wildcards)
        forget_fresh_codes_if_forced(job)
        return files_of(job.inputs)

    return inputs


def announce_report():
    for job in PLAN.of("write_design"):
        if Path(record := result(job.output)).exists():
            print(*json.loads(Path(record).read_text())["headlines"], sep="\n", file=sys.stderr)
    if Path(report_page := result("report.html")).exists():
        logger.info(f"The report is {report_page}")
