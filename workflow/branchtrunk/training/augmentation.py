"""A data set's symmetries, as they act on scaled examples."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from branchtrunk.data.layout import Layout
from branchtrunk.data.symmetry import Action, Group
from branchtrunk.errors import UserError
from branchtrunk.models.network import Examples
from branchtrunk.surrogate.scaling import Scale
from branchtrunk.training import trial

# True samples cannot make a fit this much worse: times, and also plus.
WORSE_FACTOR, WORSE_BY = 1.5, 0.1


def symmetric_scales(group: Group, family: Mapping[str, Scale]) -> dict[str, Scale]:
    """Scaled samples have the symmetries only if the scales of all of a `family` of fields have them."""
    points = max(each.centre.shape[1] for each in family.values())
    centres = {
        member: np.broadcast_to(
            np.where(np.isnan(each.centre), np.nanmean(each.centre, axis=1, keepdims=True), each.centre),
            (len(each.centre), points),
        )
        for member, each in family.items()
    }
    kept = {member: group.invariant(member, centres) for member in family}
    variances = {
        member: each.spread**2 + (each.spread > 0) * ((centres[member] - kept[member]) ** 2).mean(1, keepdims=True)
        for member, each in family.items()
    }
    return {
        member: Scale(
            np.where(np.isnan(each.centre), np.nan, kept[member]),
            np.sqrt(group.invariant(member, variances, signed=False)),
            each.log_floor,
            np.array(any(other.gappy for other in family.values())),
        )
        for member, each in family.items()
    }


def on_examples(actions: Mapping[str, Action], layout: Layout, marked: Collection[str]) -> dict[str, Action]:
    """The inputs that are `marked` have a second set of components, which says where their gaps are."""
    sizes = {field.name: field.components for field in layout.fields}
    return {name: each.with_marks(sizes) if name in marked else each for name, each in actions.items()}


def moved(examples: Examples, actions: Mapping[str, Action], elements: np.ndarray, samples: Tensor) -> Examples:
    """Those samples, each moved by its element. `actions` has the inputs' and then the outputs', if there are any."""
    values = {name: each.numpy() for name, each in zip(actions, examples.inputs + examples.outputs, strict=False)}
    fields = [torch.from_numpy(actions[name].apply(values, elements, samples.numpy())) for name in values]
    rest = replace(examples, inputs=[], outputs=[]).take(samples)
    return replace(rest, inputs=fields[: len(examples.inputs)], outputs=fields[len(examples.inputs) :])


def check_symmetries(generators: Mapping[str, Action], training: Examples, validation: Examples) -> None:
    """Refuse a symmetry whose samples contradict the true ones. It cannot tell a slight asymmetry."""
    half = training.some(trial.SAMPLES // 2)
    twice, validation = torch.arange(2 * len(half)) % len(half), validation.some(trial.SAMPLES)

    def scores(examples: Examples) -> np.ndarray:
        return np.min([[score for score, _ in fits] for fits in trial.trial_fits(examples, validation)], axis=0)

    plain, count = scores(half), len(next(iter(generators.values()))) - 1
    for number in range(count):
        added = scores(moved(half, generators, np.repeat([0, number + 1], len(half)), twice))
        if len(worse := np.flatnonzero((added > WORSE_FACTOR * plain) & (added > plain + WORSE_BY))):
            name = list(generators)[len(training.inputs) + worse[0]]
            raise UserError(
                f"symmetries.{number} does not hold: the samples that it makes raise a trial fit's error on "
                f"'{name}' from {plain[worse[0]]:.2g} to {added[worse[0]]:.2g}. Check its `negate` and `exchange`, "
                "or remove it."
            )
