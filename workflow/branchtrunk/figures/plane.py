"""Draws a field on a mesh or a point cloud in a plane."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.tri import Triangulation

from branchtrunk.figures.mesh import Mesh
from branchtrunk.figures.raster import Raster, rasterise

# Beyond this many triangles, the edges of a mesh would hide its colours, and a raster is faster than matplotlib.
MOST_OUTLINED = 8000
PIXELS = 600


def dot_style(values: np.ndarray) -> dict[str, Any]:
    return {"c": values, "s": np.clip(12_000 / np.isfinite(values).sum().clip(1), 1, 22), "linewidths": 0}


@dataclass(frozen=True)
class Plane:
    mesh: Mesh

    def draw(self, axes: Axes, values: np.ndarray, **colours: Any) -> ScalarMappable:
        if not self._has_cells:
            x, y = self.mesh.points.T
            image: ScalarMappable = axes.scatter(x, y, zorder=3, **dot_style(values), **colours)
        else:
            image = self._fill(axes, values, **colours)
            if len(self._triangles[0]) <= MOST_OUTLINED:
                edges = self._nodes[self._edges()]
                axes.add_collection(LineCollection(list(edges), color="0.55", linewidth=0.25, alpha=0.7, zorder=2))
        self._set_aspect(axes)
        return image

    def backdrop(self, axes: Axes) -> None:
        """Draw the mesh in grey, to stand behind points that lie on it."""
        if self._has_cells:
            self._fill(axes, np.full(len(self.mesh.points), 0.1), cmap="Greys", vmin=0, vmax=1)
            axes.use_sticky_edges = False
            self._set_aspect(axes)

    @property
    def _has_cells(self) -> bool:
        """The faces of a 2-D case's wall stand upright on the plane, and cover none of it."""
        return self.mesh.cells is not None and len(self._triangles[0]) > 0

    def _set_aspect(self, axes: Axes) -> None:
        width, height = np.ptp(self.mesh.box, axis=0)[:2]
        axes.set_aspect("equal" if 0.25 < width / (height or 1) < 4 else "auto")

    def _fill(self, axes: Axes, values: np.ndarray, **colours: Any) -> ScalarMappable:
        triangles, _ = self._triangles
        if self.mesh.centred or len(triangles) > MOST_OUTLINED:
            (left, bottom), (right, top) = self.mesh.box[:, :2]
            return self._raster.draw(axes, values, (left, right, bottom, top), **colours)
        x, y = self._nodes.T
        mesh = Triangulation(x, y, triangles, mask=np.isnan(values[triangles]).any(axis=1))
        return axes.tripcolor(mesh, np.nan_to_num(values), shading="gouraud", **colours)

    @cached_property
    def _nodes(self) -> np.ndarray:
        """With the padding moved to a corner of the mesh's box."""
        return np.where(np.isfinite(self.mesh.nodes), self.mesh.nodes, self.mesh.box[0])[:, :2]

    @cached_property
    def _triangles(self) -> tuple[np.ndarray, np.ndarray]:
        """With their cells. Of a single layer of solid cells, as in a 2-D OpenFOAM case, they are its back."""
        mesh = self.mesh
        assert mesh.cells
        if mesh.nodes.shape[1] < 3:
            return mesh.surface.triangles, mesh.surface.owners
        facing = 2 * np.abs(mesh.normals[:, 2]) > np.linalg.norm(mesh.normals, axis=1)
        if mesh.is_solid:
            facing &= mesh.nodes[mesh.surface.triangles, 2].mean(axis=1) < mesh.box[:, 2].mean()
        return mesh.surface.triangles[facing], mesh.surface.owners[facing]

    @cached_property
    def _raster(self) -> Raster:
        low, high = self.mesh.box[:, :2]
        positions = np.pad((self._nodes - low) / np.where(high > low, high - low, 1) * PIXELS - 0.5, ((0, 0), (0, 1)))
        triangles, owners = self._triangles
        return self.mesh.raster(rasterise(positions, triangles, (PIXELS, PIXELS)), positions, triangles, owners)

    def _edges(self) -> np.ndarray:
        """`(edge, end)`: the cells' own edges, without those that only divide a cell into triangles."""
        triangles, owners = self._triangles
        ends = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        edges, counts = np.unique(np.column_stack([ends, owners.repeat(3)]), axis=0, return_counts=True)
        return np.unique(edges[counts == 1, :2], axis=0)
