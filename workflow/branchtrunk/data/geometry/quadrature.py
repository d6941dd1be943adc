"""The share of its domain that each of a field's points stands for."""

import numpy as np

from branchtrunk.data.arrays import Variables, block_points
from branchtrunk.data.geometry.cells import cells_by_sample, filling
from branchtrunk.data.geometry.globe import bands, is_latitude
from branchtrunk.data.geometry.topology import simplex_sizes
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
    """Each corner has an equal part of its cells."""
    points = block_points(block, variables, sample_dim).reshape(-1, block.size, len(block.coordinates))
    shares = np.ones(points.shape[:2])
    for sample, (nodes, cells) in enumerate(zip(points, cells_by_sample(block, variables, sample_dim), strict=False)):
        simplices = filling(block, cells)
        if simplices is not None:
            sizes = simplex_sizes(nodes, simplices)
            # A node that no cell has can still be asked for alone.
            shares[sample] = np.bincount(simplices.ravel(), sizes.repeat(simplices.shape[1]), block.size) + 1e-300
    return shares
