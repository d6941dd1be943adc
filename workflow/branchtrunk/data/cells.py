"""The cells that join a mesh's nodes."""

import re
from collections.abc import Mapping

import numpy as np
import xarray as xr

from branchtrunk.data.layout import Block

NAMES = re.compile("tri|cell|elem|conn|face|quad|tet|simpl", re.IGNORECASE)
ROLE = "face_node_connectivity"


def find_cells(variables: Mapping[str, xr.Variable], dim: str, nodes: int, sample_dim: str) -> str | None:
    """The variable that lists the corners of this mesh's cells. A file may hold those of other meshes."""
    for name, variable in sorted(variables.items(), key=lambda item: item[1].attrs.get("cf_role") != ROLE):
        role = variable.attrs.get("cf_role")
        named = role == ROLE or (role is None and NAMES.search(name))
        shaped = variable.ndim == 2 and min(variable.shape) in (3, 4) and not {dim, sample_dim} & {*variable.dims}
        if named and shaped and variable.dtype.kind in "fiu" and corners(variable, nodes) is not None:
            return name
    return None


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


def block_simplices(block: Block, variables: Mapping[str, xr.Variable]) -> np.ndarray | None:
    """The triangles or tetrahedra that fill a block, where its cells or its logical grid give them."""
    axes = len(block.coordinates)
    if block.cells and block.cells in variables:
        cells = variables[block.cells].values
    elif len(block.dims) == axes == 2 and block.kind != "cloud" and min(block.shape) > 1:
        index = np.arange(block.size).reshape(block.shape)
        cells = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=2).reshape(-1, 4)
    else:
        return None
    if axes == 2 and cells.shape[1] == 4:
        return np.concatenate([cells[:, [0, 1, 2]], cells[:, [0, 2, 3]]])
    return cells if cells.shape[1] == axes + 1 else None
