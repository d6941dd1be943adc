"""Turns samples into what a network trains on. Only the training and validation sets have a say."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
import xarray as xr

from branchtrunk.data.arrays import field_points
from branchtrunk.data.layout import Field
from branchtrunk.data.samples import Samples
from branchtrunk.data.symmetry import Action, group_actions
from branchtrunk.metrics import Yardstick
from branchtrunk.models.network import Examples, expand, sensor_values
from branchtrunk.models.ridge import Targets, kernel_ridge, matern, squared_distances
from branchtrunk.models.settings import ModelSettings
from branchtrunk.surrogate.scaling import Scale
from branchtrunk.training.scales import candidate_scales, fit_frame, no_frame, no_scale

# A small kernel fit stands in for the model when scalings are compared.
TRIAL_SAMPLES, TRIAL_MODES, TRIAL_LENGTHS = 400, 32, (2, 8, 64)
# Another scaling replaces the plain one only if it scores better than this share of it.
CLEAR_GAIN = 0.95
# Modes are fitted to about this many samples moved by the symmetries.
MOVED_SAMPLES = 2000


class Conditioning:
    def __init__(self, settings: ModelSettings, training: Samples, validation: Samples) -> None:
        layout = self.layout = training.layout
        self.geometry = shared_geometry(training)
        self.actions = group_actions(layout) if settings.augments and layout.symmetries else {}
        values = {field.name: training.values(field) for field in layout.fields}
        candidates = {
            field.name: candidate_scales(
                field, values[field.name], self.actions.get(field.name), field in layout.inputs
            )
            for field in layout.fields
        }
        self.scales = {name: each[0] for name, each in candidates.items()}
        self.frames = {field.name: fit_frame(field, self._points(field, training)) for field in layout.outputs}
        if not settings.conditioning:
            self.scales = {name: no_scale(each) for name, each in self.scales.items()}
            self.frames = {field.name: no_frame(field) for field in layout.outputs}
        self._yardsticks = {
            field.name: Yardstick.of(values[field.name], not field.on_cloud) for field in layout.outputs
        }
        self.training, self.validation = self._examples(training), self._examples(validation)
        if settings.conditioning and not any(field.on_cloud for field in layout.outputs):
            self._choose(candidates, training, validation)

    def field_actions(self) -> list[Action] | None:
        return [self.actions[field.name] for field in self.layout.fields] if self.actions else None

    @cached_property
    def moved_training(self) -> Examples:
        """The training set as the loop will see it: each sample moved by a random symmetry."""
        if not (actions := self.field_actions()):
            return self.training
        samples = torch.arange(max(len(self.training), MOVED_SAMPLES)) % len(self.training)
        elements = np.random.default_rng(0).integers(len(actions[0].sign), size=len(samples))
        examples = self.training.take(samples)
        moved = [
            torch.from_numpy(action.apply(each.numpy(), elements))
            for action, each in zip(actions, examples.inputs + examples.outputs, strict=True)
        ]
        return replace(examples, inputs=moved[: len(examples.inputs)], outputs=moved[len(examples.inputs) :])

    def _points(self, field: Field, samples: Samples) -> np.ndarray:
        return field_points(field, samples.variables if field.on_cloud else self.geometry, self.layout.sample_dim)

    def _examples(self, samples: Samples) -> Examples:
        inputs = [self.scales[field.name].as_input(samples.values(field)) for field in self.layout.inputs]
        outputs, points, weights = [], [], []
        for field in self.layout.outputs:
            values, scale = samples.values(field), self.scales[field.name]
            outputs.append(scale.forward(values))
            points.append(self.frames[field.name].forward(self._points(field, samples)))
            # An error in a logarithm is a relative error already.
            relative = self._yardsticks[field.name].weights(values) * scale.spread[:, 0]
            weights.append(np.where(scale.log_floor[:, 0] > 0, field.points**-0.5, relative))
        return Examples(*([torch.from_numpy(each) for each in part] for part in (inputs, outputs, points, weights)))

    def _choose(self, candidates: dict[str, list[Scale]], training: Samples, validation: Samples) -> None:
        """Take another scaling for each field in turn, if it does clearly better on the validation set."""
        best = None
        for field in self.layout.outputs + self.layout.inputs:
            for scale in candidates[field.name][1:]:
                best = best or self._trial(validation)
                before = self.scales[field.name], self.training, self.validation
                self.scales[field.name] = scale
                self.training, self.validation = self._examples(training), self._examples(validation)
                if (score := self._trial(validation)) < CLEAR_GAIN * best:
                    best = score
                else:
                    self.scales[field.name], self.training, self.validation = before

    def _trial(self, validation: Samples) -> float:
        """The score, in physical units, of a small kernel fit with the present scalings."""
        few = self.training.take(
            torch.randperm(len(self.training), generator=torch.Generator().manual_seed(0))[:TRIAL_SAMPLES]
        )
        outputs = [Targets(output, few, self.validation, TRIAL_MODES) for output in range(len(few.outputs))]
        centres, probes = (
            sensor_values([each / each.shape[2] ** 0.5 for each in part.inputs]) for part in (few, self.validation)
        )
        radius = float(centres.square().sum(dim=1).mean().sqrt()) or 1
        among, across = squared_distances(centres, centres), squared_distances(probes, centres)
        scores = []
        for length in TRIAL_LENGTHS:
            cross = matern(across, length * radius)
            fits = kernel_ridge(matern(among, length * radius), cross, outputs)
            scores.append(
                sum(
                    self._yardsticks[field.name].score(
                        self.scales[field.name].backward(expand(cross @ weights + targets.mean, targets.modes).numpy()),
                        validation.values(field),
                    )
                    for field, targets, (_, weights) in zip(self.layout.outputs, outputs, fits, strict=True)
                )
            )
        return min(scores)


def shared_geometry(training: Samples) -> dict[str, xr.Variable]:
    """See `Trained.geometry`."""
    layout, variables = training.layout, training.variables
    geometry = {name: variables[name].to_base_variable() for name in sorted(layout.geometry) if name in variables}
    for block in layout.blocks:
        for name in block.coordinates:
            each = geometry[name]
            if layout.sample_dim not in each.dims:
                continue
            if block.kind == "moving":
                geometry[name] = each.mean(layout.sample_dim, keep_attrs=True)
            elif block.kind == "cloud":
                geometry[name] = xr.Variable("limit", [np.nanmin(each), np.nanmax(each)], each.attrs)
    return geometry
