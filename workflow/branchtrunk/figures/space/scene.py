"""Chooses between a surface and slices, so that the spots that matter are in sight."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from branchtrunk.figures.mesh import Mesh
from branchtrunk.figures.space.camera import OBLIQUE, Camera
from branchtrunk.figures.space.marks import RING, TRIANGLE, Mark
from branchtrunk.figures.space.rulers import Rulers
from branchtrunk.figures.space.sections import Grid
from branchtrunk.figures.space.slices import Slices
from branchtrunk.figures.space.surface import Surface

Scene = Surface | Slices
# A peak lies inside if it exceeds all that is on the surface by this share of the values' range.
BURIED = 0.1


def largest(values: np.ndarray) -> int:
    """Return the flat index of the value of the greatest size. Missing values do not count."""
    return int(np.nan_to_num(np.abs(values), nan=-1).argmax())


def choose_scene(body: Mesh | Grid, spots: Sequence[tuple[str, np.ndarray]], rulers: Rulers) -> Scene:
    """`spots` has one or two fields with their words. The largest value of the first is always in sight."""
    outer = body.outer if isinstance(body, Grid) or body.is_solid else None
    marks = [_mark(body, outer, *spot, symbol) for spot, symbol in zip(spots, (RING, TRIANGLE), strict=False)]
    if marks[-1].point == marks[0].point:
        # A triangle inside the ring would cover the spot's colour.
        marks[-1] = replace(marks[-1], symbol=RING)
    is_buried = outer is not None and _is_buried(spots[-1][1].ravel(), outer)
    if isinstance(body, Grid) or is_buried or (outer is not None and not outer[marks[0].point]):
        return Slices.through(body, marks, rulers, both=is_buried)
    extents = np.ptp(body.box, axis=0)
    camera = Camera(body if rulers.alike else replace(body, points=body.points / extents, nodes=body.nodes / extents))
    can_slice = body.is_solid or (body.cells is None and rulers.alike)
    is_buried = can_slice and body.cells is None and not camera.sight(marks[-1].point, OBLIQUE).any()
    surface = Surface.towards(camera, marks, rulers)
    if is_buried or (can_slice and surface.cut_open):
        return Slices.through(body, marks, rulers, both=is_buried)
    return surface


def scene_notes(scene: Scene) -> list[str]:
    """Say what the marks stand for, and where they are."""
    notes = []
    for mark in scene.marks:
        place = f"{mark.text} at {scene.rulers.place(mark.position)}"
        notes.append(f"{mark.symbol} {place}" if scene.shows(mark) else f"{place}, out of sight")
    return [*notes, *filter(None, [scene.note])]


def _is_buried(values: np.ndarray, outer: np.ndarray) -> bool:
    sizes, spread = np.abs(values), np.fmax.reduce(values) - np.fmin.reduce(values)
    return bool(np.fmax.reduce(sizes) > np.fmax.reduce(sizes[outer], initial=0) + BURIED * spread)


def _mark(body: Mesh | Grid, outer: np.ndarray | None, text: str, values: np.ndarray, symbol: str) -> Mark:
    values = values.ravel()
    if isinstance(body, Grid):
        point = largest(values)
        return Mark(point, body.position(point), symbol, f"{text} {values[point]:.3g}")
    # Of values that are equal but for rounding, one on the surface is taken.
    point = body.placed[largest((values if outer is None else values * (1 + 1e-6 * outer))[body.placed])]
    return Mark(int(point), body.points[point], symbol, f"{text} {values[point]:.3g}")
