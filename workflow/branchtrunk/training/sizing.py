"""Chooses the sizes that a variant leaves open, from the data and from a short pilot run."""

from collections.abc import Callable

from branchtrunk.data.layout import Layout
from branchtrunk.models.decomposition import principal_axes
from branchtrunk.models.iterative import USUAL_SAMPLES, IterativeSettings, lengthening
from branchtrunk.models.network import Examples
from branchtrunk.training.history import History

PILOT_STEPS = 300
CLOUD_PAIRS = 4096
# A pilot whose validation score is this many times its training loss is short of data, and not of steps.
OVERFIT = 1.3
WEIGHT_DECAY = 0.1
# The basis should hold the outputs' modes down to this share of the first.
SMALLEST_MODE = 3e-3


def sized(
    settings: IterativeSettings,
    layout: Layout,
    training: Examples,
    samples: int,
    pilot: Callable[[IterativeSettings], History],
) -> IterativeSettings:
    """With the usual values scaled. A variant that sets its `steps` gets no pilot, and so takes just those."""
    by_shape = settings.usual(layout)
    usual = {name: by_shape.get(name, getattr(settings, name)) for name in settings.auto}
    if "points" in usual and any(field.on_cloud for field in layout.outputs):
        # On a cloud the trunk runs for each sample, and no longer once for all.
        usual["points"] = min(usual["points"], max(1, CLOUD_PAIRS // usual.get("batch", settings.batch)))
        settings = settings.model_copy(update={"points": usual["points"]})
    rich = "basis" in usual and _has_more_modes(training, usual["basis"])
    short_of_data = False
    if "steps" in usual and not by_shape:
        history = pilot(settings.model_copy(update={"steps": PILOT_STEPS, "loss": "relative", "pairs": None}))
        short_of_data = history.validation[-1] > OVERFIT * history.training[-1]
    if short_of_data:
        # More steps would only fit the samples closer. A wider network under weight decay is smoother between them.
        length, breadth = 2 / 3 * settings.effort**0.5, 2 * settings.effort**0.5
    else:
        length = lengthening(samples) * settings.effort
        breadth = (2 if rich else 1) * settings.effort**0.25
    scaled: dict[str, Callable[[float], float]] = {
        "steps": lambda steps: max(1, round(steps * length / 100)) * 100,
        "inner": lambda points: round(points * settings.effort**0.25),
        "anchors": lambda nodes: round(nodes * settings.effort**0.25),
        "width": lambda width: max(1, round(width * breadth / 8)) * 8,
        "basis": lambda basis: basis * (2 if rich else 1),
        "weight_decay": lambda decay: WEIGHT_DECAY if short_of_data else decay,
    }
    return settings.model_copy(
        update={name: scaled[name](value) if name in scaled else value for name, value in usual.items()} | {"auto": ()}
    )


def _has_more_modes(training: Examples, basis: int) -> bool:
    return any(
        principal_axes(values[:USUAL_SAMPLES].float().nan_to_num().flatten(0, 1), basis + 1, SMALLEST_MODE)[0].shape[1]
        > basis
        for values, points in zip(training.outputs, training.points, strict=True)
        if points.ndim == 2 and min(len(values), values.shape[2]) > basis
    )
