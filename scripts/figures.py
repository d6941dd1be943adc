"""Draw a study's figures."""

from branchtrunk.cli.job import job
from branchtrunk.figures.study import draw_study

with job("figures") as (spec, paths):
    draw_study(spec["variants"], paths.figures.parent, paths.figures, spec["plots"], spec["few"])
