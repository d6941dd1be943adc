"""The area of the globe that each point of a grid or a mesh stands for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from branchtrunk.data.arrays import block_points
from branchtrunk.data.geometry.cells import block_cells, node_points
from branchtrunk.data.geometry.globe import bands, is_latitude, on_sphere
from branchtrunk.data.geometry.sizes import grid_areas, point_sizes
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.layout import EVEN, Block, Field
from branchtrunk.data.units import is_longitude


def globe_axes(names: Sequence[str], variables: Mapping[str, Any]) -> tuple[int, int] | None:
    """Return which of these coordinates is a longitude and which a latitude, if both are among them."""
    east = [axis for axis, name in enumerate(names) if is_longitude(name, variables[name])]
    north = [axis for axis, name in enumerate(names) if is_latitude(name, variables[name].attrs)]
    return (east[0], north[0]) if east and north else None


def areas(field: Field, variables: Mapping[str, Any], beyond: float = 0) -> np.ndarray | None:
    """Of a field's points, with a mean of 1, or None if it has no latitudes that a grid or a fixed mesh joins.

    Points nearer the equator than `beyond` degrees get none.
    """
    for axis, block in enumerate(field.blocks):
        if (shares := _block_areas(block, variables)) is not None:
            [name, *_] = (each for each in block.coordinates if is_latitude(each, variables[each].attrs))
            latitude = np.abs(block_points(block, variables, "")[:, block.coordinates.index(name)])
            if (latitude > 90 + EVEN).any():
                return None
            shares = shares / shares.mean() * ~(latitude < beyond)
            others = [k for k in range(len(field.blocks)) if k != axis]
            return np.broadcast_to(np.expand_dims(shares, others), [each.size for each in field.blocks]).flatten()
    return None


def _block_areas(block: Block, variables: Mapping[str, Any]) -> np.ndarray | None:
    if block.kind == "axis":
        coordinate = variables[block.coordinates[0]]
        listed = block.size > 1 and is_latitude(block.dims[0], coordinate.attrs)
        return bands(coordinate.values.astype(float)) if listed else None
    if block.per_sample or not globe_axes(block.coordinates, variables):
        return None
    cells, nodes = block_cells(block, variables), node_points(block, variables, "")
    if cells is None or nodes is None or cells.dimension != 2:
        return None
    if not (axes := globe_axes(block.nodes or block.coordinates, variables)):
        return None
    shares = mesh_areas(block, cells, on_sphere(*nodes.T[[*axes]]))
    # A point at a pole, or in no cell, still counts.
    known = shares > 1e-12 * np.fmax.reduce(shares)
    return np.where(known, shares, shares[known].min()) if known.any() else None


def mesh_areas(block: Block, cells: Cells, nodes: np.ndarray) -> np.ndarray:
    """For nodes on the sphere. As on an axis of latitudes, the edge of a curvilinear grid reaches half a step out."""
    if len(block.dims) == 2:
        return grid_areas(nodes.reshape(*block.shape, 3)).ravel()
    return point_sizes(cells, nodes, block.centred)
