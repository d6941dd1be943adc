"""Solve a problem for a study's samples, or join the shards that hold them."""

from branchtrunk.atomic import write_json
from branchtrunk.cli.job import job
from branchtrunk.config.lookup import problem_settings
from branchtrunk.problems.shared.generate import generate

with job("data", "solver", lists=("shards",), words=("device",)) as (spec, given):
    seconds = generate(problem_settings(spec["problem"]), given.data, given.shards, given.device, given.mem_mb)
    write_json(given.solver, {"seconds_each": seconds})
