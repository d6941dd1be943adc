"""Write the page of all results."""

from branchtrunk.cli.job import job
from branchtrunk.report.page import write_report

with job("report") as (spec, paths):
    write_report(spec, paths.report.parent, paths.report)
