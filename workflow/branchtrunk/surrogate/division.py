"""A mesh as simplices, within each of which its values are linear."""

from functools import cached_property

import numpy as np
import scipy

from branchtrunk.data.geometry.globe import on_sphere
from branchtrunk.data.geometry.pieces import CONED, Pieces, bulges, cell_seams, cut, incidence, row_means
from branchtrunk.data.geometry.reconstruction import to_nodes
from branchtrunk.data.geometry.shapes import DIMENSIONS
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.surrogate.stencils import Nodes

# The cells that are looked at to tell something that holds for the whole mesh.
PROBED = 256


class Division:
    """Of points without cells, by Delaunay's triangulation."""

    sphere: tuple[int, int] | None = None
    """The axes of longitude and latitude, if `points` has them as places on the unit sphere."""

    def __init__(self, points: np.ndarray) -> None:
        self.points, self.dimension = points, points.shape[1]
        """The points that have values come first. The values at any others follow from theirs."""

    @cached_property
    def corners(self) -> np.ndarray:
        """`(cell, corner)`: the points of each cell, padded with -1."""
        extent = np.ptp(self.points, axis=0)
        try:
            unit = (self.points - self.points.min(axis=0)) / np.where(extent > 0, extent, 1)
            return scipy.spatial.Delaunay(unit).simplices
        except scipy.spatial.QhullError:
            return np.zeros((0, self.dimension + 1), dtype=int)

    def simplices(self, rows: np.ndarray) -> Pieces:
        """Those of some cells, and for each its position in `rows`."""
        return self.corners[rows], np.arange(len(rows))

    def seams(self, rows: np.ndarray) -> Pieces:
        """Likewise, those that close the gaps between cells."""
        return np.zeros((0, self.dimension + 1), dtype=int), np.zeros(0, dtype=int)

    def bulges(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """How far those cells may reach beyond their simplices, in the units of these `points`."""
        return np.zeros(len(rows))

    def derived(self, wanted: np.ndarray) -> scipy.sparse.csr_array:
        """`(wanted, point with a value)`: gives the values at some of the other points."""
        raise NotImplementedError

    def _across_seam(self, globe: tuple[int, int] | None) -> None:
        """A cell that joins the two ends of the longitudes is small only on the sphere."""
        if globe and self.points.shape[1] == 2:
            longitudes = np.where(self.corners >= 0, self.points[self.corners, globe[0]], np.nan)
            if (np.nanmax(longitudes, axis=1) - np.nanmin(longitudes, axis=1) > 180).any():
                self.sphere, self.points = globe, on_sphere(*self.points.T[[*globe]])


class Nodal(Division):
    """Of values at the nodes. The middle of a polygon or a polyhedron has the mean of its nodes."""

    def __init__(self, source: Nodes, cells: Cells) -> None:
        self.points, self.dimension, self._count = source.points, cells.dimension, len(source.points)
        highest = DIMENSIONS[cells.types] == cells.dimension
        self.corners, self._types = cells.corners[highest], cells.types[highest]
        self._across_seam(source.globe)
        if np.isin(cells.kinds, CONED).any():
            self._means = row_means(incidence(self.corners, self._count))
            self.points = np.vstack([self.points, self._means @ self.points])

    def simplices(self, rows: np.ndarray) -> Pieces:
        return cut(Cells(self.corners[rows], self._types[rows]), self._count + rows)

    def seams(self, rows: np.ndarray) -> Pieces:
        return cell_seams(Cells(self.corners[rows], self._types[rows]))

    def bulges(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        return bulges(Cells(self.corners[rows], self._types[rows]), points)

    def derived(self, wanted: np.ndarray) -> scipy.sparse.csr_array:
        return self._means[wanted - self._count]


class Centred(Division):
    """Of values at the centres. Each cell is cut into cones from its centre, which is the first corner of each."""

    def __init__(self, source: Nodes, cells: Cells, nodes: np.ndarray) -> None:
        self._count, self._own = len(source.points), np.flatnonzero(DIMENSIONS[cells.types] == cells.dimension)
        corners, self._types = cells.corners[self._own], cells.types[self._own]
        probed = slice(None, None, 1 + len(corners) // PROBED)
        around = np.where(corners[probed, :, None] >= 0, nodes[corners[probed]], np.nan)
        misses = np.abs(np.nanmean(around, axis=1)[:, None] - source.points[self._own[probed], :, None])
        axes = np.median(misses, axis=0).argmin(axis=1)
        # A 2-D case of a finite volume solver is one layer of cells, across an axis that the centres lack.
        low, high = np.nanmin(around, axis=1).max(axis=0), np.nanmax(around, axis=1).min(axis=0)
        across = [axis for axis in np.flatnonzero(low < high) if axis not in axes]
        self.dimension, self._layered = cells.dimension - len(across), bool(across)
        self.points = np.vstack([source.points, nodes[:, axes]])
        self.corners = np.column_stack([self._own, np.where(corners >= 0, corners + self._count, -1)])
        if across:
            # The axis of a wedge lies in the middle, and belongs to both sides.
            level = low[across[0]] + 0.75 * (high - low)[across[0]]
            self._below = np.concatenate([np.ones(self._count, dtype=bool), nodes[:, across[0]] < level])
        self._across_seam(source.globe)

    def simplices(self, rows: np.ndarray) -> Pieces:
        corners = self.corners[rows]
        if self._layered and self.dimension == 1:
            first = self._furthest(corners, corners[:, 0])
            ends = np.concatenate([first, self._furthest(corners, first)])
            return np.column_stack([np.tile(corners[:, 0], 2), ends]), np.tile(np.arange(len(rows)), 2)
        simplices, owners = cut(Cells(corners[:, 1:], self._types[rows]), corners[:, 0], around_middles=True)
        if not self._layered:
            return simplices, owners
        # The cones on the layer's side faces each have one triangle in its lower side.
        kept = self._below[simplices].sum(axis=1) == 3
        return simplices[kept][self._below[simplices[kept]]].reshape(-1, 3), owners[kept]

    def seams(self, rows: np.ndarray) -> Pieces:
        return super().seams(rows) if self._layered else cell_seams(Cells(self.corners[rows, 1:], self._types[rows]))

    def bulges(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        return bulges(Cells(self.corners[rows, 1:], self._types[rows]), points)

    def derived(self, wanted: np.ndarray) -> scipy.sparse.csr_array:
        touching = incidence(self.corners[:, 1:], len(self.points))
        weights = to_nodes(touching, self.points[self._own], self.points, wanted)
        columns = self._own[weights.indices]
        return scipy.sparse.csr_array((weights.data, columns, weights.indptr), (len(wanted), self._count))

    def _furthest(self, corners: np.ndarray, origins: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(self.points[corners] - self.points[origins, None], axis=2)
        return corners[np.arange(len(corners)), np.where(corners >= 0, distances, -1).argmax(axis=1)]


def divided(source: Nodes) -> Division:
    """By its cells, unless it has none that lie within the space of its coordinates."""
    cells, axes = source.cells, source.points.shape[1]
    if cells is None or cells.dimension < 1:
        return Division(source.points)
    if not source.block.centred:
        return Nodal(source, cells) if cells.dimension <= axes else Division(source.points)
    found = None if source.nodes is None else Centred(source, cells, source.nodes)
    return found if found and 0 < found.dimension <= axes else Division(source.points)
