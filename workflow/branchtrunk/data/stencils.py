"""The weights that interpolate within one block: a local cubic along an axis, and linear in a mesh's cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # Its submodules load on first use, which most predictions never make.

from branchtrunk.data.arrays import Variables, block_points
from branchtrunk.data.cells import block_simplices
from branchtrunk.data.layout import Block
from branchtrunk.errors import UserError

# Points this close, as a share of the domain, are the same point: single precision rounds by less.
SAME_POINT = 1e-6
# A point may lie this far outside a cell, as a share of its height, since cells cut curved edges.
CELL_MARGIN = 0.2
# The numbers of nearby cells that are tried in turn.
SEARCH_WIDTHS = (6, 48, 384)


@dataclass(frozen=True)
class Nodes:
    block: Block
    points: np.ndarray
    """`(node, axis)`"""
    simplices: np.ndarray | None = None

    @classmethod
    def of(cls, block: Block, variables: Variables) -> Self:
        """For variables without a sample dimension."""
        return cls(block, block_points(block, variables, ""), block_simplices(block, variables))


@dataclass(frozen=True)
class Stencil:
    """The nodes that each target point reads, and their weights: both `(point, neighbour)`."""

    nodes: np.ndarray
    weights: np.ndarray
    outside: np.ndarray
    size: int

    def apply(self, values: np.ndarray) -> np.ndarray:
        """`(..., node)` to `(..., point)`."""
        used = self.weights != 0
        rows = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
        matrix = scipy.sparse.csr_array(
            (self.weights[used], self.nodes[used], rows), shape=(len(self.nodes), self.size)
        )
        moved = (matrix @ values.reshape(-1, self.size).T).T.reshape(*values.shape[:-1], -1)
        moved[..., self.outside] = np.nan
        return moved

    def take(self, points: np.ndarray) -> "Stencil":
        return Stencil(self.nodes[points], self.weights[points], self.outside[points], self.size)

    def times(self, other: "Stencil") -> "Stencil":
        count = len(self.nodes)
        nodes = self.nodes[:, :, None] * other.size + other.nodes[:, None, :]
        weights = self.weights[:, :, None] * other.weights[:, None, :]
        return Stencil(
            nodes.reshape(count, -1), weights.reshape(count, -1), self.outside | other.outside, self.size * other.size
        )


def along_axis(source: Nodes, targets: np.ndarray, order: int) -> Stencil:
    knots, nodes = np.unique(source.points[:, 0], return_index=True)
    present = np.isfinite(knots)
    knots, nodes = knots[present], nodes[present]
    rounding = SAME_POINT * np.ptp(knots) + 2e-7 * np.abs(knots).max()
    tolerance = min(rounding, 1e-2 * np.diff(knots).min(initial=np.inf))
    period = source.block.period
    # Part of a periodic axis does not wrap round.
    if period and len(knots) > 2 and knots[0] + period - knots[-1] <= 1.5 * np.diff(knots).max():
        once = knots < knots[0] + period - tolerance
        targets = knots[0] + (targets - knots[0]) % period
        knots = np.concatenate([knots[once] - period, knots[once], knots[once] + period])
        nodes = np.tile(nodes[once], 3)
    outside = ~((targets >= knots[0] - tolerance) & (targets <= knots[-1] + tolerance))
    targets = np.where(outside, knots[0], targets)
    order = min(order, len(knots))
    first = np.clip(np.searchsorted(knots, targets) - order // 2, 0, len(knots) - order)
    window = first[:, None] + np.arange(order)
    near = knots[window]
    weights = np.ones(near.shape)
    for j in range(order):
        for k in set(range(order)) - {j}:
            weights[:, j] *= (targets - near[:, k]) / (near[:, j] - near[:, k])
    # On very uneven knots a cubic swings far beyond its data, and a straight line is safer.
    if len(wild := np.flatnonzero(np.abs(weights).sum(axis=1) > 2)):
        right = np.clip((near[wild] < targets[wild, None]).sum(axis=1), 1, order - 1)
        share = (targets[wild] - near[wild, right - 1]) / (near[wild, right] - near[wild, right - 1])
        weights[wild] = 0
        weights[wild, right - 1], weights[wild, right] = 1 - share, share
    distance = np.abs(near - targets[:, None])
    on_knot = distance.min(axis=1) <= tolerance
    weights[on_knot] = np.eye(order)[distance[on_knot].argmin(axis=1)]
    return Stencil(nodes[window], weights, outside, len(source.points))


def on_mesh(source: Nodes, targets: np.ndarray) -> Stencil:
    present = np.flatnonzero(np.isfinite(source.points).all(axis=1))
    low, extent = source.points[present].min(axis=0), np.ptp(source.points[present], axis=0)
    extent[extent == 0] = extent.max() or 1
    points, targets = (source.points - low) / extent, (targets - low) / extent
    boxed = ((targets > -CELL_MARGIN) & (targets < 1 + CELL_MARGIN)).all(axis=1)
    targets = np.where(boxed[:, None], targets, -1.0)
    distance, nearest = scipy.spatial.KDTree(points[present]).query(targets)
    nodes = np.repeat(present[nearest][:, None], points.shape[1] + 1, axis=1)
    weights = np.zeros(nodes.shape)
    weights[:, 0] = 1
    outside = distance > SAME_POINT
    if len(between := np.flatnonzero(outside & boxed)):
        nodes[between], weights[between] = _locate(points, _simplices(source, points, present), targets[between])
        outside[between] = weights[between].min(axis=1) < -CELL_MARGIN
    return Stencil(nodes, weights, outside, len(points))


def _simplices(source: Nodes, points: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Those of the mesh, or else Delaunay's, without any that are flat."""
    try:
        cells = (
            present[scipy.spatial.Delaunay(points[present]).simplices] if source.simplices is None else source.simplices
        )
        cells = cells[np.abs(np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]])) > 1e-16]
    except scipy.spatial.QhullError:
        cells = present[:0]
    if not len(cells):
        raise UserError(
            f"The points at {source.block.coordinates} enclose no area or volume, so nothing lies between them."
        )
    return cells


def _locate(points: np.ndarray, cells: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the cell that each target lies deepest in, and its barycentric coordinates there."""
    inverse = np.linalg.inv(np.concatenate([points[cells], np.ones((*cells.shape, 1))], axis=2))
    tree = scipy.spatial.KDTree(points[cells].mean(axis=1))
    lifted = np.column_stack([targets, np.ones(len(targets))])
    chosen = np.zeros(len(targets), dtype=int)
    weights = np.full(lifted.shape, -1.0)
    for width in SEARCH_WIDTHS:
        unplaced = np.flatnonzero(weights.min(axis=1) < -SAME_POINT)
        for rows in np.array_split(unplaced, 1 + len(unplaced) * width // 2**19):
            near = tree.query(targets[rows], k=list(range(1, min(width, len(cells)) + 1)))[1]
            barycentric = np.einsum("pa,pnac->pnc", lifted[rows], inverse[near])
            best = np.arange(len(rows)), barycentric.min(axis=2).argmax(axis=1)
            chosen[rows], weights[rows] = near[best], barycentric[best]
    return cells[chosen], weights
