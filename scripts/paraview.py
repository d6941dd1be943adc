"""Write a study's median and worst test case for ParaView."""

from branchtrunk.cli.job import job
from branchtrunk.evaluation.paraview import write_extremes

with job("data", "best", "paraview") as (spec, paths):
    write_extremes(paths.data, paths.best, paths.paraview, spec["trusted"], paths.mem_mb)
