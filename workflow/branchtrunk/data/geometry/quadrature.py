"""The share of its domain that each of a field's points stands for."""

import numpy as np

from branchtrunk.data.arrays import Variables
from branchtrunk.data.geometry.areas import globe_axes, mesh_areas
from branchtrunk.data.geometry.cells import cells_by_sample, node_points
from branchtrunk.data.geometry.globe import bands, is_latitude, on_sphere
from branchtrunk.data.geometry.sizes import point_sizes
from branchtrunk.data.layout import Block, Field


def point_shares(field: Field, variables: Variables, sample_dim: str) -> np.ndarray:
    """`(sample or 1, point)`, up to a factor. Nodes without cells count alike."""
    shares = np.ones((1, 1))
    for block in field.blocks:
        along = _on_axis(block, variables) if block.kind == "axis" else _on_mesh(block, variables, sample_dim)
        shares = shares[:, :, None] * along[:, None]
        shares = shares.reshape(len(shares), -1)
    return shares


def _on_axis(block: Block, variables: Variables) -> np.ndarray:
    """The trapezoid rule."""
    coordinate = variables[block.coordinates[0]]
    x = coordinate.values.astype(float)
    if block.size == 1:
        return np.ones((1, 1))
    if is_latitude(block.dims[0], coordinate.attrs) and np.abs(x).max() <= 90:
        return bands(x)[None]
    order, shares = x.argsort(), np.empty((1, block.size))
    seam = [max(0, block.period - np.ptp(x)) if block.period else 0]
    gaps = np.concatenate([seam, np.diff(x[order]), seam])
    shares[0, order] = gaps[:-1] + gaps[1:]
    return shares


def _on_mesh(block: Block, variables: Variables, sample_dim: str) -> np.ndarray:
    """By the true sizes of its cells, which on the globe are their areas on the sphere."""
    if (points := node_points(block, variables, sample_dim)) is None:
        return np.ones((1, block.size))
    points = points.reshape(-1, *points.shape[-2:])
    globe, shares = globe_axes(block.nodes or block.coordinates, variables), np.ones((len(points), block.size))
    for row, nodes, cells in zip(shares, points, cells_by_sample(block, variables, sample_dim), strict=False):
        if cells is None or cells.dimension < 1:
            continue
        if globe and cells.dimension == 2:
            row[:] = mesh_areas(block, cells, on_sphere(*nodes.T[[*globe]]))
        else:
            row[:] = point_sizes(cells, nodes, block.centred)
    # A node that no cell has can still be asked for alone.
    return np.nan_to_num(shares) + 1e-300
