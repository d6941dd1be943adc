"""Works out the layout of a user's variables from their header."""

import re

import xarray as xr

from branchtrunk.config.source import Source
from branchtrunk.data.layout import Block, Field, Layout
from branchtrunk.errors import UserError

KEPT_ATTRS = ("units", "long_name", "standard_name", "calendar")
# Plain variables of these names place the nodes of a dimension that has no coordinate.
POSITION_NAMES = {"x", "y", "z", "lon", "lat", "longitude", "latitude"}
CELL_NAMES = re.compile("tri|cell|elem|conn|face|quad|tet|simpl", re.IGNORECASE)
# A dimension up to this long holds components, not points, if it has no coordinate, or only whole numbers.
MOST_UNLABELLED, MOST_NUMBERED = 16, 3


def describe(header: xr.Dataset, source: Source) -> Layout:
    inputs = [_field(header, name, source) for name in source.inputs]
    outputs = [_field(header, name, source) for name in source.outputs]
    moving = dict.fromkeys(block for field in inputs + outputs for block in field.blocks if block.kind == "moving")
    inputs += [
        Field(name=name, dims=block.dims, blocks=(block,), attrs=kept_attrs(header.variables[name]))
        for block in moving
        for name in block.coordinates
        if name not in source.inputs
    ]
    return Layout(sample_dim=source.sample_dim, inputs=tuple(inputs), outputs=tuple(outputs))


def kept_attrs(variable: xr.Variable) -> dict[str, str]:
    return {key: str(variable.attrs[key]) for key in KEPT_ATTRS if key in variable.attrs}


def _dims(header: xr.Dataset, name: str, source: Source) -> tuple[str, ...]:
    return tuple(str(dim) for dim in header.variables[name].dims if dim != source.sample_dim)


def _field(header: xr.Dataset, name: str, source: Source) -> Field:
    variable = header.variables[name]
    if variable.dtype.kind not in "fiub":
        raise UserError(f"'{name}' holds {variable.dtype} values, but inputs and outputs must be real numbers.")
    dims = _dims(header, name, source)
    blocks: list[Block] = []
    component_sizes = {}
    for dim in dims:
        if any(dim in block.dims for block in blocks):
            continue
        if mesh := _mesh(header, dim, dims, source):
            blocks.append(mesh)
        elif _holds_components(header, dim, source):
            component_sizes[dim] = header.sizes[dim]
        else:
            blocks.append(Block(kind="axis", dims=(dim,), shape=(header.sizes[dim],), coordinates=(dim,)))
    return Field(
        name=name, dims=dims, blocks=tuple(blocks), component_sizes=component_sizes, attrs=kept_attrs(variable)
    )


def _holds_components(header: xr.Dataset, dim: str, source: Source) -> bool:
    if dim not in header.variables:
        return header.sizes[dim] <= MOST_UNLABELLED
    index = header.variables[dim]
    if index.dtype.kind in "iu":
        return index.size <= MOST_NUMBERED and "units" not in index.attrs and dim not in source.coordinates
    return index.dtype.kind != "f"


def _mesh(header: xr.Dataset, dim: str, dims: tuple[str, ...], source: Source) -> Block | None:
    """The block that places `dim` by coordinates other than its own index."""
    spans = {str(name): _dims(header, str(name), source) for name in header.variables if name not in header.dims}
    near = [name for name, span in spans.items() if dim in span and set(span) <= set(dims)]
    names = [name for name in source.coordinates if name in near] or [
        name for name in near if _is_position(header, name, spans[name], source)
    ]
    if not names:
        return None
    block_dims = spans[names[0]]
    if any(set(spans[name]) != set(block_dims) for name in names):
        raise UserError(f"The coordinates {names} do not share their dimensions. Choose among them with `coordinates`.")
    shape = tuple(header.sizes[each] for each in block_dims)
    cells = _cells(header, source) if len(block_dims) == 1 and len(names) > 1 else None
    block = Block(kind="mesh", dims=block_dims, shape=shape, coordinates=tuple(names), cells=cells)
    if source.mesh != "auto":
        return block.model_copy(update={"kind": source.mesh})
    if any(source.sample_dim in header.variables[name].dims for name in names):
        # Shared cells or a logical grid show that the numbering is shared. Else assume nothing.
        return block.model_copy(update={"kind": "moving" if cells or len(block_dims) > 1 else "cloud"})
    return block


def _is_position(header: xr.Dataset, name: str, span: tuple[str, ...], source: Source) -> bool:
    on_grid = all(dim in header.variables and header.variables[dim].dtype.kind == "f" for dim in span)
    if on_grid or name in source.inputs + source.outputs:
        return False
    kind = header.variables[name].dtype.kind
    return (name.lower() in POSITION_NAMES and kind in "fiu") or (name in header.coords and kind == "f")


def _cells(header: xr.Dataset, source: Source) -> str | None:
    for name, variable in header.variables.items():
        shaped = variable.ndim == 2 and min(variable.shape) in (3, 4) and source.sample_dim not in variable.dims
        role = variable.attrs.get("cf_role")
        if (
            shaped
            and variable.dtype.kind in "iu"
            and (role == "face_node_connectivity" or (role is None and CELL_NAMES.search(str(name))))
        ):
            return str(name)
    return None
