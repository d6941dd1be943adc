"""Draws a mesh or a point cloud as a shaded surface."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import scipy
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.transforms import ScaledTranslation

from branchtrunk.figures.mesh import Mesh
from branchtrunk.figures.raster import Hits, Raster, overlay, rasterise, splat
from branchtrunk.figures.space.camera import Camera, dot_radius, frame
from branchtrunk.figures.space.marks import Mark
from branchtrunk.figures.space.rulers import Rulers

PIXELS = 520
# Shade takes at most this share of a colour's brightness, so that the colour bar still applies.
DEEPEST_SHADE = 0.25
OUTLINE = 0.6
# From above the eye's left shoulder.
LIGHT = np.array([-0.25, 0.35, 0.9])
# Faces that meet at more than 35° have a line between them.
CREASE = np.cos(np.radians(35))


@dataclass(frozen=True)
class Surface:
    body: Mesh
    direction: np.ndarray
    """Towards the eye."""
    marks: Sequence[Mark]
    """The first is the one that the view was chosen for."""
    targets: Mapping[str, np.ndarray]
    """Where those that are in sight are drawn, by their symbols."""
    rulers: Rulers
    cut_open: bool = False
    """Whether all that is in front of the first mark is left out."""
    borrowed: bool = False
    """Whether the marks' indices are of other points than the mesh's."""

    @property
    def note(self) -> str:
        return "the front is cut away" if self.cut_open else ""

    def shows(self, mark: Mark) -> bool:
        return mark.symbol in self.targets

    def of(self, mesh: Mesh) -> Self:
        """Return the same view of other points of this mesh, such as its nodes in place of its cells."""
        return replace(self, body=mesh, borrowed=True)

    @classmethod
    def towards(cls, camera: Camera, marks: Sequence[Mark], rulers: Rulers) -> Self:
        direction, in_sight = camera.best_direction(*(mark.point for mark in marks))
        seen = [*marks[:1], *(mark for mark in marks[1:] if camera.sight(mark.point, direction[None]).any())]
        targets = {mark.symbol: camera.target(mark.point) for mark in seen}
        return cls(camera.mesh, direction, marks, targets, rulers, cut_open=not in_sight)

    def draw(self, axes: Axes, values: np.ndarray, **colours: Any) -> ScalarMappable:
        raster, shade = self._rendered
        rows, columns = shade.shape
        extent = (-0.5, columns - 0.5, -0.5, rows - 0.5)
        image = raster.draw(axes, values, extent, **colours)
        black = np.zeros((rows, columns, 4), dtype=np.uint8)
        black[..., 3] = 255 * shade
        overlay(axes, black, extent)
        for mark in filter(self.shows, self.marks):
            mark.draw(axes, *self._project(self.targets[mark.symbol])[:2])
        # The panel has one shape whatever the body's is, with room for the triad at the lower left.
        width, height = max(columns, 0.8 * PIXELS), max(rows, 0.8 * PIXELS)
        axes.set_xlim((columns - width) / 2 - 0.14 * PIXELS, (columns + width) / 2)
        axes.set_ylim((rows - height) / 2 - 0.1 * PIXELS, (rows + height) / 2)
        axes.set_axis_off()
        self._draw_triad(axes)
        return image

    def _draw_triad(self, axes: Axes) -> None:
        inches = axes.figure.dpi_scale_trans + ScaledTranslation(0.1, 0.09, cast(Any, axes.transAxes))
        style: dict[str, Any] = {"color": "0.3", "transform": inches, "clip_on": False, "in_layout": False}
        for name, (x, y, _) in zip(self.rulers.names, frame(self.direction), strict=True):
            if (length := np.hypot(x, y)) > 0.15:
                axes.plot([0, 0.17 * x], [0, 0.17 * y], linewidth=0.8, scalex=False, scaley=False, **style)
                reach = 0.17 + 0.06 / length
                axes.text(reach * x, reach * y, name, ha="center", va="center", fontsize=7, **style)

    @cached_property
    def _window(self) -> tuple[np.ndarray, float, tuple[int, int]]:
        """The origin in the camera's frame, the pixels for a unit of length, and the shape of the picture."""
        mesh = self.body
        turned = frame(self.direction).T @ mesh.nodes.T
        low, high = np.nanmin(turned, axis=1), np.nanmax(turned, axis=1)
        scale = PIXELS / max((high - low)[:2].max(), mesh.size / 10)
        margin = 3 + (dot_radius(mesh) * scale if mesh.cells is None else 0)
        columns, rows = np.ceil((high - low)[:2] * scale + 2 * margin).astype(int) + 1
        return low - margin / scale, scale, (rows, columns)

    def _project(self, points: np.ndarray) -> np.ndarray:
        origin, scale, _ = self._window
        return np.asarray((points @ frame(self.direction) - origin) * scale)

    @cached_property
    def _rendered(self) -> tuple[Raster, np.ndarray]:
        """What each pixel shows, and how much it is darkened."""
        mesh, (_, scale, shape) = self.body, self._window
        positions, mark = self._project(mesh.nodes), self.marks[0]
        front = self._project(self.targets[mark.symbol])[2] + 0.01 * PIXELS if self.cut_open else np.inf
        if mesh.cells is None:
            radius = dot_radius(mesh) * scale
            kept = np.flatnonzero(positions[:, 2] <= front)
            if not self.borrowed:
                # The dots of a marked point's neighbours would overlap its own.
                positions[[each.point for each in self.marks if self.shows(each)], 2] += 3 * radius
            hits = splat(positions[kept], radius, shape)
            return Raster(hits.covered, kept[hits.shown, None]), _depth_shade(hits, radius)
        owners = mesh.surface.owners if self.borrowed else mesh.owners(mark.point)
        hits = rasterise(positions, mesh.surface.triangles, shape, front)
        normals = mesh.normals[hits.shown] @ frame(self.direction)
        return mesh.raster(hits, positions, mesh.surface.triangles, owners), _lit_shade(hits, normals)


def _lit_shade(hits: Hits, normals: np.ndarray) -> np.ndarray:
    """Shade by the `normals` of the covered pixels, with lines along outlines and creases."""
    facing = np.zeros((*hits.nearest.shape, 3))
    facing[hits.covered] = normals / np.copysign(np.linalg.norm(normals, axis=1), normals[:, 2])[:, None]
    shade = DEEPEST_SHADE * (1 - (facing @ LIGHT).clip(0, 1)) * hits.covered
    surface = np.dstack([*np.indices(shade.shape)[::-1], np.where(hits.covered, hits.depth, 0)])
    lines = np.zeros(shade.shape, dtype=bool)
    for here, there in (np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:]):
        bent = np.abs(np.einsum("...k,...k", facing[here], facing[there])) < CREASE
        stepped = np.abs(np.einsum("...k,...k", facing[here], surface[there] - surface[here])) > 2.5
        lines[here] |= (bent | stepped) & (hits.covered[here] | hits.covered[there])
    # On a rough or very fine surface the lines would take the place of the colours.
    crowding = scipy.ndimage.uniform_filter(lines.astype(float), 9)
    return np.maximum(shade, OUTLINE * lines * ((0.55 - crowding) / 0.25).clip(0, 1))


def _depth_shade(hits: Hits, radius: float) -> np.ndarray:
    """A cloud has no normals. Its far dots are darker, and so is the rim of a dot that stands in front of others."""
    depth = np.where(hits.covered, hits.depth, -PIXELS)
    near, far = depth.max(), depth[hits.covered].min()
    shade = DEEPEST_SHADE * (near - depth) / (near - far or 1) * hits.covered
    rim = scipy.ndimage.maximum_filter(depth, 3) - depth > 4 * radius
    return np.asarray(np.where(rim, OUTLINE * 0.7, shade))
