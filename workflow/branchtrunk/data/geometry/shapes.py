"""The kinds of cell, by the numbers and in the order of nodes that VTK gives them."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import scipy

EMPTY, VERTEX, POLY_VERTEX, LINE, POLY_LINE, TRIANGLE, STRIP, POLYGON, PIXEL, QUAD, TETRA, VOXEL = range(12)
HEXAHEDRON, WEDGE, PYRAMID, QUADRATIC_POLYGON, POLYHEDRON = 12, 13, 14, 36, 42


@dataclass(frozen=True)
class Shape:
    corners: tuple[tuple[float, ...], ...]
    """Those of the reference cell."""
    middles: str = ""
    """For each further node, the digits of the corners that it lies between."""

    @property
    def dimension(self) -> int:
        return len(self.corners[0])

    @property
    def nodes(self) -> np.ndarray:
        corners = np.array(self.corners, dtype=float)
        return np.array([*corners, *(corners[[*map(int, each)]].mean(axis=0) for each in self.middles.split())])


def _prism(base: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    return tuple((*corner, height) for height in (0, 1) for corner in base)


_LINE, _TRIANGLE, _QUAD = ((0,), (1,)), ((0, 0), (1, 0), (0, 1)), ((0, 0), (1, 0), (1, 1), (0, 1))
_TETRA, _PYRAMID = (*_prism(_TRIANGLE)[:3], (0, 0, 1)), (*_prism(_QUAD)[:4], (0.5, 0.5, 1))
_HEXAHEDRON_EDGES, _WEDGE_EDGES = "01 12 23 30 45 56 67 74 04 15 26 37", "01 12 20 34 45 53 03 14 25"
SHAPES = {
    LINE: Shape(_LINE),
    TRIANGLE: Shape(_TRIANGLE),
    PIXEL: Shape(_prism(_LINE)),
    QUAD: Shape(_QUAD),
    TETRA: Shape(_TETRA),
    VOXEL: Shape(_prism(_prism(_LINE))),
    HEXAHEDRON: Shape(_prism(_QUAD)),
    WEDGE: Shape(_prism(_TRIANGLE)),
    PYRAMID: Shape(_PYRAMID),
    15: Shape(_prism(((0, 0), (2, 0), (3, 2), (1, 3), (-1, 2)))),
    16: Shape(_prism(((0, 0), (2, 0), (3, 2), (2, 4), (0, 4), (-1, 2)))),
    21: Shape(_LINE, "01"),
    22: Shape(_TRIANGLE, "01 12 20"),
    23: Shape(_QUAD, "01 12 23 30"),
    24: Shape(_TETRA, "01 12 20 03 13 23"),
    25: Shape(_prism(_QUAD), _HEXAHEDRON_EDGES),
    26: Shape(_prism(_TRIANGLE), _WEDGE_EDGES),
    27: Shape(_PYRAMID, "01 12 23 30 04 14 24 34"),
    28: Shape(_QUAD, "01 12 23 30 02"),
    29: Shape(_prism(_QUAD), f"{_HEXAHEDRON_EDGES} 07 16 05 36 02 46 06"),
    30: Shape(_QUAD, "01 23"),
    31: Shape(_prism(_TRIANGLE), "01 12 20 34 45 53"),
    32: Shape(_prism(_TRIANGLE), f"{_WEDGE_EDGES} 04 15 23"),
    33: Shape(_prism(_QUAD), f"{_HEXAHEDRON_EDGES} 07 16 05 36"),
    34: Shape(_TRIANGLE, "01 12 20 012"),
    35: Shape(_LINE, "001 011"),
    37: Shape(_PYRAMID, "01 12 23 30 04 14 24 34 02 014 124 234 304 00112233444"),
}
# Lagrange and Bézier cells have any order. They list their corners first, and count as the cell that those make.
SHAPES |= {
    first + offset: SHAPES[linear]
    for first in (68, 75)
    for offset, linear in enumerate((LINE, TRIANGLE, QUAD, TETRA, HEXAHEDRON, WEDGE, PYRAMID))
}
# By the type's number. It is -1 for an empty cell, and for a type that is not known.
DIMENSIONS = np.full(256, -1, dtype=np.int8)
DIMENSIONS[[*SHAPES]] = [each.dimension for each in SHAPES.values()]
DIMENSIONS[[VERTEX, POLY_VERTEX, POLY_LINE, STRIP, POLYGON, QUADRATIC_POLYGON, POLYHEDRON]] = 0, 0, 1, 2, 2, 2, 3


@cache
def division(shape: Shape) -> np.ndarray:
    """`(simplex, corner)`: simplices that fill the cell and use all its nodes. They all turn the same way."""
    nodes = shape.nodes
    if len(nodes) == shape.dimension + 1:
        return np.arange(len(nodes))[None]
    if shape == SHAPES[QUAD]:
        return np.array([[0, 1, 2], [0, 2, 3]])
    # A Delaunay triangulation is the underside of the nodes on a paraboloid. Uneven heights settle its ties. They give
    # opposite faces parallel diagonals, without which the simplices of a thin, warped cell would reach out of it.
    ties = 1e-6 * np.sin(np.arange(len(nodes)) ** 2) - 1e-3 * nodes.sum(axis=1) ** 2
    hull = scipy.spatial.ConvexHull(np.column_stack([nodes, (_regular(shape) ** 2).sum(axis=1) + ties]))
    simplices = np.unique(np.sort(hull.simplices[hull.equations[:, -2] < -1e-9], axis=1), axis=0)
    mirrored = np.linalg.det(nodes[simplices[:, 1:]] - nodes[simplices[:, :1]]) < 0
    simplices[mirrored, -2:] = simplices[mirrored, :-3:-1]
    return simplices


@cache
def facets(shape: Shape) -> np.ndarray:
    """`(facet, corner)`: the sides of those simplices that bound the cell."""
    sides = np.sort([side for each in division(shape) for side in combinations(each, shape.dimension)], axis=1)
    sides, counts = np.unique(sides, axis=0, return_counts=True)
    sides, nodes = sides[counts == 1], shape.nodes
    mirrored = np.linalg.det(nodes[sides] - nodes.mean(axis=0)) < 0
    sides[mirrored] = sides[mirrored, ::-1]
    return sides


@cache
def seams(shape: Shape) -> np.ndarray:
    """`(seam, 4)`: the tetrahedra between the two ways to halve each rectangle of a solid's faces.

    Where a face is warped and the next cell halves it the other way, such a tetrahedron is the gap between the two.
    Its volume is positive if it lies outside the cell's own simplices. The true face cuts it in half.
    """
    nodes, found = _regular(shape), []
    for ours, theirs in combinations(facets(shape).tolist() if shape.dimension == 3 else [], 2):
        if len(shared := [*{*ours} & {*theirs}]) == 2:
            [near], [far] = {*ours} - {*shared}, {*theirs} - {*shared}
            a, b, c, d = nodes[[*shared, near, far]]
            if np.allclose(a + b, c + d) and np.isclose((a - c) @ (b - c), 0):
                found.append([*ours, far])
    return np.array(found, dtype=int).reshape(-1, shape.dimension + 1)


def _regular(shape: Shape) -> np.ndarray:
    """The nodes, with the triangles made equilateral."""
    if shape.corners not in (_TRIANGLE, _TETRA, _prism(_TRIANGLE)):
        return shape.nodes
    top = (0.5, 12**-0.5, (2 / 3) ** 0.5) if shape.corners == _TETRA else (0, 0, 1)
    return shape.nodes @ np.array([(1, 0, 0), (0.5, 0.75**0.5, 0), top])[: shape.dimension, : shape.dimension]
