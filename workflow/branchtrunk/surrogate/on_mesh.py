"""Interpolation on a mesh, linear in each cell."""

from functools import cached_property

import numpy as np
import scipy

from branchtrunk.errors import UserError
from branchtrunk.surrogate.namespace import Array, namespace
from branchtrunk.surrogate.stencils import SAME_POINT, Nodes, Stencil

# A point may lie this far outside a cell, as a share of its height, since cells cut curved edges.
CELL_MARGIN = 0.2
# The numbers of nearby cells that are tried in turn.
SEARCH_WIDTHS = (6, 48, 384)


class Mesh:
    """It works in the unit box around its nodes."""

    def __init__(self, source: Nodes) -> None:
        self.source = source
        self.low, self.extent = source.points.min(axis=0), np.ptp(source.points, axis=0)
        self.extent[self.extent == 0] = self.extent.max() or 1
        self.points = (source.points - self.low) / self.extent

    def stencil(self, targets: np.ndarray) -> Stencil:
        """For `(point, axis)`. A target on a node needs no cell."""
        targets, boxed = self.in_box(targets)
        distance, nearest = scipy.spatial.KDTree(self.points).query(targets)
        nodes = np.repeat(nearest[:, None], self.points.shape[1] + 1, axis=1)
        weights = np.zeros(nodes.shape)
        weights[:, 0] = 1
        outside = distance > SAME_POINT
        if len(between := np.flatnonzero(outside & boxed)):
            nodes[between], weights[between] = self._locate(targets[between])
            outside[between] = weights[between].min(axis=1) < -CELL_MARGIN
        return Stencil(nodes, weights, outside, len(self.points))

    def in_box(self, targets: Array) -> tuple[Array, Array]:
        """The targets in the units of the box, and which lie near it. The others, and NaN, become -1."""
        xp, targets = namespace(targets), (targets - self.low) / self.extent
        boxed = ((targets > -CELL_MARGIN) & (targets < 1 + CELL_MARGIN)).all(1)
        return xp.where(boxed[:, None], targets, -1.0), boxed

    def deepest(self, targets: Array, candidates: Array) -> tuple[Array, Array]:
        """Of each target's `(point, candidate)` cells: the corners and weights of the one that it lies deepest in."""
        xp, inverse = namespace(targets), self.inverse[candidates]
        barycentric = (targets[:, None, :, None] * inverse[:, :, :-1]).sum(2) + inverse[:, :, -1]
        best = xp.arange(targets.shape[0]), xp.amin(barycentric, 2).argmax(1)
        weights = barycentric[best]
        # On an edge, the far corner's rounding error must not pass on a NaN.
        return self.cells[candidates[best]], xp.where(abs(weights) < 1e-12, 0.0, weights)

    @cached_property
    def cells(self) -> np.ndarray:
        """Those of the mesh, or else Delaunay's, without any that are flat."""
        points, given = self.points, self.source.simplices
        try:
            cells = scipy.spatial.Delaunay(points).simplices if given is None else given
            cells = cells[np.abs(np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]])) > 1e-16]
        except scipy.spatial.QhullError:
            cells = np.empty(0)
        if not len(cells):
            raise UserError(
                f"The points at {self.source.block.coordinates} enclose no area or volume, so nothing is between them."
            )
        return cells.astype(np.int64)

    @cached_property
    def inverse(self) -> np.ndarray:
        """`(cell, axis + 1, corner)`: from a point, with a 1 appended, to its barycentric coordinates."""
        return np.linalg.inv(np.concatenate([self.points[self.cells], np.ones((*self.cells.shape, 1))], axis=2))

    def _locate(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tree = scipy.spatial.KDTree(self.points[self.cells].mean(axis=1))
        nodes = np.zeros((len(targets), self.cells.shape[1]), dtype=int)
        weights = np.full(nodes.shape, -1.0)
        for width in SEARCH_WIDTHS:
            unplaced = np.flatnonzero(weights.min(axis=1) < -SAME_POINT)
            for rows in np.array_split(unplaced, 1 + len(unplaced) * width // 2**19):
                near = tree.query(targets[rows], k=list(range(1, min(width, len(self.cells)) + 1)))[1]
                nodes[rows], weights[rows] = self.deepest(targets[rows], near)
        return nodes, weights
