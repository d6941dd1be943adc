"""Solve a built-in problem for a study's samples."""

from branchtrunk.cli.job import job
from branchtrunk.config.lookup import problem_settings
from branchtrunk.problems.shared.generate import generate

with job("data") as (spec, paths):
    generate(problem_settings(spec["problem"]), paths.data)
