"""A prediction's errors against the truth, and against the physics."""

from typing import Any

import numpy as np
import torch
import xarray as xr

from branchtrunk.data.globe import POLAR
from branchtrunk.data.layout import Field
from branchtrunk.data.samples import Samples
from branchtrunk.errors import UserError
from branchtrunk.metrics import Yardstick, relative_l2, rmse
from branchtrunk.physics.residuals import measure
from branchtrunk.physics.statement import Physics

NAMES = (*(f"relative_l2_{each}" for each in ("mean", "median", "p95", "worst")), "rmse", "rmse_vs_mean", "unpredicted")
# Residuals are measured on at most this many samples, and values.
MOST_SAMPLES, MOST_VALUES = 200, 2**19


def predicted_values(fields: xr.Dataset, field: Field, samples: Samples) -> np.ndarray:
    values = samples.predicted(field, fields)
    # Errors skip NaN, which marks points that training never saw. A failed sample must not pass for exact.
    if np.isinf(values).any() or np.isnan(values).all(axis=(1, 2)).any():
        raise UserError(
            f"The model's predictions of '{field.name}' are not finite. Lower the variant's `learning_rate`."
        )
    return values


def errors(prediction: np.ndarray, truth: np.ndarray, yardstick: Yardstick) -> dict[str, Any]:
    relative = relative_l2(prediction, truth, yardstick.areas)
    error, naive = (rmse(each, truth, yardstick.areas) for each in (prediction, yardstick.mean))
    unpredicted = (np.isnan(prediction) & ~np.isnan(truth)).sum() / (~np.isnan(truth)).sum()
    found = (
        relative.mean(),
        np.median(relative),
        np.percentile(relative, 95),
        relative.max(),
        error,
        error / naive if naive else None,
        unpredicted,
    )
    return {name: None if each is None else float(each) for name, each in zip(NAMES, found, strict=True)}


def polar_errors(fields: xr.Dataset, samples: Samples) -> dict[str, float]:
    """The mean relative L2 error within the polar caps, of each output that reaches from pole to pole."""
    return {
        field.name: float(
            relative_l2(samples.predicted(field, fields), samples.values(field), samples.areas(field, POLAR)).mean()
        )
        for field in samples.layout.outputs
        if samples.layout.labelled and any(block.south is not None for block in field.blocks)
    }


def residuals(physics: Physics, fields: xr.Dataset, samples: Samples) -> dict[str, dict[str, float | None]]:
    """By the name of each equation and condition. None where gaps leave no place to take it."""
    layout = samples.layout
    few = slice(min(MOST_SAMPLES, max(1, MOST_VALUES // layout.outputs[0].points)))
    samples, fields = samples.take(np.arange(len(samples))[few]), fields.isel({layout.sample_dim: few})
    inputs = [torch.tensor(samples.values(field)[:, 0]) for field in layout.inputs]
    outputs = [torch.tensor(samples.predicted(field, fields)[:, 0]) for field in layout.outputs]
    return {
        name: {key: each if np.isfinite(each) else None for key, each in measures.items()}
        for name, measures in measure(physics, inputs, outputs).items()
    }
