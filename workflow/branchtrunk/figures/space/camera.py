"""Chooses the direction from which a spot on a mesh is seen best. The projection is parallel, so lengths stay true."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from branchtrunk.figures.mesh import Mesh
from branchtrunk.figures.raster import barycentric

# What is within this share of the body's size from the line of sight crowds the spot.
CLEARANCE = 0.06
# A body is harder to recognise from below, so such a view counts for this share.
FROM_BELOW = 0.5
# The shape of a large mesh is judged from this many of its triangles or points.
SAMPLED = 4000


def _oblique_directions() -> np.ndarray:
    """The first are the usual ones of a drawing, from the front and above. They win a tie."""
    azimuths = np.radians([-60, -120, -30, -150, 30, 150, 60, 120, -75, -105, -15, -165, 15, 165, 75, 105])
    turn, rise = np.meshgrid(azimuths, np.radians([25, 45, 65, -25, -45, -65]))
    return np.stack([np.cos(turn) * np.cos(rise), np.sin(turn) * np.cos(rise), np.sin(rise)], axis=2).reshape(-1, 3)


OBLIQUE = _oblique_directions()


def frame(direction: np.ndarray) -> np.ndarray:
    """Return the columns right, up and towards the eye. The third axis points up, unless it points at the eye."""
    right = np.cross([0, 0, 1] if abs(direction[2]) < 0.99 else [0, 1, 0], direction)
    right /= np.linalg.norm(right)
    return np.column_stack([right, np.cross(direction, right), direction])


def dot_radius(mesh: Mesh) -> float:
    """The dots of a dense cloud close up to a surface."""
    return float(np.clip(0.9 * mesh.spacing, mesh.size / 400, mesh.size / 55))


@dataclass(frozen=True)
class Camera:
    mesh: Mesh

    def target(self, point: int) -> np.ndarray:
        """Where a point's value is drawn: for a cell that is on its largest outer triangle."""
        mesh = self.mesh
        if not mesh.centred or not len(at := mesh.triangles_at(point)):
            return np.asarray(mesh.points[point])
        largest = at[np.linalg.norm(mesh.normals[at], axis=1).argmax()]
        return np.asarray(mesh.nodes[mesh.surface.triangles[largest]].mean(axis=0))

    def best_direction(self, point: int, second: int | None = None) -> tuple[np.ndarray, bool]:
        """Return the direction towards the eye, and whether the point is in sight. So is the `second`, if it can be."""
        normals = self._normals_at(point)
        # Only a straight look may reach the bottom of a bore.
        straight = np.concatenate([np.eye(3), normals[:1]])
        directions = np.concatenate([OBLIQUE, straight, -straight])
        scores = self._fill(directions) ** 0.6 * np.where(directions[:, 2] > 0, 1, FROM_BELOW)
        scores *= np.where(np.arange(len(directions)) < len(OBLIQUE), 1 - 2e-4 * np.arange(len(directions)), 0.3)
        scores *= self._facing(point, directions)
        sight = self.sight(point, directions)
        if second is not None and second != point:
            scores *= 1 + 0.6 * self.sight(second, directions) * self._facing(second, directions)
        return directions[(scores * sight if sight.any() else scores).argmax()], bool(sight.any())

    def sight(self, point: int, directions: np.ndarray) -> np.ndarray:
        """For each direction: 0 if the point is hidden, 1 if it is in the clear, and less if it is crowded."""
        mesh, target = self.mesh, self.target(point)
        sight = np.zeros(len(directions))
        if mesh.is_solid and not len(mesh.triangles_at(point)):
            return sight
        centres, radii = self._spheres
        offsets = ((centres - target) / mesh.size).astype(np.float32)
        squares = np.einsum("ij,ij->i", offsets, offsets)
        # A sphere comes near the line of sight if it is at least this far along it.
        beyond = squares - (radii / mesh.size + CLEARANCE).astype(np.float32) ** 2
        least = np.where(beyond > 0, np.sqrt(np.abs(beyond)), -np.inf)
        for number, direction in enumerate(directions):
            depths = offsets @ direction.astype(np.float32)
            near = np.flatnonzero(depths >= least)
            depths, aside = depths[near], np.sqrt(np.abs(squares[near] - depths[near] ** 2))
            reach = radii[near] / mesh.size
            if mesh.cells is None:
                hidden = ((aside < 1.5 * reach) & (depths > 3 * reach)).any()
            else:
                hidden = self._is_covered(target, direction, near[aside < reach + 1e-3])
            # The surface around the spot may rise towards the eye without crowding it.
            gap = aside[depths > np.maximum(2.5 * aside, CLEARANCE / 2)].min(initial=CLEARANCE)
            sight[number] = 0 if hidden else 0.3 + 0.7 * min(gap / CLEARANCE, 1)
        return sight

    def _is_covered(self, target: np.ndarray, direction: np.ndarray, triangles: np.ndarray) -> bool:
        corners = (self.mesh.nodes[self.mesh.surface.triangles[triangles]] - target) @ frame(direction)
        weights = barycentric(corners)
        in_front = (weights * corners[..., 2]).sum(axis=1) > 1e-5 * self.mesh.size
        return bool((in_front & (weights >= -1e-9).all(axis=1)).any())

    @cached_property
    def _spheres(self) -> tuple[np.ndarray, np.ndarray]:
        """The centres and the radii of spheres around all that can hide a point."""
        mesh = self.mesh
        if mesh.cells is None:
            return mesh.points[mesh.placed], np.full(len(mesh.placed), dot_radius(mesh))
        corners = mesh.nodes[mesh.surface.triangles.T]
        centres = corners.mean(axis=0)
        corners -= centres
        return centres, np.sqrt(np.einsum("ctk,ctk->ct", corners, corners).max(axis=0))

    def _normals_at(self, point: int) -> np.ndarray:
        """Unit normals of the surface around a point. For a cloud it is that of a plane through its neighbours."""
        mesh = self.mesh
        if mesh.cells is None:
            near = mesh.tree.data[np.atleast_1d(mesh.tree.query(mesh.points[point], k=min(16, mesh.tree.n))[1])]
            return np.linalg.svd(near - near.mean(axis=0))[2][-1:]
        normals = mesh.normals[mesh.triangles_at(point)]
        areas = np.linalg.norm(normals, axis=1)
        order = np.argsort(-areas)[: 1 if mesh.centred else None]
        order = order[areas[order] > 0]
        return np.asarray(normals[order] / areas[order, None])

    def _facing(self, point: int, directions: np.ndarray) -> np.ndarray:
        """It falls from 1 to 0 as the surface at the point is seen more from its edge."""
        normals = self._normals_at(point)
        cosines = np.abs(normals @ directions.T).mean(axis=0) if len(normals) else np.ones(len(directions))
        return np.asarray((cosines / 0.55).clip(0.05, 1) ** 2)

    def _fill(self, directions: np.ndarray) -> np.ndarray:
        """A measure of how much of a panel the body fills, from each direction."""
        centres = self._spheres[0]
        chosen = np.random.default_rng(0).integers(len(centres), size=SAMPLED)
        if self.mesh.cells is None:
            points = centres[chosen]
            spreads, axes = np.linalg.eigh(np.cov(points.T))
            # These are the faces of a box around the cloud.
            normals = axes.T / np.sqrt(spreads.clip(0) + 1e-6 * self.mesh.size**2)[:, None]
        else:
            points, normals = (
                self.mesh.nodes[self.mesh.surface.triangles[chosen, chosen % 3]],
                self.mesh.normals[chosen],
            )
        spans = np.array([np.ptp(frame(each).T[:2] @ points.T, axis=1).max() for each in directions])
        return np.asarray(np.abs(normals @ directions.T).sum(axis=0) / np.maximum(spans, 1e-3 * self.mesh.size) ** 2)
