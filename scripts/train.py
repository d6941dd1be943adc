"""Train one variant, with all its seeds."""

from branchtrunk.cli.job import job
from branchtrunk.config.lookup import model_settings
from branchtrunk.training.variant import Job, train_variant

with job("data", "training", words=("device",)) as (spec, given):
    work = Job(spec["job"].removeprefix("train/"), given.data, given.training, given.device, given.mem_mb, spec)
    train_variant(model_settings(spec["settings"]), spec["seeds"], work, spec["physics"])
