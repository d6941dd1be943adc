"""One sample's mesh or point cloud, as the figures need it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import scipy

from branchtrunk.data.arrays import Variables
from branchtrunk.data.geometry.boundary import Boundary, boundary
from branchtrunk.data.geometry.cells import block_cells
from branchtrunk.data.geometry.shapes import DIMENSIONS, HEXAHEDRON, QUAD, SHAPES
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.layout import Block
from branchtrunk.figures.raster import Hits, Raster


def axis_name(coordinate: str) -> str:
    """The centres of cells lie along the same axes as their nodes."""
    return coordinate[-1] if coordinate in ("cell_x", "cell_y", "cell_z") else coordinate


@dataclass(frozen=True)
class Mesh:
    points: np.ndarray
    """`(point, axis)`: where the values lie. Padding is NaN."""
    nodes: np.ndarray
    """`(node, axis)`: what the cells join. The axes of `points` come first."""
    cells: Cells | None
    """None unless some are surfaces or solids."""
    centred: bool = False

    @classmethod
    def of(cls, block: Block, variables: Variables, points: np.ndarray, names: list[str]) -> Self:
        """`points` is `(*shape, axis)`, with the block's coordinates `names`."""
        shape, points = points.shape[:-1], points.reshape(-1, len(names))
        cells = block_cells(block, variables)
        if cells is None and block.kind != "cloud" and len(shape) > 1:
            # The levels of an unstructured mesh have two dimensions too, but only their heights vary along both.
            logical = len(shape) == len(names) or all({*block.dims} <= {*variables[name].dims} for name in names)
            cells = _logical_cells(shape) if logical else None
        if cells is None or cells.dimension < 2:
            return cls(points, points, None)
        if not block.centred:
            return cls(points, points, cells)
        own = [*map(axis_name, names)]
        if not {*own} <= {*block.nodes}:
            return cls(points, points, None)
        nodes = np.column_stack([variables[name].values.ravel() for name in dict.fromkeys([*own, *block.nodes])])
        return cls(points, nodes.astype(float), cells, centred=True)

    @property
    def is_solid(self) -> bool:
        return self.cells is not None and self.cells.dimension == 3

    @cached_property
    def box(self) -> np.ndarray:
        """`(2, axis)`: the lowest and the highest coordinates."""
        return np.array([[np.nanmin(each), np.nanmax(each)] for each in self.nodes.T]).T

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.box[1] - self.box[0])) or 1.0

    @cached_property
    def surface(self) -> Boundary:
        assert self.cells
        corners, types = self.cells.corners.astype(np.int32), self.cells.types.astype(np.uint8)
        return _remembered_boundary(corners.tobytes(), types.tobytes())

    @cached_property
    def normals(self) -> np.ndarray:
        """Those of the surface's triangles. Each is as long as its triangle is large."""
        first, second, third = self.nodes[self.surface.triangles.T]
        return np.cross(second - first, third - first) / 2

    @property
    def outer(self) -> np.ndarray:
        """Which points have their values on the surface."""
        outer, surface = np.zeros(len(self.points), dtype=bool), self.surface
        outer[np.r_[surface.owners, surface.patches] if self.centred else surface.triangles] = True
        return outer

    @cached_property
    def placed(self) -> np.ndarray:
        """The indices of the points that are not padding."""
        return np.flatnonzero(np.isfinite(self.points).all(axis=1))

    @cached_property
    def tree(self) -> "scipy.spatial.KDTree":
        """Of the points that are placed."""
        return scipy.spatial.KDTree(self.points[self.placed], balanced_tree=False)

    @cached_property
    def spacing(self) -> float:
        """The usual distance from a point to its third neighbour."""
        some = self.tree.data[:: -(-self.tree.n // 500)]
        return float(np.median(self.tree.query(some, k=[min(4, self.tree.n)])[0])) or self.size / 100

    def owners(self, point: int) -> np.ndarray:
        """The cells that the surface shows: the patches on a solid if the point is one of them, or else the solid."""
        assert self.cells
        is_patch = self.centred and DIMENSIONS[self.cells.types[point]] == 2
        return self.surface.patches if is_patch else self.surface.owners

    def triangles_at(self, point: int) -> np.ndarray:
        """The indices of the surface's triangles that show a point's value."""
        at = self.owners(point) == point if self.centred else (self.surface.triangles == point).any(axis=1)
        return np.flatnonzero(at)

    def raster(self, hits: Hits, positions: np.ndarray, triangles: np.ndarray, owners: np.ndarray) -> Raster:
        """Values at nodes are interpolated, and the value of a cell fills it."""
        if self.centred:
            return Raster(hits.covered, owners[hits.shown, None])
        return Raster(hits.covered, triangles[hits.shown], hits.weights(positions, triangles))


@lru_cache(maxsize=1)
def _remembered_boundary(corners: bytes, types: bytes) -> Boundary:
    """Most panels of a study show the same cells."""
    return boundary(Cells(np.frombuffer(corners, np.int32).reshape(len(types), -1), np.frombuffer(types, np.uint8)))


def _logical_cells(shape: tuple[int, ...]) -> Cells | None:
    index = np.arange(np.prod(shape), dtype=np.int32).reshape(shape).squeeze()
    if index.ndim not in (2, 3):
        return None
    kind = QUAD if index.ndim == 2 else HEXAHEDRON
    shifted = (tuple(slice(1, None) if step else slice(-1) for step in corner) for corner in SHAPES[kind].corners)
    corners = np.column_stack([index[each].ravel() for each in shifted])
    return Cells(corners, np.full(len(corners), kind))
