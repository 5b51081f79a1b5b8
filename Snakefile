# cdplab: templates, prints, attacks, fakes, authenticators, and a report on them all.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/plan.smk"
include: "rules/resources.smk"
include: "rules/execution.smk"
include: "rules/jobs.smk"
include: "rules/stages.smk"


onsuccess:
    announce_report()


rule all:
    default_target: True
    input:
        everything,
    message:
        "All done"
