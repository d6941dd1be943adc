"""The cells that join a mesh's nodes."""

import re
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import cast

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import block_points, positions
from branchtrunk.data.geometry.shapes import EMPTY, QUAD, TETRA, TRIANGLE
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.layout import Block

NAMES = re.compile("tri|cell|elem|conn|face|quad|tet|simpl", re.IGNORECASE)
ROLE = "face_node_connectivity"
CELL_ATTRS = {"cf_role": ROLE, "start_index": 0}
# What the readers of mesh files call the variables of `Block`, and the attribute that names the blocks.
CELLS, TYPES, BLOCKS, BLOCK_NAMES = "cells", "cell_type", "cell_block", "flag_meanings"
# The attribute of `TYPES` that names the coordinates of the nodes, where they are not `x`, `y` and `z`.
NODE_NAMES = "node_coordinates"
# Tetrahedra list about 24 corners for each node, and triangles 6.
MOST_PER_NODE = 40


def find_cells(
    variables: Mapping[str, xr.Variable], dim: str, nodes: int, sample_dim: str, by_sample: bool = False
) -> str | None:
    """The variable that lists the corners of this mesh's cells. A file may hold those of other meshes.

    With `by_sample` it is looked for among those that have the sample dimension, in the first sample.
    """
    ranked = sorted(
        variables.items(), key=lambda item: (item[1].attrs.get("cf_role") != ROLE, not NAMES.search(item[0]))
    )
    for name, variable in ranked:
        role = variable.attrs.get("cf_role")
        named = role == ROLE or (role is None and NAMES.search(name))
        if not (named or role is None) or (sample_dim in variable.dims) != by_sample or dim in variable.dims:
            continue
        variable = variable.isel({sample_dim: 0}, missing_dims="ignore")
        shaped = variable.ndim == 2 and min(variable.shape) in (3, 4) and variable.dtype.kind in "fiu"
        if (
            shaped
            and (named or _joins_nodes(variable, nodes))
            and (_is_listing(variable, nodes) if by_sample else corners(variable, nodes) is not None)
        ):
            return name
    return None


def _joins_nodes(cells: xr.Variable, nodes: int) -> bool:
    """Whether the values alone show cells: rows of distinct numbers, which together skip no node and share some."""
    if "units" in cells.attrs or cells.size > MOST_PER_NODE * nodes:
        return False
    rows = cells.values.T if cells.shape[0] < cells.shape[1] else cells.values
    rows = rows[(rows[:, :3] >= 0).all(axis=1) & (rows[:, 0] != rows[:, -1])]
    used = np.unique(rows[rows >= 0])
    distinct = (np.diff(np.sort(rows[:, :3], axis=1), axis=1) > 0).all()
    return bool(distinct and nodes / 8 < len(used) < rows.size and used[0] <= 1 and (np.diff(used) == 1).all())


def _is_listing(cells: xr.Variable, nodes: int) -> bool:
    """How much of a cloud is padding is not known here, so its cells need not join most nodes."""
    numbers = cells.values[cells.values >= 0]
    return bool(len(numbers) and (numbers % 1 == 0).all() and numbers.max() <= nodes)


def numbered(cells: np.ndarray, least: int = -1) -> np.ndarray:
    """With `least` for the NaN that pads them. Whole numbers that need no change are not copied."""
    if cells.dtype.kind in "iu" and cells.size and cells.min() >= least:
        return cells.astype(np.int32, copy=False)
    return np.where(cells >= 0, cells, np.int32(least)).astype(np.int32, copy=False)


def stored_topology(block: Block, variables: Mapping[str, xr.Variable], sample_dim: str) -> dict[str, xr.Variable]:
    """Return those of a block's cells, types and blocks that are given, as a study's samples hold them."""
    stored = {}
    for name in (each for each in (block.cells, block.cell_types, block.cell_blocks) if each in variables):
        assert name
        given = variables[name].to_base_variable()
        if block.cell_types:
            given = (
                given.set_dims((sample_dim, *(dim for dim in given.dims if dim != sample_dim)))
                if block.kind == "cloud"
                else given
            )
            values = numbered(given.values, EMPTY if name == block.cell_types else -1)
            stored[name] = xr.Variable(given.dims, values, CELL_ATTRS if name == block.cells else given.attrs)
        elif block.kind == "cloud":
            stored[name] = own_corners(given, sample_dim, block.size)
        else:
            stored[name] = cast(xr.Variable, corners(given, block.size))
    return stored


def own_corners(cells: xr.Variable, sample_dim: str, nodes: int) -> xr.Variable:
    """`(sample, cell, corner)` of a cloud, counted from 0 in each sample, and padded with rows of -1."""
    dims = sorted((dim for dim in cells.dims if dim != sample_dim), key=lambda dim: -cells.sizes[dim])
    cells = cells.to_base_variable().set_dims((sample_dim, *dims))
    numbers = numbered(cells.values)
    numbers = np.where(numbers >= 0, numbers, numbers[..., :1])
    # A row of one number, such as 0, is padding too.
    real = (numbers >= 0).all(axis=2, keepdims=True) & (np.ptp(numbers, axis=2, keepdims=True) > 0)
    lowest = numbers.min(axis=(1, 2), keepdims=True, where=real, initial=np.iinfo(np.int32).max)
    # Ragged files may count on through all samples.
    running = lowest.max() > 1 and numbers.max() > nodes
    first = lowest if running else int(cells.attrs.get("start_index", lowest.min() > 0))
    return xr.Variable(cells.dims, np.where(real, numbers - first, -1), CELL_ATTRS)


def corners(cells: xr.Variable, nodes: int) -> xr.Variable | None:
    """`(cell, corner)` counted from 0, or None if these are not the cells of that many nodes."""
    cells = cells.transpose() if cells.shape[0] < cells.shape[1] else cells
    # A cell with fewer corners than the others is padded, and repeats its first corner here.
    numbers = np.where(cells.values >= 0, cells.values, cells.values[:, :1])
    if (numbers % 1 != 0).any():
        return None
    numbers = numbers.astype(np.int64) - int(cells.attrs.get("start_index", numbers.min() > 0))
    fits = numbers.min() >= 0 and numbers.max() < nodes < 2 * len(np.unique(numbers))
    return xr.Variable(cells.dims, numbers) if fits else None


def block_cells(block: Block, variables: Mapping[str, xr.Variable]) -> Cells | None:
    """Those that are listed, or else those of a logical grid. A cloud's variables must be of one sample, as stored."""
    axes = len(block.coordinates)
    if block.cells and len(block.dims) > 1:
        # They join the nodes at one time, but the block has those of all times.
        return None
    if block.cells and block.cells in variables:
        rows = variables[block.cells].values
        rows = rows.reshape(-1, rows.shape[-1])
    elif len(block.dims) == axes == 2 and block.kind != "cloud" and min(block.shape) > 1:
        index = np.arange(block.size).reshape(block.shape)
        rows = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=2).reshape(-1, 4)
    else:
        return None
    if block.cell_types:
        return Cells(rows, variables[block.cell_types].values.ravel()) if block.cell_types in variables else None
    kind = TRIANGLE if rows.shape[1] == 3 else QUAD if axes == 2 or _meet_at_edges(rows) else TETRA
    return Cells(rows, np.where(rows[:, 0] >= 0, kind, EMPTY))


def _meet_at_edges(rows: np.ndarray) -> bool:
    """Whether cells of four corners in space are quadrilaterals. Tetrahedra share three nodes with a neighbour."""
    first = (rows[:, 0] >= 0).argmax()
    shared = np.sum([(rows == node).any(axis=1) for node in np.unique(rows[first])], axis=0)
    return bool(np.delete(shared, first).max(initial=0) == 2)


def cells_by_sample(block: Block, variables: Mapping[str, xr.Variable], sample_dim: str) -> Iterator[Cells | None]:
    """Each sample's cells, from variables as a user gives them. Cells that all samples share repeat without end."""
    if block.kind != "cloud":
        return repeat(block_cells(block, variables))
    stored = stored_topology(block, variables, sample_dim)
    count = max((len(each) for each in stored.values()), default=1)
    own = (block_cells(block, {name: each[k % len(each)] for name, each in stored.items()}) for k in range(count))
    return own if count > 1 else repeat(next(own))


def node_points(block: Block, variables: Mapping[str, xr.Variable], sample_dim: str) -> np.ndarray | None:
    """`([sample,] node, axis)`: all the coordinates of the nodes that the cells join, if they are given."""
    names = block.nodes or block.coordinates
    if not all(name in variables for name in names):
        return None
    if not block.nodes:
        return block_points(block, variables, sample_dim)
    sizes = {str(dim): size for dim, size in variables[names[0]].sizes.items() if dim != sample_dim}
    return positions(names, variables, sizes, sample_dim)
