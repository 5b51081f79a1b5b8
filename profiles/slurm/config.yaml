# Runs each job through Slurm: snakemake --profile profiles/slurm. docs/cluster.md has the details.
executor: slurm
jobs: 100 # in the queue at once

# Where your cluster needs them:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

# A job that ran out of memory or time is given more, and training goes on from its checkpoint.
retries: 2
keep-going: true
# Files can take a while to show on another node.
latency-wait: 60
# Most jobs are short, and each stage waits for the news that the one before has ended.
slurm-init-seconds-before-status-checks: 10
