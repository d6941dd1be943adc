"""Works out the layout of a user's variables, from their header and their coordinates."""

import numpy as np
import xarray as xr

from branchtrunk.config.reading import Reading
from branchtrunk.config.source import Source
from branchtrunk.data.alignment import with_alignment
from branchtrunk.data.geometry.globe import southernmost
from branchtrunk.data.ingestion.meshes import Variation, find_mesh, own_dims
from branchtrunk.data.layout import Block, Field, Layout, even_step
from branchtrunk.data.series import marked_as_time, with_series
from branchtrunk.data.units import is_longitude, kept_attrs
from branchtrunk.errors import UserError, suggestion

# A dimension up to this long holds components, not points, if it has no coordinate, or only whole numbers.
MOST_UNLABELLED, MOST_NUMBERED = 16, 3


def describe(header: xr.Dataset, source: Source, variation: Variation) -> Layout:
    inputs = [_field(header, name, source, variation) for name in source.inputs]
    outputs = [_field(header, name, source, variation) for name in source.outputs]
    blocks = dict.fromkeys(block for field in inputs + outputs for block in field.blocks)
    if unused := [name for name in source.coordinates if not any(name in block.coordinates for block in blocks)]:
        raise UserError(
            f"coordinates: '{unused[0]}' has the dimensions {header.variables[unused[0]].dims}, and places no input "
            "or output. Each coordinate must be a variable of its own, along dimensions of one of them."
        )
    labelled = [dim for field in inputs + outputs for dim in field.component_sizes]
    labelled += [block.dims[0] for block in blocks if block.kind in ("mesh", "moving") and len(block.dims) == 1]
    labels = {dim: name for dim in labelled if (name := _label_variable(header, dim, source))}
    axes = [block.dims[0] for block in blocks if block.kind == "axis" and block.size > 1]
    descending = [dim for dim in axes if dim in header.indexes and header.indexes[dim].is_monotonic_decreasing]
    inputs += [
        Field(name=name, dims=block.dims, blocks=(block,), attrs=kept_attrs(header.variables[name]))
        for block in blocks
        for name in block.coordinates
        if block.kind == "moving" and name not in source.inputs + block.dims
    ]
    layout = Layout(
        sample_dim=source.sample_dim,
        inputs=tuple(inputs),
        outputs=tuple(outputs),
        descending=tuple(descending),
        labels=labels,
        reading=Reading(**{key: getattr(source, key) for key in Reading.model_fields}),
    )
    layout = with_series(layout, _known_times(header, layout, source))
    return with_alignment(layout, {name: header[name].variable for block in blocks for name in block.coordinates})


def _known_times(header: xr.Dataset, layout: Layout, source: Source) -> dict[str, bool | None]:
    """For each axis, whether the config or else the file says that it is time. None if neither says."""
    dims = [dim for field in layout.fields for dim in field.point_sizes]
    if source.time and source.time not in dims:
        raise UserError(f"time: '{source.time}' is no axis of an input or an output. {suggestion(source.time, dims)}")
    if named := source.time or (source.window and source.window.along):
        return {dim: dim == named for dim in layout.axes}
    periodic = (*(source.periodic or ()), *source.shifted)
    marks = {dim: marked_as_time(header[dim].attrs) for dim in layout.axes}
    return {dim: bool(mark) if dim in periodic else mark for dim, mark in marks.items()}


def _field(header: xr.Dataset, name: str, source: Source, variation: Variation) -> Field:
    variable = header.variables[name]
    if variable.dtype.kind not in "fiubcOSU":
        raise UserError(f"'{name}' holds {variable.dtype} values, but inputs and outputs must be numbers or text.")
    dims = own_dims(header, name, source)
    meshes = {dim: mesh for dim in dims if (mesh := find_mesh(header, dim, dims, source, variation))}
    blocks: list[Block] = []
    component_sizes = {}
    for dim in dims:
        if dim in meshes:
            if any(meshes.get(each) != meshes[dim] for each in meshes[dim].dims):
                raise UserError(f"The points of '{name}' can be placed in several ways. Choose with `coordinates`.")
            blocks += [] if meshes[dim] in blocks else [meshes[dim]]
        elif _holds_components(header, dim, source):
            component_sizes[dim] = header.sizes[dim]
        else:
            period, step = _period(header, dim), even_step(header[dim].values)
            south = southernmost(dim, header[dim].attrs, header[dim].values)
            blocks.append(
                Block(
                    kind="axis",
                    dims=(dim,),
                    shape=(header.sizes[dim],),
                    coordinates=(dim,),
                    period=period,
                    step=step,
                    south=south,
                )
            )
    return Field(
        name=name, dims=dims, blocks=tuple(blocks), component_sizes=component_sizes, attrs=kept_attrs(variable)
    )


def _holds_components(header: xr.Dataset, dim: str, source: Source) -> bool:
    if dim not in header.variables:
        return header.sizes[dim] <= MOST_UNLABELLED or _label_variable(header, dim, source) is not None
    index = header.variables[dim]
    if index.dtype.kind in "iu":
        return index.size <= MOST_NUMBERED and "units" not in index.attrs and dim not in source.coordinates
    return index.dtype.kind != "f"


def _label_variable(header: xr.Dataset, dim: str, source: Source) -> str | None:
    """The dimension's own coordinate, or else a variable that gives each entry a name of its own."""
    if dim in header.variables:
        return dim
    texts = {name: each for name, each in header.variables.items() if each.dims == (dim,) and each.dtype.kind in "OSU"}
    texts = {name: each for name, each in texts.items() if name not in source.inputs + source.outputs}
    return next((str(name) for name, each in texts.items() if len(set(each.values)) == each.size), None)


def _period(header: xr.Dataset, dim: str) -> float | None:
    """360 for longitudes that go round the globe."""
    if dim not in header.variables or not is_longitude(dim, header.variables[dim]) or header.sizes[dim] < 3:
        return None
    turn = np.sort(header.variables[dim].values)
    return 360 if 0 <= turn[0] + 360 - turn[-1] <= 1.5 * np.median(np.diff(turn)) else None
