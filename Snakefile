# cdplab: templates, prints, attacks, fakes, authenticators, and a report on them all.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/plan.smk"
include: "rules/execution.smk"
include: "rules/resources.smk"
include: "rules/templates.smk"
include: "rules/prints.smk"
include: "rules/data.smk"
include: "rules/estimates.smk"
include: "rules/fakes.smk"
include: "rules/authenticators.smk"
include: "rules/scores.smk"
include: "rules/design.smk"
include: "rules/figures.smk"


onsuccess:
    announce_report()


rule all:
    default_target: True
    input:
        everything,
    message:
        "All done"
