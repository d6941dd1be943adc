# Submits the jobs to Slurm. docs/cluster.md says what a site must change.
executor: slurm
jobs: 100
# A job that was pre-empted or ran out of time or memory gets twice as much, and goes on from its checkpoint.
retries: 2
keep-going: true
# A shared file system may show a finished job's files late.
latency-wait: 60
slurm-init-seconds-before-status-checks: 10
# The most for one job. Data that needs more is read from disk.
resources:
  mem_mb: 32000
