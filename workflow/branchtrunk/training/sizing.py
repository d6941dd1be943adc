"""Chooses the sizes that a variant leaves open, from the data and from a short pilot run."""

from collections.abc import Callable

from branchtrunk.models.decomposition import principal_axes
from branchtrunk.models.iterative import BranchSettings
from branchtrunk.models.network import Examples
from branchtrunk.training.history import History

PILOT_STEPS = 300
# A pilot whose validation score is this many times its training loss is short of data, and not of steps.
OVERFIT = 1.3
WEIGHT_DECAY = 0.1
# The usual number of steps suits this many samples.
USUAL_SAMPLES = 1000
# The basis should hold the outputs' modes down to this share of the first.
SMALLEST_MODE = 3e-3


def sized(settings: BranchSettings, training: Examples, pilot: Callable[[BranchSettings], History]) -> BranchSettings:
    """With the usual values scaled. A variant that sets its `steps` gets no pilot, and so takes just those."""
    shared = [
        values[:USUAL_SAMPLES]
        for values, points in zip(training.outputs, training.points, strict=True)
        if points.ndim == 2
    ]
    rich = "basis" in settings.auto and any(
        values.shape[2] > settings.basis
        and principal_axes(values.nan_to_num().flatten(0, 1), settings.basis + 1, SMALLEST_MODE)[0].shape[1]
        > settings.basis
        for values in shared
    )
    short_of_data = False
    if "steps" in settings.auto:
        history = pilot(settings.model_copy(update={"steps": PILOT_STEPS, "loss": "relative", "pairs": None}))
        short_of_data = history.validation[-1] > OVERFIT * history.training[-1]
    if short_of_data:
        # More steps would only fit the samples closer. A wider network under weight decay is smoother between them.
        length, breadth = 2 / 3 * settings.effort**0.5, 2 * settings.effort**0.5
    else:
        length = min(max(len(training) / USUAL_SAMPLES, 1), 16) ** 0.5 * settings.effort
        breadth = (2 if rich else 1) * settings.effort**0.25
    chosen = {
        "steps": max(1, round(settings.steps * length / 100)) * 100,
        "width": max(1, round(settings.width * breadth / 8)) * 8,
        "basis": settings.basis * (2 if rich else 1),
        "weight_decay": WEIGHT_DECAY if short_of_data else 0.0,
    }
    return settings.model_copy(update={name: chosen[name] for name in settings.auto} | {"auto": ()})
