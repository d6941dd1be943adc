"""Moves inputs that come on another grid or mesh to the sensors of training."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import Variables, block_points
from branchtrunk.data.encoding import along_last
from branchtrunk.data.geometry.cells import stored_topology
from branchtrunk.data.geometry.matching import matching_order
from branchtrunk.data.layout import Block, Field
from branchtrunk.data.reading.missing import masked
from branchtrunk.data.units import as_dates, like_coordinate
from branchtrunk.errors import UserError, listing
from branchtrunk.surrogate.interpolation import Interpolation
from branchtrunk.surrogate.stencils import Nodes
from branchtrunk.surrogate.trained import Trained


def at_sensors(
    model: Trained, field: Field, blocks: Sequence[Block], values: np.ndarray, variables: Variables, sample_dim: str
) -> tuple[np.ndarray, bool]:
    """`(sample, component, *blocks, ...)` at the sensors of training."""
    moved = False
    for axis, block in enumerate(blocks, start=2):
        if interpolation := _to_sensors(model, field, block, variables, sample_dim):
            values = np.moveaxis(interpolation(np.moveaxis(values, axis, -1)), -1, axis)
            moved |= not interpolation.exact
    return values, moved


def on_training_axes(model: Trained, inputs: xr.Dataset) -> xr.Dataset:
    """Interpolated along the axes that the outputs have too, so that an output can stand in for an input."""
    shared = [block for field in model.layout.outputs for block in field.blocks if block.kind == "axis"]
    for block in dict.fromkeys(shared):
        dim, variables = block.dims[0], cast(Variables, inputs.variables)
        fields = [field for field in model.layout.inputs if block in field.blocks and field.name in variables]
        if not fields or any(dim not in variables[field.name].dims for field in fields):
            continue
        move = _to_sensors(model, fields[0], block, variables, "")
        if move and not (move.exact and inputs.sizes[dim] == block.size):
            moved = {
                field.name: along_last(field, masked(variables[field.name]).transpose(..., dim), move)
                for field in fields
            }
            inputs = inputs.drop_dims(dim).assign(moved).assign_coords({dim: as_dates(model.geometry[dim])})
            inputs = inputs.isel({dim: slice(None, None, -1)}) if dim in model.layout.descending else inputs
    return inputs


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
    given = {name: like_coordinate(name, variables[name], model.geometry[name]) for name in names}
    if all(
        each.dims == block.dims and np.array_equal(each.values, model.geometry[name].values)
        for name, each in given.items()
    ):
        return None
    if any(not set(each.dims) <= set(block.dims) for each in given.values()):
        raise UserError(f"The coordinates {block.coordinates} must lie along {block.dims} alone, as in training.")
    if (order := matching_order(block, given, model.geometry)) is not None:
        # These are the sensors, with rounded coordinates or in another order.
        if (np.diff(order) == 1).all():
            return None
        if len(block.dims) == 1:
            given = {name: model.geometry[name][np.argsort(order)] for name in names}
    own = block.model_copy(update={"shape": shape})
    nodes = Nodes.of(own, given | (_own_cells(own, variables) if order is None else {}))
    interpolation = Interpolation([nodes], block_points(block, model.geometry, sample_dim))
    if interpolation.outside.any():
        name = block.coordinates[0]
        ours, theirs = (each[name].values for each in (given, model.geometry))
        spans = f"Its {name} spans {ours.min():g} to {ours.max():g}, and theirs {theirs.min():g} to {theirs.max():g}"
        raise UserError(
            f"'{field.name}' does not cover {interpolation.outside.sum()} of the {block.size} sensors "
            f"along {listing(block.coordinates)}, and is never extrapolated. {spans}."
        )
    return interpolation


def _own_cells(block: Block, variables: Variables) -> dict[str, xr.Variable]:
    """Return the cells and the nodes of the inputs' mesh, if they have one that fits their points."""
    if not (block.cells and block.cell_types) or not all(name in variables for name in block.nodes):
        return {}
    found = {name: variables[name] for name in block.topology if name in variables}
    if not {block.cells, block.cell_types} <= {*found} or found[block.cells].ndim != 2:
        return {}
    if any(found[name].ndim != 1 for name in block.nodes if name in found):
        return {}
    nodes = variables[(block.nodes or block.coordinates)[0]].size
    return found | stored_topology(block, found, "") if found[block.cells].max() < nodes else {}
