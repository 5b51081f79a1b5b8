# Snakemake applies these to every run. The command line overrides them.
cores: all
# Snakemake's lock would outlive a killed run, so the workflow takes one of its own.
nolock: true
# A file gets its name only when it is whole, so one that a killed run left is worth keeping.
ignore-incomplete: true
rerun-incomplete: true # or --report would refuse such a file
# The default scheduler starts a solver each time a job ends, which costs more than many jobs do.
scheduler: greedy
# A job's reason lists all of its inputs. `--quiet host` brings the reasons back.
quiet: [reason, host]
