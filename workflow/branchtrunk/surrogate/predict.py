"""The one prediction path, for users and for `evaluate` alike."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Self

import torch
import xarray as xr

from branchtrunk.data.layout import FLAG
from branchtrunk.errors import UserError
from branchtrunk.surrogate.bands import Level
from branchtrunk.surrogate.forward import forward
from branchtrunk.surrogate.given_mesh import checked_at, checked_inputs
from branchtrunk.surrogate.gradient import Wanted, gradient
from branchtrunk.surrogate.on_cloud import OnCloud
from branchtrunk.surrogate.placement import Interpolated, InterpolatedBySample, Placement
from branchtrunk.surrogate.query import Query, checked_points, make_query
from branchtrunk.surrogate.records import is_record, over_record, roll_out
from branchtrunk.surrogate.regrid import regridded, with_coarse_trust
from branchtrunk.surrogate.resampling import on_training_axes
from branchtrunk.surrogate.result import Result
from branchtrunk.surrogate.sensors import Readings, check_meshes, in_training_order, read_sensors, sample_dimension
from branchtrunk.surrogate.stream import Pieces
from branchtrunk.surrogate.trained import Trained

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


class Surrogate:
    """A trained operator, from inputs to outputs in physical units."""

    def __init__(self, model: Trained, guarded: bool = True) -> None:
        """Unless `guarded`, a set of sensors is taken however unlike those of training it is."""
        self.model, self._guarded = model, guarded
        self._own_points: list[Result] = []

    @classmethod
    def load(cls, path: str | PathLike[str], trusted: bool = False) -> Self:
        return cls(Trained.load(Path(path), trusted))

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(field.name for field in each) for each in (self.model.layout.inputs, self.model.layout.outputs)
        )
        return f"<Surrogate {self.model.settings.model}: {inputs} -> {outputs}>"

    def predict(
        self, inputs: xr.Dataset, at: xr.Dataset | None = None, level: float | None = None, whole_field: bool = False
    ) -> xr.Dataset:
        """The outputs for `inputs`, which has the training inputs with or without the sample dimension.

        They lie at the training points, or at the coordinates in `at`. Then `<output>_outside` marks the
        points beyond the trained domain, where the output is NaN.

        With a `level`, that share of true values lies between `<output>_lower` and `<output>_upper`. With
        `whole_field`, that share of samples does so at every point. The bounds of a complex output are complex: their
        real parts bound its real part, and their imaginary parts its imaginary part.
        """
        _check_types(inputs, at)
        inputs, at = self._checked(inputs, at)
        band = _level(level, whole_field)
        if is_record(self.model.layout, inputs):
            return over_record(self.model.layout, inputs, partial(self._predict, at=at, level=band))
        return self._predict(inputs, at, level=band)

    def gradient(self, inputs: xr.Dataset, quantity: Wanted) -> xr.Dataset:
        """The derivatives of one number from each sample, by each input at each sensor of training.

        `quantity` is written as in a sweep, such as `{"max": "T"}`, or is a function from a dict of the outputs as
        torch tensors to a tensor `(sample,)`. Its values come back as the coordinate `quantity`.

        A complex input gets the derivative by its real part, plus `1j` times that by its imaginary part. A
        categorical or boolean input gets none.
        """
        _check_types(inputs, None)
        return gradient(self.model, inputs, quantity)

    def rollout(self, inputs: xr.Dataset, steps: int) -> xr.Dataset:
        """The outputs of that many steps, along `step`, where each step's output is the next one's input."""
        _check_types(inputs, None)
        inputs, _ = self._checked(inputs, None)
        return roll_out(self.model.layout, on_training_axes(self.model, inputs), steps, partial(self._predict, at=None))

    def predict_to(
        self,
        path: str | PathLike[str],
        inputs: xr.Dataset | Paths,
        at: xr.Dataset | str | PathLike[str] | None = None,
        steps: int | None = None,
        level: float | None = None,
        whole_field: bool = False,
    ) -> list[str]:
        """Like `predict`, or with `steps` like `rollout`, but to a file and in bounded memory.

        The ending chooses the format: .nc, .vtu, .vtp, .pvd or .csv. All but NetCDF get a file for each sample.
        `inputs` and `at` may name files, as they do for the command. Returns what the caller should be told.
        """
        # Imported by name, so that an edit to a reader or a writer does not make every evaluation stale.
        write = import_module("branchtrunk.surrogate.to_file").predict_to
        return write(self, Path(path), inputs, at, steps, level, whole_field)

    def pieces(
        self, inputs: xr.Dataset, at: xr.Dataset | None, steps: int | None, level: float | None, whole_field: bool
    ) -> Pieces:
        """Return a prediction or a rollout that is worked out a few samples at a time."""
        _check_types(inputs, at)
        if steps is not None and at is not None:
            raise UserError("A rollout stays at the training points, so it cannot be asked at others.")
        if (band := _level(level, whole_field)) and steps is not None:
            raise UserError("Error bars are calibrated on one step, so a rollout has none.")
        inputs, at = self._checked(inputs, at)
        layout, shared = self.model.layout, list[Result]()
        if record := is_record(layout, inputs):
            assert layout.window
            dim = layout.sample_dim if layout.sample_dim in {*inputs.dims} - {layout.window.along} else None
        elif (dim := sample_dimension(self.model, in_training_order(self.model, inputs))) and at is not None:
            at = checked_points(self.model, at, inputs, dim)

        def piece(given: xr.Dataset, points: xr.Dataset | None) -> xr.Dataset:
            if steps is not None:
                return self.rollout(given, steps)
            return (
                self.predict(given, points, level, whole_field)
                if record
                else self._predict(given, points, shared, band)
            )

        return Pieces(piece, inputs, at, dim, self.model.file_attrs)

    def _checked(self, inputs: xr.Dataset, at: xr.Dataset | None) -> tuple[xr.Dataset, xr.Dataset | None]:
        if not self._guarded:
            return inputs, at
        return checked_inputs(self.model, inputs), None if at is None else checked_at(self.model, at)

    def _predict(
        self, inputs: xr.Dataset, at: xr.Dataset | None, kept: list[Result] | None = None, level: Level | None = None
    ) -> xr.Dataset:
        """`kept` holds what was worked out for these points, if it does not depend on the samples."""
        if at is not None and (finer := regridded(self.model, inputs, at)):
            fine = Surrogate(finer)._on_own_grid(inputs, at, kept, None)
            if not (self.model.trust or level):
                return fine
            coarse = self._on_own_grid(inputs, at if level else None, None, level)
            return with_coarse_trust(fine, coarse, self.model.layout.outputs)
        return self._on_own_grid(inputs, at, kept, level)

    def _on_own_grid(
        self, inputs: xr.Dataset, at: xr.Dataset | None, kept: list[Result] | None, level: Level | None
    ) -> xr.Dataset:
        inputs = in_training_order(self.model, inputs)
        check_meshes(self.model.layout, inputs, sample_dimension(self.model, inputs))
        readings = read_sensors(self.model, inputs, self._guarded)
        kept = self._own_points if at is None else [] if kept is None else kept
        with torch.inference_mode():
            result = kept[0] if kept else self._result(inputs, at, readings)
            if not any(each.by_sample for each in result.placements):
                kept[:] = [result]
            forecast = forward(self.model, readings, result.placements, level)
        return result.dataset(inputs, readings, forecast)

    def _result(self, inputs: xr.Dataset, at: xr.Dataset | None, readings: Readings) -> Result:
        model, dim = self.model, readings.sample_dim or ""
        if at is not None:
            at = checked_points(model, at, inputs, dim)
        queries = [make_query(model, field, inputs, at, dim) for field in model.layout.outputs]
        placements = [_place(model, output, query, inputs, dim) for output, query in enumerate(queries)]
        for each in placements if self._guarded else ():
            each.check_reach()
        return Result(placements, at)


def _place(model: Trained, output: int, query: Query, inputs: xr.Dataset, sample_dim: str) -> Placement:
    field = model.layout.outputs[output]
    if field.on_cloud:
        return OnCloud(model, output, query, inputs, sample_dim)
    if query.native:
        return Placement(model, output, query)
    if query.points.ndim == 3 or any(block.per_sample for block in field.blocks):
        return InterpolatedBySample(model, output, query, inputs, sample_dim)
    return Interpolated(model, output, query)


def _level(share: float | None, whole: bool) -> Level | None:
    if whole and share is None:
        raise UserError("A band for the whole field needs a `level`.")
    return None if share is None else Level(share, whole)


def _check_types(inputs: object, at: object) -> None:
    for name, given in (("inputs", inputs), *([] if at is None else [("at", at)])):
        if not isinstance(given, xr.Dataset):
            raise UserError(f"`{name}` must be an xarray.Dataset, not {type(given).__name__}.")


def flagged_note(count: int, samples: int) -> str:
    return f"{count:,} of {samples:,} samples are unlike those of training" + (f": see {FLAG}." if count else ".")
