"""The points that a trained model keeps, and the boxes around them."""

from collections.abc import Mapping

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from branchtrunk.data.arrays import Variables, field_points
from branchtrunk.data.layout import Field, Layout
from branchtrunk.data.samples import Samples
from branchtrunk.data.units import is_longitude
from branchtrunk.errors import UserError, listing
from branchtrunk.models.settings import ModelSettings
from branchtrunk.surrogate.scaling import Frame
from branchtrunk.training.scales import fit_frame, no_frame


def shared_geometry(training: Samples) -> dict[str, xr.Variable]:
    """See `Trained.geometry`."""
    layout, variables = training.layout, training.variables
    geometry = {name: variables[name].to_base_variable() for name in sorted(layout.geometry) if name in variables}
    for block in layout.blocks:
        for name in (each for each in (*block.coordinates, *block.nodes) if each in geometry):
            each = geometry[name]
            if layout.sample_dim not in each.dims:
                continue
            if block.kind == "moving":
                geometry[name] = each.mean(layout.sample_dim, keep_attrs=True)
            elif block.kind == "cloud":
                geometry[name] = xr.Variable("limit", [np.nanmin(each), np.nanmax(each)], each.attrs)
    return geometry


def fit_frames(
    settings: ModelSettings, layout: Layout, points: Mapping[str, np.ndarray], geometry: Variables
) -> dict[str, Frame]:
    """For each output's training `points`. A model with a space has one box for all that lies in it, inputs too."""
    frames = {
        field.name: fit_frame(field, points[field.name])
        if settings.conditioning or settings.space(layout)
        else no_frame(field)
        for field in layout.outputs
    }
    if space := settings.space(layout):
        box = frames[space.name]
        for field in layout.fields:
            if axes := [*settings.axes_in_space(field, layout).values()]:
                turns = [
                    _turn(name, space.coordinates[axis], geometry)
                    for name, axis in settings.axes_in_space(field, layout).items()
                ]
                frames[field.name] = Frame(box.origin[axes] + turns, box.extent[axes])
    return frames


def _turn(name: str, along: str, geometry: Variables) -> float:
    """What a coordinate has added to the one that it lies along: nothing, or for a longitude whole turns."""
    ours, theirs = geometry[name], geometry[along]
    if is_longitude(name, ours) and is_longitude(along, theirs):
        return 360 * round(float(ours.max() + ours.min() - theirs.max() - theirs.min()) / 720)
    if len(units := {each.attrs.get("units") for each in (ours, theirs)} - {None}) > 1:
        both = listing(sorted(map(str, units)))
        raise UserError(f"'{name}' lies along '{along}', but they are in different units ({both}). Convert it first.")
    return 0


def fixed_sensors(
    settings: ModelSettings, layout: Layout, geometry: Variables, frames: Mapping[str, Frame]
) -> list[Tensor | None]:
    """See `Examples.sensors`."""

    def placed(field: Field) -> Tensor:
        blocks = tuple(each for each in field.blocks if each.coordinates[0] in settings.axes_in_space(field, layout))
        points = field_points(field.model_copy(update={"blocks": blocks}), geometry, "")
        return torch.from_numpy(frames[field.name].forward(points))

    return [placed(field) if field.name in frames and not field.on_cloud else None for field in layout.inputs]
