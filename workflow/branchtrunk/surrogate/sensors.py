"""Matches a caller's inputs to the sensors of training: by name and coordinate, not by position."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import Variables, arrange, block_points
from branchtrunk.data.interpolation import Interpolation, Nodes
from branchtrunk.data.layout import Block, Field
from branchtrunk.errors import UserError, listing
from branchtrunk.surrogate.coordinates import in_units
from branchtrunk.surrogate.trained import Trained


@dataclass(frozen=True)
class Readings:
    values: list[np.ndarray]
    """`(sample, component, sensor)` for each input."""
    sample_dim: str | None
    """None for one sample without that dimension."""
    interpolated: list[str]

    def __len__(self) -> int:
        return len(self.values[0])


def read_sensors(model: Trained, inputs: xr.Dataset) -> Readings:
    variables = cast(Variables, inputs.variables)
    for field in model.layout.inputs:
        if field.name not in variables:
            raise UserError(f"The inputs have no variable '{field.name}'. They have: {listing(variables) or 'none'}.")
    sample_dim = _sample_dim(model, variables)
    count = inputs.sizes[sample_dim] if sample_dim else 1
    values, interpolated = [], []
    for field in model.layout.inputs:
        reading, moved = _read(model, field, variables, sample_dim or "")
        _check_gaps(model, field, reading, inputs, sample_dim)
        values.append(reading if len(reading) == count else np.broadcast_to(reading, (count, *reading.shape[1:])))
        interpolated += [field.name] if moved else []
    return Readings(values, sample_dim, interpolated)


def _sample_dim(model: Trained, variables: Variables) -> str | None:
    """The one dimension that the inputs have beyond those of a single sample."""
    extra: set[str] = set()
    for field in model.layout.inputs:
        dims = variables[field.name].dims
        extra.update(str(dim) for dim in dims if dim not in field.dims)
        if len(extra) > 1 or any(dim not in dims for dim in field.dims):
            expected = (model.layout.sample_dim, *field.dims)
            raise UserError(f"'{field.name}' has the dimensions {dims}, but had {expected} in training.")
    return extra.pop() if extra else None


def _read(model: Trained, field: Field, variables: Variables, sample_dim: str) -> tuple[np.ndarray, bool]:
    """The values at the sensors, and whether any had to be interpolated."""
    variable = in_units(field.name, variables[field.name], field.attrs)
    for dim, size in field.component_sizes.items():
        if dim in variables and dim in model.geometry:
            variable = variable.isel({dim: _label_order(dim, variables[dim], model.geometry[dim])})
        elif variable.sizes[dim] != size:
            raise UserError(f"'{field.name}' has {variable.sizes[dim]} values along {dim}, but had {size} in training.")
    sizes = [int(np.prod([variable.sizes[dim] for dim in block.dims])) for block in field.blocks]
    values = np.asarray(arrange(variable, [sample_dim, *field.sizes]), dtype=float)
    values = values.reshape(len(values), field.components, *sizes)
    moved = False
    for axis, block in enumerate(field.blocks, start=2):
        if interpolation := _to_sensors(model, field, block, variables, sample_dim):
            values = np.moveaxis(interpolation(np.moveaxis(values, axis, -1)), -1, axis)
            moved |= not interpolation.exact
    return values.reshape(len(values), field.components, field.points), moved


def _label_order(dim: str, given: xr.Variable, trained: xr.Variable) -> list[int]:
    labels, wanted = (
        each.values.astype(str if trained.dtype.kind in "OSU" else float).tolist() for each in (given, trained)
    )
    if missing := [label for label in wanted if label not in labels]:
        raise UserError(f"'{dim}' lacks {listing(missing)}. In training it had: {listing(wanted)}.")
    return list(range(len(labels))) if labels == wanted else [labels.index(label) for label in wanted]


def _to_sensors(
    model: Trained, field: Field, block: Block, variables: Variables, sample_dim: str
) -> Interpolation | None:
    """None where the inputs already lie on the block's sensors, or have no coordinates to say otherwise."""
    shape = tuple(variables[field.name].sizes[dim] for dim in block.dims)
    names = [name for name in block.coordinates if name in variables]
    if block.per_sample or not names:
        if shape != block.shape:
            raise UserError(
                f"'{field.name}' has {shape} points along {block.dims}, but had {block.shape} in training."
                + ("" if block.per_sample else f" Give it the coordinates {block.coordinates}.")
            )
        return None
    if len(names) < len(block.coordinates):
        raise UserError(f"The inputs have the coordinate '{names[0]}', but need all of {block.coordinates}.")
    given = {name: in_units(name, variables[name], model.geometry[name].attrs) for name in names}
    if all(
        each.dims == block.dims and np.array_equal(each.values, model.geometry[name].values)
        for name, each in given.items()
    ):
        return None
    if any(not set(each.dims) <= set(block.dims) for each in given.values()):
        raise UserError(f"The coordinates {block.coordinates} must lie along {block.dims} alone, as in training.")
    source = block.model_copy(update={"shape": shape})
    nodes = Nodes(source, block_points(source, given, sample_dim))
    interpolation = Interpolation([nodes], block_points(block, model.geometry, sample_dim))
    if interpolation.outside.any():
        raise UserError(
            f"'{field.name}' does not cover {interpolation.outside.sum()} of the {block.size} sensors "
            f"along {listing(block.coordinates)}, and is never extrapolated."
        )
    return interpolation


def _check_gaps(model: Trained, field: Field, values: np.ndarray, inputs: xr.Dataset, sample_dim: str | None) -> None:
    if np.isfinite(values).all():
        return
    scale = model.scales[field.name]
    unusable = np.isinf(values) if scale.gappy else ~np.isfinite(values)
    faulty = (unusable & ~np.isnan(scale.centre)).any(axis=(1, 2)) | np.isnan(values).all(axis=(1, 2))
    if faulty.any():
        where = f" in {sample_dim} {listing(inputs[sample_dim].values[np.flatnonzero(faulty)])}" if sample_dim else ""
        raise UserError(f"'{field.name}' is missing or infinite{where}, at sensors that had data in training.")
