"""Solve a problem for a study's samples, or join the shards that hold them."""

from branchtrunk.cli.job import job
from branchtrunk.config.lookup import problem_settings
from branchtrunk.problems.shared.generate import generate

with job("data", lists=("shards",), words=("device",)) as (spec, given):
    generate(problem_settings(spec["problem"]), given.data, given.shards, given.device, given.mem_mb)
