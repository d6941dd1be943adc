"""Turns samples into what a network trains on. Only the training and validation sets have a say."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from branchtrunk.data.arrays import field_points
from branchtrunk.data.layout import Field
from branchtrunk.data.samples import Samples
from branchtrunk.data.symmetry import Action, Group
from branchtrunk.metrics import Yardstick
from branchtrunk.models.lattice import on_lattice
from branchtrunk.models.network import Examples
from branchtrunk.models.settings import ModelSettings
from branchtrunk.surrogate.scaling import Scale
from branchtrunk.training import trial
from branchtrunk.training.augmentation import check_symmetries, moved, on_examples
from branchtrunk.training.geometry import fit_frames, fixed_sensors, shared_geometry
from branchtrunk.training.treatments import Treated, Treatments

# Another treatment replaces the plain one only if it scores better than this share of it.
CLEAR_GAIN = 0.95
# Modes are fitted to about this many samples moved by the symmetries.
MOVED_SAMPLES = 2000
# Of an output on a larger cloud, training uses this many random points of each sample.
MOST_CLOUD_POINTS = 2**14


class Conditioning:
    def __init__(
        self,
        settings: ModelSettings,
        training: Samples,
        validation: Samples,
        outputs: Mapping[str, Scale] | None = None,
    ) -> None:
        """Given the scales of the `outputs`, it reads only the labels that the settings ask for.

        The examples then have the outputs of just their first samples, or of none.
        """
        self._given = outputs or {}
        layout = self.layout = training.layout
        self.geometry, self._settings, self._splits = shared_geometry(training), settings, (training, validation)
        self._group = Group(layout) if settings.augments and layout.symmetries else None
        self._generators = self._group.generators() if self._group else {}
        counts = (settings.labelled or 0, len(validation) if settings.labelled else 0)
        labels = (
            [each.take(np.arange(min(count, len(each)))) for each, count in zip(self._splits, counts, strict=True)]
            if outputs
            else self._splits
        )
        self._values = {
            field.name: [each.values(field) for each in (labels if field in layout.outputs else self._splits)]
            for field in layout.fields
        }
        self.frames = fit_frames(
            settings, layout, {field.name: self._points(field, training) for field in layout.outputs}, self.geometry
        )
        self._areas = {field.name: training.areas(field) for field in layout.outputs}
        self._yardsticks = {
            field.name: Yardstick.of(self._values[field.name][0], not field.on_cloud, self._areas[field.name])
            for field in layout.outputs
            if not outputs
        }
        variables = [each.variables for each in self._splits]
        self._treatments = Treatments(
            settings,
            layout,
            self._values,
            variables,
            self.geometry,
            self.frames,
            self._group,
            self._generators,
            self._given,
        )
        candidates = {field.name: self._treatments.of(field) for field in layout.outputs + layout.inputs}
        treated = {name: next(each) for name, each in candidates.items()}
        self._on_clouds = any(field.on_cloud for field in layout.outputs)
        self._lattices: list[Examples] = []
        # The trial fit cannot read the sensors of a cloud themselves.
        if (
            settings.conditioning
            and not outputs
            and not any(each.on_cloud and each.name in self.frames for each in layout.inputs)
        ):
            tried = layout.inputs if self._on_clouds else layout.outputs + layout.inputs
            treated = self._choose(treated, {field.name: candidates[field.name] for field in tried})
        self.regressions = {name: each.regression for name, each in treated.items() if each.regression}
        self.scales = {name: each.scale for name, each in treated.items()}
        self.training, self.validation = self._examples(treated)

    @property
    def is_constrained(self) -> bool:
        """Whether more than the samples' moments decide the scales."""
        return bool(self._group) or not self._settings.conditioning

    def plain_scale(self, field: Field) -> Scale:
        return next(self._treatments.of(field)).scale

    def rescale(self, scales: Mapping[str, Scale]) -> None:
        self.scales |= scales
        self.training, self.validation = map(self.examples, self._splits)

    def examples(self, samples: Samples) -> Examples:
        """Further samples, treated alike."""
        values = {field.name: [samples.values(field)] for field in samples.layout.fields}
        treatments = replace(self._treatments, layout=samples.layout, values=values, variables=[samples.variables])
        treated = {
            field.name: treatments.again(field, self.scales[field.name], self.regressions.get(field.name))
            for field in samples.layout.fields
        }
        return self._split_examples(samples, values, treated, 0)

    @property
    def _marked(self) -> list[str]:
        return [each.name for each in self.layout.inputs if self.scales[each.name].gappy] + [*self.regressions]

    @cached_property
    def actions(self) -> dict[str, Action]:
        """On the examples' inputs and then their outputs. Empty without augmentation."""
        return on_examples(self._group.actions(), self.layout, self._marked) if self._group else {}

    @cached_property
    def moved_training(self) -> Examples:
        """The training set as the loop will see it: each sample moved by a random symmetry."""
        if not self.actions:
            return self.training
        samples = torch.arange(max(len(self.training), MOVED_SAMPLES)) % len(self.training)
        elements = np.random.default_rng(0).integers(len(next(iter(self.actions.values()))), size=len(samples))
        if not self._given:
            return moved(self.training.take(samples), self.actions, elements)
        actions = {field.name: self.actions[field.name] for field in self.layout.inputs}
        return moved(replace(self.training, outputs=[], weights=[]).take(samples), actions, elements)

    def check_symmetries(self) -> None:
        if self._group and not self._given and not self._on_clouds:
            check_symmetries(on_examples(self._generators, self.layout, self._marked), self.training, self.validation)

    def _points(self, field: Field, samples: Samples) -> np.ndarray:
        return field_points(field, samples.variables if field.on_cloud else self.geometry, self.layout.sample_dim)

    def _examples(self, treated: dict[str, Treated]) -> Iterator[Examples]:
        """Of the training set, and of the validation set."""
        return (self._split_examples(each, self._values, treated, split) for split, each in enumerate(self._splits))

    def _split_examples(
        self, samples: Samples, raw: Mapping[str, list[np.ndarray]], treated: dict[str, Treated], split: int
    ) -> Examples:
        inputs = [treated[field.name].values[split] for field in self.layout.inputs]
        parts = [
            self._output(
                field, raw[field.name][split], treated[field.name].values[split], treated[field.name].scale, samples
            )
            for field in samples.layout.outputs
        ]
        values, outputs, points, weights = (
            [torch.from_numpy(each) for each in part] for part in (inputs, *zip(*parts, strict=True))
        )
        roots = [None if each is None else torch.from_numpy(each).sqrt() for each in self._areas.values()]
        return Examples(
            values,
            outputs,
            points,
            weights,
            roots,
            fixed_sensors(self._settings, self.layout, self.geometry, self.frames),
        )

    def _output(
        self, field: Field, raw: np.ndarray, values: np.ndarray, scale: Scale, samples: Samples
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Its values, points and weights."""
        points = self.frames[field.name].forward(self._points(field, samples))
        if self._given:
            return values, points, np.full((len(values), 1), field.points**-0.5)
        # An error in a logarithm is a relative error already.
        relative = self._yardsticks[field.name].weights(raw) * scale.spread[:, 0]
        weights = np.where(scale.log_floor[:, 0] > 0, field.points**-0.5, relative)
        if points.ndim == 2 or field.points <= MOST_CLOUD_POINTS:
            return values, points, weights
        kept = np.sort(np.random.default_rng(0).choice(field.points, MOST_CLOUD_POINTS, replace=False))
        return values[..., kept], points[:, kept], weights * (field.points / len(kept)) ** 0.5

    def _choose(self, treated: dict[str, Treated], others: dict[str, Iterator[Treated]]) -> dict[str, Treated]:
        """Take another treatment for each field in turn, if it does clearly better on the validation set."""
        best = None
        for name, candidates in others.items():
            for candidate in candidates:
                best = best or self._trial(treated)
                if (score := self._trial(treated | {name: candidate})) < CLEAR_GAIN * best:
                    best, treated = score, treated | {name: candidate}
        return treated

    def _trial(self, treated: dict[str, Treated]) -> float:
        """The score in physical units, which do not depend on the scaling."""
        training, validation = self._examples(treated)
        if self._on_clouds:
            # The outputs keep their scaling, so scores on the lattice can be compared.
            parts = trial.few(training), trial.few(validation)
            self._lattices = self._lattices or [on_lattice(each) for each in parts]
            fitted = (replace(lattice, inputs=each.inputs) for lattice, each in zip(self._lattices, parts, strict=True))
            return min(sum(score for score, _ in fits) for fits in trial.trial_fits(*fitted))
        return min(
            sum(
                self._yardsticks[field.name].score(
                    treated[field.name].scale.backward(predicted.numpy()), self._values[field.name][1]
                )
                for field, (_, predicted) in zip(self.layout.outputs, fits, strict=True)
            )
            for fits in trial.trial_fits(trial.few(training), validation)
        )
