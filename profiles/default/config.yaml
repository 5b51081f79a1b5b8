# Snakemake applies these to every run. The command line overrides them.
cores: all
rerun-incomplete: true
# The default scheduler starts a solver each time a job ends, which costs more than many jobs do.
scheduler: greedy
# A job's reason lists all of its inputs. `--quiet host` brings the reasons back.
quiet: [reason, host]
