"""Copy the variant that is best on the validation set."""

from branchtrunk.cli.job import job
from branchtrunk.evaluation.select import select

with job("best", lists=("validations", "models")) as (spec, paths):
    select(spec["variants"], paths.validations, paths.models, paths.best)
