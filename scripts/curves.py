"""Draw and list the errors of a study's sweep."""

from branchtrunk.cli.job import job
from branchtrunk.figures.curves import draw_sweep

with job("figure", "table") as (spec, paths):
    draw_sweep(paths.figure.stem, spec["keys"], spec["members"], paths.figure.parents[1], paths.figure, paths.table)
