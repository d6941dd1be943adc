"""Train one variant, with all its seeds."""

from branchtrunk.cli.job import job
from branchtrunk.config.lookup import model_settings
from branchtrunk.training.variant import train_variant

with job("data", "model", "training") as (spec, paths):
    settings, label = model_settings(spec["settings"]), spec["job"].removeprefix("train/")
    train_variant(settings, spec["seeds"], spec["device"], label, paths.data, paths.model, paths.training)
