"""The variables of a mesh as the readers of mesh files hand it back, whether or not a field lies on them."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from branchtrunk.data.geometry.cells import BLOCK_NAMES, BLOCKS, CELLS, TYPES
from branchtrunk.data.geometry.shapes import VERTEX
from branchtrunk.data.layout import Field

NODES, CENTRES = ("x", "y", "z"), ("cell_x", "cell_y", "cell_z")
MESH = (*NODES, *CENTRES, CELLS, TYPES, BLOCKS)


def is_mesh(dataset: xr.Dataset) -> bool:
    return all(name in dataset.variables for name in (CELLS, TYPES, "x", "y"))


def placing_axes(fields: Iterable[Field]) -> set[str]:
    """Return which of x, y and z place the fields."""
    return {name.removeprefix("cell_") for field in fields for name in field.coordinates if name in MESH}


def with_cells(dataset: xr.Dataset) -> xr.Dataset:
    """If a mesh file lists only nodes, each is a cell of its own."""
    if CELLS in dataset.variables or "node" not in dataset.dims:
        return dataset
    count = dataset.sizes["node"]
    return dataset.assign({CELLS: (("cell", "corner"), np.arange(count)[:, None]), TYPES: ("cell", [VERTEX] * count)})


def with_height(mesh: xr.Dataset) -> xr.Dataset:
    """The readers leave out a z that is 0 everywhere."""
    flat = [names for names in (NODES, CENTRES) if names[0] in mesh.variables and names[2] not in mesh.variables]
    return mesh.assign_coords({z: mesh.variables[x] * 0 for x, _, z in flat}) if flat else mesh


def stackable(meshes: list[xr.Dataset]) -> list[xr.Dataset]:
    """Return them with the same numbers for blocks of the same name, and padded with NaN to one size."""
    listed = [str(each[BLOCKS].attrs.get(BLOCK_NAMES, "")).split() if BLOCKS in each else [] for each in meshes]
    names = [*dict.fromkeys(name for own in listed for name in own)]
    dims = {dim for name in ("x", CELLS) for dim in meshes[0][name].dims if dim not in meshes[0].indexes}
    most, alike = {dim: max(each.sizes.get(dim, 0) for each in meshes) for dim in dims}, []
    for mesh, own in zip(meshes, listed, strict=True):
        if names:
            numbers = np.array([*map(names.index, own), -1])
            blocks = numbers[mesh[BLOCKS].fillna(-1).values.astype(int)] if own else np.full(mesh[TYPES].shape, -1)
            mesh = mesh.assign({BLOCKS: (mesh[TYPES].dims, blocks, {BLOCK_NAMES: " ".join(names)})})
        widths = {dim: (0, size - mesh.sizes[dim]) for dim, size in most.items() if mesh.sizes.get(dim, size) < size}
        alike.append(mesh.pad(widths, keep_attrs=True) if widths else mesh)
    return alike
