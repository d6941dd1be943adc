"""Finds the nodes and cells that an output's values lie on, or makes cells for points that have none."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import Variables, positions
from branchtrunk.data.geometry.cells import (
    BLOCKS,
    CELLS,
    TYPES,
    block_cells,
    cells_by_sample,
    corners,
    find_cells,
    numbered,
)
from branchtrunk.data.geometry.shapes import EMPTY, HEXAHEDRON, LINE, QUAD, SHAPES, TETRA, TRIANGLE, VERTEX
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.geometry.whole_mesh import NODES
from branchtrunk.data.layout import Block, Field
from branchtrunk.data.writing.case import Case, plain_name
from branchtrunk.errors import UserError, listing

AXES = {"x": 0, "lon": 0, "longitude": 0, "y": 1, "lat": 1, "latitude": 1, "z": 2}


@dataclass(frozen=True)
class Support:
    """What places an output in space."""

    coordinates: dict[str, xr.Variable]
    cells: Cells | None = None
    """Those that the user's data lists."""
    node_dim: str = ""
    cell_dim: str = ""
    """Only the cells of a mesh file have one, for only they can hold values."""
    blocks: xr.Variable | None = None

    @property
    def key(self) -> frozenset[tuple[str, frozenset[object]]]:
        """Outputs with the same key fit in one file."""
        return frozenset((name, frozenset(each.dims)) for name, each in self.coordinates.items())


@dataclass(frozen=True)
class Mesh:
    """A support at one time, as VTK wants it."""

    points: np.ndarray
    """`(point, 3)`, without a cloud's padding."""
    cells: Cells
    point_sizes: dict[str, int]
    """The dimensions that flatten to the points with their padding."""
    cell_sizes: dict[str, int]
    real_points: np.ndarray
    real_cells: np.ndarray


def find_support(case: Case, field: Field, names: list[str]) -> Support:
    """`names` are the output's coordinates in space."""
    given = {name: case.fields.variables[name] for name in names}
    coordinates = {plain_name(name): each for name, each in given.items()}
    block = next((each for each in field.blocks if each.kind != "axis"), None)
    replaced = any(name in case.at for name in (block.coordinates if block else names))
    source = case.at if replaced else case.geometry
    dims = {dim for each in given.values() for dim in each.dims}
    if {CELLS, TYPES, "x"} <= {*source} and dims & {*(along := (source["x"].dims[-1], source[TYPES].dims[-1]))}:
        beside = {name: each for name, each in coordinates.items() if not {*each.dims} & {*along}}
        nodes = {name: given.get(name, source[name]) for name in NODES if name in source and name not in beside}
        cells = Cells(numbered(source[CELLS].values), numbered(source[TYPES].values).clip(EMPTY))
        return Support(beside | nodes, cells, str(along[0]), str(along[1]), source.get(BLOCKS))
    placing = tuple(name for name in (block.coordinates if block else names) if name in given)
    spans = {given[name].dims for name in placing}
    if len(placing) < 2 or len(spans) > 1 or len(span := spans.pop()) != 1:
        return Support(coordinates)
    listed = Block(kind="mesh", dims=(str(span[0]),), shape=given[placing[0]].shape, coordinates=placing)
    return Support(coordinates, _untyped_cells(listed, None if replaced else block, source), listed.dims[0])


def build_mesh(support: Support, frame: Mapping[str, int], structured: bool = True) -> Mesh:
    """`frame` chooses the time. Points without listed cells are joined as a grid if they are one and `structured`."""
    coordinates = {name: each.isel(frame, missing_dims="ignore") for name, each in support.coordinates.items()}
    sizes = {str(dim): size for each in coordinates.values() for dim, size in each.sizes.items()}
    if support.cells:
        sizes[support.node_dim] = sizes.pop(support.node_dim)
    points = np.zeros((prod(sizes.values()), 3))
    points[:, _axes(coordinates)] = positions([*coordinates], coordinates, sizes, "")
    cell_sizes = {}
    if support.cells:
        layers = {dim: size for dim, size in sizes.items() if dim != support.node_dim}
        cells = _repeated(support.cells, prod(layers.values()), sizes[support.node_dim])
        cell_sizes = layers | {support.cell_dim: len(support.cells.types)}
    elif not (structured and (grid := _grid_cells(coordinates, sizes, points))):
        cells = Cells(np.arange(len(points))[:, None], np.full(len(points), VERTEX))
    else:
        cells = grid
    if cells.corners.max(initial=-1) >= len(points):
        raise UserError(f"A cell has the corner {cells.corners.max()}, but the mesh has {len(points)} nodes.")
    real = np.asarray(np.isfinite(points).all(axis=1))
    # The entry that is appended stands for the corner -1.
    whole = (cells.types != EMPTY) & np.append(real, True)[cells.corners].all(axis=1)
    numbers = np.append(np.cumsum(real) - 1, -1)
    return Mesh(points[real], Cells(numbers[cells.corners[whole]], cells.types[whole]), sizes, cell_sizes, real, whole)


def _untyped_cells(listed: Block, own: Block | None, source: Variables) -> Cells | None:
    """Triangles, quadrilaterals or tetrahedra: those of the output's `own` block, or any that `source` lists."""
    if own:
        known = own.cells and own.cells in source and not own.cell_types
        cells = next(cells_by_sample(own.model_copy(update={"shape": listed.shape}), source, "")) if known else None
    elif (name := find_cells(source, listed.dims[0], listed.size, "")) and (
        found := corners(source[name], listed.size)
    ) is not None:
        cells = block_cells(listed.model_copy(update={"cells": name}), {name: found})
    else:
        return None
    if cells is None or cells.corners.shape[1] != 4:
        return cells
    # A triangle among quadrilaterals repeats a corner.
    rows = cells.corners.copy()
    short = (cells.types != EMPTY) & (rows[:, 3:] == rows[:, :3]).any(axis=1)
    rows[short, 3] = -1
    types = np.where(short, TRIANGLE, cells.types)
    # Cells that fill a volume have no triangles among them, so these are a surface.
    return replace(cells, corners=rows, types=np.where(short.any() & (types == TETRA), QUAD, types))


def _axes(coordinates: Variables) -> list[int]:
    """Return which of x, y and z each coordinate becomes. Those that do not say take the free ones in order."""
    if len(coordinates) > 3:
        raise UserError(f"A VTK file has no room for the coordinates {listing(coordinates)}. Write a .nc or .csv file.")
    chosen: dict[str, int] = {}
    for name, each in coordinates.items():
        axis = AXES.get(name.lower(), AXES.get(str(each.attrs.get("axis")).lower()))
        if axis is not None and axis not in chosen.values():
            chosen[name] = axis
    free = (axis for axis in range(3) if axis not in chosen.values())
    return [chosen[name] if name in chosen else next(free) for name in coordinates]


def _repeated(cells: Cells, layers: int, nodes: int) -> Cells:
    """A mesh with an axis of levels beside it lies once at each level."""
    shifted = np.where(cells.corners < 0, -1, cells.corners + nodes * np.arange(layers)[:, None, None])
    return Cells(shifted.reshape(-1, cells.corners.shape[1]), np.tile(cells.types, layers))


def _grid_cells(coordinates: Variables, sizes: dict[str, int], points: np.ndarray) -> Cells | None:
    """Return the lines, quadrilaterals or hexahedra of a plain or a logical grid, or None for a list of points."""
    index = np.arange(len(points)).reshape([*sizes.values()])
    for axis, dim in enumerate(sizes):
        along = [each for each in coordinates.values() if each.dims == (dim,)]
        if len(along) > 1:
            return None
        index = index.take(np.argsort(along[0].values), axis) if along else index
    index = index.squeeze()
    if not 1 <= index.ndim <= 3:
        return None
    kind = (LINE, QUAD, HEXAHEDRON)[index.ndim - 1]
    windows = [tuple(slice(1, None) if far else slice(-1) for far in corner) for corner in SHAPES[kind].corners]
    rows = np.stack([index[window].ravel() for window in windows], axis=1)
    if kind == HEXAHEDRON:
        # VTK gives a cell a negative volume if its corners turn the wrong way.
        first, second, third = (points[rows[:, corner]] - points[rows[:, 0]] for corner in (1, 3, 4))
        rows = np.roll(rows, 4, axis=1) if np.nansum(np.cross(first, second) * third) < 0 else rows
    return Cells(rows, np.full(len(rows), kind))
