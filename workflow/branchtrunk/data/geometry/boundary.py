"""The surface of a mesh: the faces of its solid cells that have no neighbour, and its 2-D cells.

Faces are matched whole, by their corners, since the simplices of two neighbours need not share their diagonals.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import scipy

from branchtrunk.data.geometry.shapes import DIMENSIONS, POLYHEDRON, SHAPES, Shape, division
from branchtrunk.data.geometry.topology import Cells, fans


@dataclass(frozen=True)
class Boundary:
    triangles: np.ndarray
    """`(triangle, corner)`, with no common orientation."""
    owners: np.ndarray
    """The cell that each triangle belongs to."""
    patches: np.ndarray
    """Likewise, but where a 2-D cell covers the face of a solid one, it is the 2-D cell."""


def boundary(cells: Cells) -> Boundary:
    # A face's key is the sum of random numbers of its corners. The last one, for the padding, is 0.
    codes = np.random.default_rng(0).integers(2**64, size=cells.corners.max(initial=0) + 2, dtype=np.uint64)
    codes[-1] = 0
    groups = [*_solid_faces(cells, codes)]
    ordered = np.sort(np.concatenate([codes[-1:], *(each.keys for each in groups)]))
    shared = ordered[1:] == ordered[:-1]
    outer = ordered[~(np.r_[shared, False] | np.r_[False, shared])]
    find_outer = _finder(outer)
    found = [group.triangles(cells, find_outer(group.keys)) for group in groups]
    sheets = np.flatnonzero(DIMENSIONS[cells.types] == 2)
    sheet_keys = _sheet_keys(Cells(cells.corners[sheets], cells.types[sheets]), codes)
    free = np.flatnonzero(~np.isin(sheet_keys, outer))
    triangles, rows = Cells(cells.corners[sheets[free]], cells.types[sheets[free]]).simplices()
    found.append((triangles.reshape(-1, 3), sheets[free][rows], codes[-1:].repeat(len(rows))))
    triangles, owners, keys = (np.concatenate(each) for each in zip(*found, strict=True))
    patches, order, covered = owners.copy(), np.argsort(sheet_keys), np.isin(keys, sheet_keys)
    patches[covered] = sheets[order[np.searchsorted(sheet_keys[order], keys[covered])]]
    return Boundary(triangles, owners, patches)


@dataclass(frozen=True)
class _Faces:
    """One face of each of some cells."""

    rows: np.ndarray
    keys: np.ndarray
    table: np.ndarray
    """`(triangle, corner)`: the columns of a cell's row that make the face's triangles."""

    def triangles(self, cells: Cells, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the triangles of the chosen faces, with their cells and their faces' keys."""
        rows, count = self.rows[chosen], len(self.table)
        triangles = cells.corners[rows[:, None], self.table.ravel()].reshape(-1, 3)
        return triangles, rows.repeat(count), self.keys[chosen].repeat(count)


def _solid_faces(cells: Cells, codes: np.ndarray) -> Iterator[_Faces]:
    for kind in (each for each in cells.kinds if DIMENSIONS[each] == 3):
        rows = np.flatnonzero(cells.types == kind)
        if kind == POLYHEDRON:
            yield from _polyhedron_faces(cells.corners[rows], rows, codes)
            continue
        columns = np.ascontiguousarray(codes[cells.corners[rows, : len(SHAPES[kind].corners)].T])
        for corners, table in _faces_of(SHAPES[kind]):
            yield _Faces(rows, _keys(columns[corners]), table)


def _polyhedron_faces(corners: np.ndarray, rows: np.ndarray, codes: np.ndarray) -> Iterator[_Faces]:
    """In groups that take the same columns of their rows."""
    width = corners.shape[1]
    steps = np.diff((corners >= 0).astype(np.int8), prepend=np.int8(0), append=np.int8(0))
    (owners, starts), ends = np.nonzero(steps > 0), np.nonzero(steps < 0)[1]
    spans = starts * (width + 1) + ends
    order = np.argsort(spans)
    for group in np.split(order, np.flatnonzero(np.diff(spans[order])) + 1):
        columns = np.arange(starts[group[0]], ends[group[0]])
        keys = _keys(codes[corners[owners[group], columns[:, None]]])
        yield _Faces(rows[owners[group]], keys, fans(columns[None])[0])


@cache
def _faces_of(shape: Shape) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the corners of each face, and the triangles between all the nodes that lie on it."""
    planes = scipy.spatial.ConvexHull(shape.corners).equations
    sides = np.concatenate([division(shape)[:, each] for each in combinations(range(4), 3)])
    on_planes = np.unique(np.abs(planes[:, :3] @ shape.nodes.T + planes[:, 3:]) < 1e-9, axis=0)
    return [(np.flatnonzero(on[: len(shape.corners)]), sides[on[sides].all(axis=1)]) for on in on_planes]


def _keys(codes: np.ndarray) -> np.ndarray:
    """Sum the codes `(corner, face)`. A collapsed cell repeats a node, which counts once."""
    keys = codes[0].copy()
    for corner in range(1, len(codes)):
        keys += codes[corner] * (codes[:corner] != codes[corner]).all(axis=0)
    return keys


def _sheet_keys(sheets: Cells, codes: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(sheets.types), dtype=np.uint64)
    for kind in sheets.kinds:
        rows = sheets.types == kind
        corners = sheets.corners[rows, : len(SHAPES[kind].corners) if kind in SHAPES else None]
        keys[rows] = _keys(codes[corners[:, (corners >= 0).any(axis=0)].T])
    return keys


def _finder(few: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that finds which keys are among the sorted `few`. Their last bits rule out most at once."""
    mask = np.uint64(2**22 - 1)
    table = np.zeros(int(mask) + 1, dtype=bool)
    table[few & mask] = True

    def find(keys: np.ndarray) -> np.ndarray:
        likely = np.flatnonzero(table[keys & mask])
        return likely[few[np.searchsorted(few, keys[likely]).clip(max=len(few) - 1)] == keys[likely]]

    return find
