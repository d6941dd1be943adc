"""Write the table of all results."""

from branchtrunk.cli.job import job
from branchtrunk.report.summary import write_summary

with job("summary") as (spec, paths):
    write_summary(dict(spec["studies"]), paths.summary.parent, paths.summary)
