"""Joins the blocks that VTK has read into one Dataset."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pyvista as pv
import xarray as xr
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_CHAR, VTK_SIGNED_CHAR

from branchtrunk.data.geometry.cells import BLOCK_NAMES, BLOCKS, CELL_ATTRS, CELLS, TYPES
from branchtrunk.data.readers.meshes.connectivity import cell_centres, cell_rows, stacked_rows
from branchtrunk.data.readers.meshes.deferred import deferred_rows
from branchtrunk.data.readers.meshes.sources import NODE_NUMBERS, Part
from branchtrunk.data.reading.request import Request
from branchtrunk.data.reading.times import TIME

GHOSTS = "vtkGhostType"
Labels = Mapping[int, tuple[str, ...]]


def mesh_dataset(parts: list[Part], request: Request, components: Labels) -> xr.Dataset:
    """Blocks keep their own nodes, unless the file numbers the nodes through all its blocks."""
    meshes = [_unstructured(part.mesh) for part in parts]
    points = _joined([np.asarray(each.points) for each in meshes])
    firsts = np.cumsum([0, *(each.n_points for each in meshes)])
    rows = stacked_rows([cell_rows(mesh, first) for mesh, first in zip(meshes, firsts, strict=False)])
    on_nodes = _arrays([each.GetPointData() for each in meshes], [each.n_points for each in meshes], "node", components)
    on_cells = _arrays([each.GetCellData() for each in meshes], [each.n_cells for each in meshes], "cell", components)
    if (numbers := on_nodes.pop(NODE_NUMBERS, None)) is not None:
        _, kept, renumbered = np.unique(numbers[0].values, return_index=True, return_inverse=True)
        points, rows = points[kept], np.append(renumbered, -1).astype(rows.dtype)[rows]
        on_nodes = {name: (values[kept], labels) for name, (values, labels) in on_nodes.items()}
    # A plane mesh is saved with z = 0.
    axes = "xyz" if points[:, 2].any() or {"z", "cell_z"} & {*request.reading.coordinates} else "xy"
    coordinates = {name: xr.Variable("node", points[:, k]) for k, name in enumerate(axes)}
    variables = {}
    if len(rows):
        # Only values on the cells need their centres.
        centres = deferred_rows(partial(cell_centres, points[:, : len(axes)], rows), (len(axes), len(rows)))
        coordinates |= {f"cell_{name}": xr.Variable("cell", centres[k]) for k, name in enumerate(axes)}
        variables[CELLS] = xr.Variable(("cell", "corner"), rows, CELL_ATTRS)
        variables[TYPES] = xr.Variable("cell", _joined([each.celltypes for each in meshes]))
        if len(names := [*dict.fromkeys(part.path for part in parts)]) > 1:
            numbers_of_blocks = np.array([names.index(part.path) for part in parts], dtype=np.int32)
            meanings = " ".join(re.sub(r"\s+", "_", "/".join(each)) for each in names)
            blocks = numbers_of_blocks.repeat([each.n_cells for each in meshes])
            variables[BLOCKS] = xr.Variable("cell", blocks, {BLOCK_NAMES: meanings})
    return _with_arrays(variables, coordinates, on_nodes, on_cells, [part.mesh for part in parts])


def is_grid(parts: list[Part]) -> bool:
    """Whether they are one whole grid along the axes."""
    mesh = parts[0].mesh
    if len(parts) > 1 or mesh.HasAnyGhostCells() or mesh.HasAnyBlankCells() or mesh.HasAnyBlankPoints():
        return False
    return isinstance(mesh, pv.RectilinearGrid) or (
        isinstance(mesh, pv.ImageData) and np.array_equal(mesh.direction_matrix, np.eye(3))
    )


def grid_dataset(mesh: pv.DataSet) -> xr.Dataset:
    """With an axis for each direction in which it has several points. VTK lists x fastest."""
    grid = mesh.cast_to_rectilinear_grid() if isinstance(mesh, pv.ImageData) else mesh
    nodes = {name: np.array(values, dtype=float) for name in "zyx" if len(values := getattr(grid, name)) > 1}
    centres = {f"cell_{name}": (values[1:] + values[:-1]) / 2 for name, values in nodes.items()}

    def on(data: Any, axes: dict[str, np.ndarray]) -> Arrays:
        shape = [*map(len, axes.values())]
        return {
            name: (xr.Variable((*axes, *each.dims[1:]), each.values.reshape(*shape, *each.shape[1:])), labels)
            for name, (each, labels) in _arrays([data], [int(np.prod(shape))], "node", {}).items()
        }

    on_nodes, on_cells = on(mesh.GetPointData(), nodes), on(mesh.GetCellData(), centres)
    coordinates = {name: xr.Variable(name, each) for name, each in (nodes | (centres if on_cells else {})).items()}
    return _with_arrays({}, coordinates, on_nodes, on_cells, [mesh])


Arrays = dict[str, tuple[xr.Variable, tuple[str, ...]]]


def _with_arrays(
    variables: dict[str, xr.Variable],
    coordinates: dict[str, xr.Variable],
    on_nodes: Arrays,
    on_cells: Arrays,
    meshes: list[pv.DataSet],
) -> xr.Dataset:
    """An array whose name is taken gets that of its place before it, as in `cell_p`."""
    whole, fields = Arrays(), [mesh.GetFieldData() for mesh in meshes]
    numbers = [data.GetArray(k) for data in fields for k in range(data.GetNumberOfArrays())]
    for array in (each for each in numbers if each is not None and each.GetName() not in whole):
        # Characters are titles and logs.
        if array.GetDataType() not in (VTK_CHAR, VTK_SIGNED_CHAR) and (values := vtk_to_numpy(array).ravel()).size:
            whole[array.GetName()] = (xr.Variable("component", values).squeeze(), ())
    reserved = {"node", "cell", "corner", CELLS, TYPES, BLOCKS, TIME, *"xyz", "cell_x", "cell_y", "cell_z"}
    for place, arrays in (("node", on_nodes), ("cell", on_cells), ("field", whole)):
        for given, (values, labels) in arrays.items():
            name = given
            while name in variables or (name in reserved and (place != "field" or name in coordinates or name == TIME)):
                name = f"{place}_{name}"
            dims = [f"{name}_component" if dim == "component" else dim for dim in values.dims]
            variables[name] = xr.Variable(dims, values.values)
            if labels:
                coordinates[f"{name}_component"] = xr.Variable(dims[-1], [*labels])
    return xr.Dataset(variables, coordinates)


def _unstructured(mesh: pv.DataSet) -> pv.UnstructuredGrid:
    grid = mesh if isinstance(mesh, pv.UnstructuredGrid) else mesh.cast_to_unstructured_grid()
    if GHOSTS in grid.cell_data:
        # The pieces of a parallel run repeat their neighbours' cells.
        grid = grid.copy()
        grid.RemoveGhostCells()
    return grid


def _arrays(blocks: list[Any], sizes: list[int], dim: str, components: Labels) -> Arrays:
    """With the names of their components. An array is NaN in the blocks that lack it."""
    found: dict[str, dict[int, Any]] = {}
    for block, data in enumerate(blocks):
        for k, array in enumerate(map(data.GetAbstractArray, range(data.GetNumberOfArrays()))):
            found.setdefault(array.GetName() or f"array_{k}", {})[block] = array
    arrays = {}
    for name, own in ((name, own) for name, own in found.items() if name != GHOSTS):
        values = {block: np.asarray(pv.convert_array(array)) for block, array in own.items()}
        first, array = next(iter(values.values())), next(iter(own.values()))
        if any(each.shape != (sizes[block], *first.shape[1:]) for block, each in values.items()):
            raise ValueError(f"its array '{name}' does not have one value for each {dim}")
        lacking = "" if first.dtype.kind == "U" else np.float32(np.nan)
        joined = _joined(
            [values[k] if k in values else np.full((size, *first.shape[1:]), lacking) for k, size in enumerate(sizes)]
        )
        labels = tuple(map(array.GetComponentName, range(count := array.GetNumberOfComponents())))
        labels = labels if count > 1 and all(labels) and len({*labels}) == count else components.get(count, ())
        arrays[name] = (xr.Variable((dim, "component")[: joined.ndim], joined), labels)
    return arrays


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
