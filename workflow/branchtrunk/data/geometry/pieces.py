"""Cuts cells into the simplices that interpolation and quadrature work on."""

from collections.abc import Callable
from math import factorial

import numpy as np
import scipy

from branchtrunk.data.geometry.shapes import (
    POLY_LINE,
    POLYGON,
    POLYHEDRON,
    QUADRATIC_POLYGON,
    SHAPES,
    STRIP,
    Shape,
    facets,
    seams,
)
from branchtrunk.data.geometry.topology import Cells

# These have any number of corners and need not be convex, so they are cut into cones around their middle.
CONED = (POLYGON, QUADRATIC_POLYGON, POLYHEDRON)

Pieces = tuple[np.ndarray, np.ndarray]
"""The nodes `(piece, corner)`, and the cell that each piece belongs to."""


def cut(cells: Cells, middles: np.ndarray, around_middles: bool = False) -> Pieces:
    """Return simplices that fill cells of one dimension. `middles` numbers a point in each cell, for a cone's tip."""
    found = []
    for kind in cells.kinds:
        rows = np.flatnonzero(cells.types == kind)
        if kind in CONED or (around_middles and kind in SHAPES):
            sides, owners = _sides(cells.corners[rows], kind)
            simplices = np.column_stack([middles[rows[owners]], sides])
        else:
            simplices, owners = Cells(cells.corners[rows], cells.types[rows]).simplices()
        found.append((simplices, rows[owners]))
    return _joined(found)


def cell_seams(cells: Cells) -> Pieces:
    """See `seams`. Polyhedra need none, since they cut a face that they share in the same way."""
    found = [(np.zeros((0, cells.dimension + 1), dtype=int), np.zeros(0, dtype=int))]
    for kind in (each for each in cells.kinds if each in SHAPES):
        rows = np.flatnonzero(cells.types == kind)
        tetrahedra, owners = _by_table(cells.corners[rows], SHAPES[kind], seams)
        found.append((tetrahedra, rows[owners]))
    return _joined(found)


def bulges(cells: Cells, points: np.ndarray) -> np.ndarray:
    """How far each cell may reach beyond its simplices, which only one with curved edges does."""
    found = np.zeros(len(cells.types))
    for kind in (each for each in cells.kinds if each in SHAPES):
        rows, shape = np.flatnonzero(cells.types == kind), SHAPES[kind]
        for node, between in enumerate(shape.middles.split(), start=len(shape.corners)):
            nodes = points[cells.corners[rows[:, None], [node, *map(int, between)]]]
            # Half of a parabola bulges a quarter as much as the whole, and a face may curve both ways.
            found[rows] = np.maximum(found[rows], np.linalg.norm(nodes[:, 0] - nodes[:, 1:].mean(axis=1), axis=1) / 2)
    return found


def incidence(corners: np.ndarray, nodes: int) -> scipy.sparse.csr_array:
    """`(cell, node)`: 1 where the cell has that node."""
    listed = corners >= 0
    starts = np.concatenate([[0], np.cumsum(listed.sum(axis=1))])
    matrix = scipy.sparse.csr_array((np.ones(starts[-1]), corners[listed], starts), shape=(len(corners), nodes))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def row_means(matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """With each row divided by its sum."""
    return scipy.sparse.diags_array(1 / matrix.sum(axis=1).clip(1e-300)) @ matrix


def true_sizes(cells: Cells, points: np.ndarray, middles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return simplices, their cells, and sizes that add up to each cell's length, area or volume.

    A simplex that reaches out of a concave cell has a negative size.
    """
    inner, halved = cut(cells, middles), cell_seams(cells)
    simplices, owners = _joined([inner, halved])
    spans = _spans(points[simplices[:, 1:]] - points[simplices[:, :1]]) / factorial(cells.dimension)
    spans[len(inner[0]) :] /= 2
    whole = np.column_stack([np.bincount(owners, each) for each in spans.T])
    # A file need not list the faces of a polyhedron all the same way round.
    turned = (cells.dimension > 1) & ~np.isin(cells.types, (POLY_LINE, STRIP, POLYHEDRON))
    flipped = turned[owners] & (np.einsum("sa,sa->s", spans, whole[owners]) < 0)
    return simplices, owners, np.linalg.norm(spans, axis=1) * np.where(flipped, -1, 1)


def _spans(edges: np.ndarray) -> np.ndarray:
    """The vector of a line, the normal of a parallelogram or the volume of a parallelepiped, as `(simplex, part)`."""
    if edges.shape[1] == 1:
        return edges[:, 0]
    edges = np.pad(edges, [(0, 0), (0, 0), (0, max(0, 3 - edges.shape[2]))])[..., :3]
    normals = np.cross(edges[:, 0], edges[:, 1])
    return normals if edges.shape[1] == 2 else np.einsum("sa,sa->s", normals, edges[:, 2])[:, None]


def _sides(corners: np.ndarray, kind: int) -> Pieces:
    if kind in SHAPES:
        return _by_table(corners, SHAPES[kind], facets)
    listed = corners >= 0
    rows, nodes = np.nonzero(listed)[0], corners[listed]
    opens = (listed & ~np.pad(listed, [(0, 0), (1, 0)])[:, :-1])[listed]
    starts, ring = np.flatnonzero(opens), np.cumsum(opens) - 1
    first, length = starts[ring], np.diff(starts, append=len(nodes))[ring]
    place = np.arange(len(nodes)) - first
    if kind == QUADRATIC_POLYGON:
        # Its corners come first, and the middles of its edges follow.
        nodes = nodes[first + place // 2 + place % 2 * (length // 2)]
    following = nodes[first + (place + 1) % length]
    if kind != POLYHEDRON:
        return np.column_stack([nodes, following]), rows
    # Both cells of a face fan it out from its lowest node.
    lowest = np.minimum.reduceat(nodes, starts)[ring]
    kept = (nodes != lowest) & (following != lowest)
    return np.column_stack([lowest, nodes, following])[kept], rows[kept]


def _by_table(corners: np.ndarray, shape: Shape, table_of: Callable[[Shape], np.ndarray]) -> Pieces:
    table = table_of(shape)
    return corners[:, table].reshape(-1, table.shape[1]), np.arange(len(corners)).repeat(len(table))


def _joined(parts: list[Pieces]) -> Pieces:
    return np.concatenate([each for each, _ in parts]), np.concatenate([each for _, each in parts])
