"""Measure one variant on the test set, and score it on the validation set."""

from branchtrunk.cli.job import job
from branchtrunk.evaluation.evaluate import evaluate

with job("data", "model", "training", "predictions", "metrics", "validation") as (spec, paths):
    evaluate(
        paths.data,
        paths.model,
        paths.training,
        paths.predictions,
        paths.metrics,
        paths.validation,
        spec["trusted"],
        spec["physics"],
        paths.mem_mb,
        spec,
    )
