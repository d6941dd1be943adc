"""Checks a mesh file's mesh, which comes with the inputs or as the points, against the meshes of training."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from branchtrunk.data.geometry.cells import CELLS, numbered
from branchtrunk.data.geometry.matching import NOISE, matching_order
from branchtrunk.data.geometry.whole_mesh import MESH, NODES, is_mesh, placing_axes, with_height
from branchtrunk.data.layout import Field
from branchtrunk.errors import UserError
from branchtrunk.surrogate.trained import Trained


def checked_inputs(model: Trained, inputs: xr.Dataset) -> xr.Dataset:
    if not is_mesh(inputs):
        return inputs
    layout = model.layout
    own = [field for field in layout.outputs if any(block.per_sample for block in field.blocks)]
    inputs = _in_trained_space(model, inputs, [*layout.inputs, *own], own=True)
    if any(block.kind == "moving" and block.cell_types for block in layout.blocks):
        _check_numbering(inputs.variables, model.geometry)
    return inputs


def checked_at(model: Trained, at: xr.Dataset) -> xr.Dataset:
    """Without the results that a mesh file may hold."""
    if not is_mesh(at):
        return at
    kept = {*MESH, *at.dims, *(name for field in model.layout.outputs for name in field.coordinates)}
    at = at.drop_vars([name for name in at.variables if name not in kept])
    return _in_trained_space(model, at, [*model.layout.outputs])


def mesh_to_predict_on(model: Trained, inputs: xr.Dataset) -> xr.Dataset | None:
    """Return a mesh among the inputs that the surrogate does not read, unless it is the mesh of training."""
    layout = model.layout
    read = placing_axes(layout.inputs) or any(block.per_sample for block in layout.blocks)
    if read or not is_mesh(inputs) or not placing_axes(layout.outputs):
        return None
    mesh = inputs.reset_coords()[[name for name in MESH if name in inputs.variables]]
    blocks = {block for field in layout.outputs for block in field.blocks if {*block.coordinates} & {*MESH}}
    if any(not {*block.coordinates} <= {*MESH} for block in blocks):
        # A mesh that deforms in time is not replaced by one that stands still.
        return None
    orders = [matching_order(block, with_height(mesh).variables, model.geometry) for block in blocks]
    if all(order is not None and (np.diff(order) == 1).all() for order in orders):
        _in_trained_space(model, mesh, [*layout.outputs], own=True)
        return None
    return mesh


def _in_trained_space(model: Trained, mesh: xr.Dataset, fields: list[Field], own: bool = False) -> xr.Dataset:
    """Refuse a mesh that extends along an axis that the fields do not have, since it would be flattened.

    A sample's `own` mesh is one that comes with its inputs.
    """
    if not (placing := placing_axes(fields)):
        return mesh
    whole = with_height(mesh)
    ranges = {name: (np.nanmin(whole[name].values), np.nanmax(whole[name].values)) for name in NODES}
    margin = NOISE * max(high - low for low, high in ranges.values())
    from_file = any(block.cell_types for field in fields for block in field.blocks)
    for name in (name for name in NODES if name not in placing):
        low, high = ranges[name]
        known = model.geometry[name].values if name in model.geometry else np.zeros(1)
        if own and model.layout.reading.coordinates and (np.ptp(known) or not from_file):
            # The study has chosen to leave out this coordinate of its own meshes, such as the height of a terrain.
            continue
        # Only a mesh file tells where the plane of training lay.
        if (low < known.min() - margin or high > known.max() + margin) if from_file else high - low > margin:
            place = f"{known.min():g}" + (f" to {known.max():g}" if np.ptp(known) else "")
            trained = f"at {name} = {place}" if from_file else f"without {name}"
            raise UserError(
                f"The mesh has {name} from {low:g} to {high:g}, but the surrogate was trained on flat data {trained}. "
                "Move the mesh into that plane, or train on meshes that leave it."
            )
    return whole if "z" in placing else mesh


def _check_numbering(given: Mapping[Any, xr.Variable], trained: Mapping[str, xr.Variable]) -> None:
    """A moving mesh is known by the numbers of its nodes, so other cells would give wrong values without a sign."""
    ours, theirs = numbered(given[CELLS].values), trained[CELLS].values
    if ours.shape[-2:] != theirs.shape or (ours != theirs).any():
        raise UserError(
            f"The mesh has other cells than the meshes of training, which all had the same {len(theirs):,} cells and "
            "numbered their nodes alike. Move the nodes of one of those, or train with `mesh: cloud`."
        )
