"""Interpolation on a mesh, linear in each of the simplices that its cells are cut into."""

from functools import cached_property

import numpy as np
import scipy

from branchtrunk.data.geometry.boxes import BoxTree
from branchtrunk.data.geometry.globe import on_sphere
from branchtrunk.errors import UserError
from branchtrunk.surrogate.along_axis import Axis
from branchtrunk.surrogate.barycentric import CELL_MARGIN, Simplices
from branchtrunk.surrogate.division import PROBED, Centred, Division, divided
from branchtrunk.surrogate.namespace import Array, namespace
from branchtrunk.surrogate.stencils import SAME_POINT, Nodes, Stencil


class Mesh:
    """It works in the unit box around its nodes. Its stencils read all its `points`: see `extension`."""

    def __init__(self, source: Nodes) -> None:
        self.source, self.division = source, divided(source)
        points = self.division.points
        self.centred, self.embedded = isinstance(self.division, Centred), self.division.dimension < points.shape[1]
        self.has_cells = type(self.division) is not Division
        self.low = np.nanmin(points, axis=0)
        self.extent = np.nanmax(points, axis=0) - self.low
        # Distances from a surface must keep their proportions.
        self.extent[(self.extent == 0) | self.embedded] = self.extent.max() or 1
        # The padding of a cloud lies where no target does.
        self.points = np.nan_to_num((points - self.low) / self.extent, nan=-2)

    def stencil(self, targets: np.ndarray) -> Stencil:
        """For `(point, axis)`. A target on a point that has a value needs no cell."""
        targets, boxed = self.in_box(targets)
        valued = scipy.spatial.KDTree(self.points[: len(self.source.points)], balanced_tree=False)
        distance, nearest = valued.query(targets, distance_upper_bound=2 * SAME_POINT)
        outside = distance > SAME_POINT
        nodes = np.repeat(np.where(outside, 0, nearest)[:, None], self.division.dimension + 1, axis=1)
        weights = np.zeros(nodes.shape)
        weights[:, 0] = 1
        if len(between := np.flatnonzero(outside & boxed)):
            nodes[between], weights[between], fits = self._locate(targets[between])
            outside[between] = fits < -CELL_MARGIN
        return Stencil(nodes, weights, outside, len(self.points))

    def beside_gaps(self, stencil: Stencil) -> Stencil:
        """Return the stencil to use where this one reads a missing value: a cell then has its own value all over."""
        if not self.centred:
            return stencil
        ones = namespace(stencil.weights).ones_like(stencil.weights[:, :1])
        return Stencil(stencil.nodes[:, :1], ones, stencil.outside, stencil.size)

    def extension(self, read: np.ndarray) -> scipy.sparse.csr_array | None:
        """`(point, point with a value)`: gives values to the further points that are `read`. None if it has none."""
        count = len(self.source.points)
        if count == len(self.points):
            return None
        wanted = np.flatnonzero(np.bincount(read.ravel(), minlength=count)[count:])
        shape, ones = (len(self.points) - count, len(wanted)), np.ones(len(wanted))
        placed = scipy.sparse.csr_array((ones, (wanted, np.arange(len(wanted)))), shape)
        derived = placed @ self.division.derived(wanted + count) if len(wanted) else (shape[0], count)
        return scipy.sparse.vstack([scipy.sparse.eye_array(count), scipy.sparse.csr_array(derived)], format="csr")

    def in_box(self, targets: Array) -> tuple[Array, Array]:
        """The targets in the units of the box, and which lie near it. The others, and NaN, become -1."""
        xp = namespace(targets)
        if self.division.sphere:
            longitude, latitude = (targets[:, axis] for axis in self.division.sphere)
            targets = on_sphere(longitude, xp.where(abs(latitude) <= 90, latitude, np.nan), xp)
        targets = (targets - self.low) / self.extent
        boxed = ((targets > -CELL_MARGIN) & (targets < 1 + CELL_MARGIN)).all(1)
        return xp.where(boxed[:, None], targets, -1.0), boxed

    def simplices(self, rows: np.ndarray, seams: bool = True) -> tuple[Simplices, np.ndarray]:
        """Those of some cells, without any that are flat, and for each its position in `rows`."""
        parts = [self.division.simplices(rows), *([self.division.seams(rows)] if seams else [])]
        corners, owners = map(np.concatenate, zip(*parts, strict=True))
        closing, bulges = np.arange(len(corners)) >= len(parts[0][0]), self.division.bulges(rows, self.points)[owners]
        found, kept = Simplices.of(self.points, corners.astype(np.int64), closing, bulges)
        return found, owners[kept]

    def bounds(self, corners: np.ndarray, margin: bool) -> tuple[np.ndarray, np.ndarray]:
        """The boxes around `(cell, corner)`, and with `margin` around all that counts as lying in them."""
        low, high = self.points[corners[:, 0]], self.points[corners[:, 0]]
        for column in corners.T[1:]:
            corner = self.points[np.where(column >= 0, column, corners[:, 0])]
            low, high = np.minimum(low, corner), np.maximum(high, corner)
        reach = self.division.dimension * CELL_MARGIN * (high - low) if margin else 1e-12
        if margin and self.embedded:
            reach += CELL_MARGIN * np.linalg.norm(high - low, axis=1, keepdims=True)
        return low - reach, high + reach

    @cached_property
    def cells(self) -> np.ndarray:
        """See `Division.corners`."""
        probed = np.arange(0, count := len(self.division.corners), 1 + count // PROBED)
        if not count or not len(self.simplices(probed)[1]):
            raise UserError(
                f"The points at {self.source.block.coordinates} enclose no area or volume, so nothing is between them."
            )
        return self.division.corners

    def _locate(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        nodes = np.zeros((len(targets), self.division.dimension + 1), dtype=int)
        weights, best = np.zeros(nodes.shape), np.full(len(targets), -np.inf)
        # Most targets lie within a cell, and few cells have them in their own box.
        for margin in (True,) if self.embedded else (False, True):
            if not len(unplaced := np.flatnonzero(best < -SAME_POINT)):
                break
            for rows, cells in BoxTree(*self.bounds(self.cells, margin)).holding(targets[unplaced]):
                simplices, owners = self.simplices(cells)
                rows = unplaced[rows[owners]]
                found, fits = simplices.place(targets[rows], slice(None))
                np.maximum.at(best, rows, fits)
                won = fits == best[rows]
                nodes[rows[won]], weights[rows[won]] = simplices.corners[won], found[won]
        return nodes, weights, best


def domain_of(source: Nodes) -> Axis | Mesh:
    """Points along one coordinate are an axis, unless cells say where it ends and where it has gaps."""
    if len(source.block.coordinates) > 1:
        return Mesh(source)
    mesh = Mesh(source) if source.cells else None
    return mesh if mesh and mesh.has_cells else Axis(source)
