"""Cuts a volume with a plane across one of its axes."""

from dataclasses import dataclass

import numpy as np
import scipy

from branchtrunk.data.geometry.shapes import DIMENSIONS
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.figures.mesh import Mesh
from branchtrunk.figures.raster import Raster, rasterise

# The corners of a tetrahedron are sorted by height. By how many lie below the plane: triangles, as the edges they join.
CUTS = [
    (1, [(0, 1), (0, 2), (0, 3)]),
    (2, [(0, 2), (0, 3), (1, 3)]),
    (2, [(0, 2), (1, 3), (1, 2)]),
    (3, [(0, 3), (1, 3), (2, 3)]),
]


@dataclass(frozen=True)
class Grid:
    axes: list[np.ndarray]
    """The ascending coordinates along each of three axes."""

    @property
    def box(self) -> np.ndarray:
        """`(2, axis)`. It reaches half a step beyond the outer points."""
        return np.array([[1.5 * each[0] - each[1] / 2, 1.5 * each[-1] - each[-2] / 2] for each in self.axes]).T

    @property
    def outer(self) -> np.ndarray:
        """Which points lie on its sides."""
        return np.pad(np.zeros([len(each) - 2 for each in self.axes], dtype=bool), 1, constant_values=True).ravel()

    def position(self, point: int) -> np.ndarray:
        index = np.unravel_index(point, [len(each) for each in self.axes])
        return np.array([each[k] for each, k in zip(self.axes, index, strict=True)])


@dataclass(frozen=True)
class Section:
    across: int
    up: int
    level: float
    """Its coordinate along the remaining axis."""
    shape: tuple[int, int]

    @property
    def normal(self) -> int:
        return 3 - self.across - self.up

    def raster(self, body: Mesh | Grid) -> Raster:
        """The picture spans the body's box."""
        if isinstance(body, Grid):
            return self._of_grid(body)
        return self._of_solid(body) if body.is_solid else self._of_cloud(body)

    def silhouette(self, mesh: Mesh) -> np.ndarray:
        """Return the pixels that the whole mesh covers, seen across the plane."""
        positions = self._positions(mesh.nodes[:, [self.across, self.up]], mesh.box)
        return rasterise(positions, mesh.surface.triangles, self.shape).covered

    def _positions(self, in_plane: np.ndarray, box: np.ndarray) -> np.ndarray:
        low, high = box[:, [self.across, self.up]]
        return np.pad((in_plane - low) / (high - low) * self.shape[::-1] - 0.5, ((0, 0), (0, 1)))

    def _pixels(self, box: np.ndarray) -> np.ndarray:
        """`(pixel, axis)`"""
        pixels = np.full((*self.shape, 3), self.level)
        for axis, index in zip((self.up, self.across), np.indices(self.shape), strict=True):
            pixels[..., axis] = box[0, axis] + (index + 0.5) / (index.max() + 1) * np.ptp(box[:, axis])
        return pixels.reshape(-1, 3)

    def _of_grid(self, grid: Grid) -> Raster:
        pixels = self._pixels(grid.box).T
        index = [np.searchsorted((each[1:] + each[:-1]) / 2, at) for each, at in zip(grid.axes, pixels, strict=True)]
        points = np.ravel_multi_index(index, [len(each) for each in grid.axes])
        return Raster(np.ones(self.shape, dtype=bool), np.asarray(points)[:, None])

    def _of_cloud(self, cloud: Mesh) -> Raster:
        """A pixel shows the nearest point, unless that is farther from it than from its own neighbours."""
        distances, nearest = cloud.tree.query(self._pixels(cloud.box), distance_upper_bound=4 * cloud.spacing)
        covered = np.isfinite(distances)
        used, which = np.unique(nearest[covered], return_inverse=True)
        reach = cloud.tree.query(cloud.tree.data[used], k=[min(7, cloud.tree.n)])[0][:, 0]
        near = covered.copy()
        near[covered] = distances[covered] <= reach[which]
        # Random points leave small gaps by chance.
        covered &= near | scipy.ndimage.binary_closing(near.reshape(self.shape), iterations=4).ravel()
        return Raster(covered.reshape(self.shape), cloud.placed[nearest[covered], None])

    def _of_solid(self, mesh: Mesh) -> Raster:
        heights = mesh.nodes[:, self.normal] - self.level
        ends, owners = _cut_edges(mesh, heights)
        low, high = heights[ends[..., 0]], heights[ends[..., 1]]
        shares = np.stack([high, -low], axis=2) / (high - low)[..., None]
        plane = [self.across, self.up]
        corners = (mesh.nodes[ends][..., plane] * shares[..., None]).sum(axis=2).reshape(-1, 2)
        positions, triangles = self._positions(corners, mesh.box), np.arange(len(corners)).reshape(-1, 3)
        hits = rasterise(positions, triangles, self.shape)
        if mesh.centred:
            return _without_cracks(Raster(hits.covered, owners[hits.shown, None], np.ones((len(hits.shown), 1))))
        weights = hits.weights(positions, triangles)[..., None] * shares[hits.shown]
        return _without_cracks(Raster(hits.covered, ends[hits.shown].reshape(-1, 6), weights.reshape(-1, 6)))


def _cut_edges(mesh: Mesh, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the triangles of the cut at height 0, as the edges `(triangle, corner, end)`, and their cells."""
    cells = mesh.cells
    assert cells
    sides = np.append(np.where(heights < 0, 1, 2), 0).astype(np.uint8)
    rows = np.flatnonzero((np.bitwise_or.reduce(sides[cells.corners], axis=1) == 3) & (DIMENSIONS[cells.types] == 3))
    tetrahedra, owners = Cells(cells.corners[rows], cells.types[rows]).simplices()
    tetrahedra = tetrahedra.reshape(-1, 4)
    tetrahedra = np.take_along_axis(tetrahedra, np.argsort(heights[tetrahedra], axis=1), axis=1)
    below = (heights[tetrahedra] < 0).sum(axis=1)
    ends = np.concatenate([tetrahedra[below == count][:, edges] for count, edges in CUTS])
    return ends, np.concatenate([rows[owners[below == count]] for count, _ in CUTS])


def _without_cracks(raster: Raster) -> Raster:
    """Two cells may divide a warped face along different diagonals, which leaves a gap of about a pixel."""
    index = np.full(raster.covered.shape, -1)
    index[raster.covered] = np.arange(len(raster.sources))
    for lines in index, index.T:
        crack = (lines[1:-1] < 0) & (lines[:-2] >= 0) & (lines[2:] >= 0)
        lines[1:-1][crack] = lines[:-2][crack]
    covered = index >= 0
    return Raster(covered, raster.sources[index[covered]], np.asarray(raster.weights)[index[covered]])
