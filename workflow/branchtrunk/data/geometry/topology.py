"""The cells of one mesh, of any kinds, and the simplices that fill them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from branchtrunk.data.geometry.shapes import (
    DIMENSIONS,
    POLY_LINE,
    POLYHEDRON,
    QUADRATIC_POLYGON,
    SHAPES,
    STRIP,
    division,
)


@dataclass(frozen=True)
class Cells:
    corners: np.ndarray
    """`(cell, corner)`: the nodes of each cell, and then -1. A polyhedron lists its faces, with a -1 between them."""
    types: np.ndarray
    """`(cell,)`: VTK's numbers. A cloud's padding has 0, the empty cell."""

    @cached_property
    def dimension(self) -> int:
        """That of the highest cells: 2 for a surface, wherever it lies."""
        return int(DIMENSIONS[self.kinds].max(initial=-1))

    @cached_property
    def kinds(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.types))

    def simplices(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the simplices `(simplex, corner)` that fill the highest cells, and the cell that each lies in."""
        found = [(np.zeros((0, max(self.dimension, 0) + 1), dtype=self.corners.dtype), np.zeros(0, dtype=int))]
        for kind in (each for each in self.kinds if DIMENSIONS[each] == self.dimension > 0):
            rows = np.flatnonzero(self.types == kind)
            simplices, owners = _divided(self.corners[rows], kind)
            found.append((simplices, rows[owners]))
        return np.concatenate([each for each, _ in found]), np.concatenate([each for _, each in found])


def _divided(corners: np.ndarray, kind: int) -> tuple[np.ndarray, np.ndarray]:
    if kind in SHAPES:
        table = division(SHAPES[kind])
        return corners[:, table].reshape(-1, table.shape[1]), np.arange(len(corners)).repeat(len(table))
    if kind in (POLY_LINE, STRIP):
        windows = np.lib.stride_tricks.sliding_window_view(corners, DIMENSIONS[kind] + 1, axis=1)
        whole = (windows >= 0).all(axis=2)
        return windows[whole], np.nonzero(whole)[0]
    if kind == QUADRATIC_POLYGON:
        # Its corners come first, and the middles of its edges follow.
        corners = np.where(2 * np.arange(corners.shape[1]) < (corners >= 0).sum(axis=1, keepdims=True), corners, -1)
    triangles, owners = fans(corners)
    if kind != POLYHEDRON:
        return triangles, owners
    apart = (triangles != corners[owners, :1]).all(axis=1)
    return np.column_stack([corners[owners, 0], triangles])[apart], owners[apart]


def fans(rings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the triangles from the first corner of each polygon, and their rows. In a row, -1 ends a polygon."""
    columns = np.arange(rings.shape[1], dtype=np.int32)
    starts = np.maximum.accumulate(np.where(rings < 0, columns + 1, 0), axis=1)
    rows, last = np.nonzero(columns >= starts + 2)
    return np.column_stack([rings[rows, starts[rows, last]], rings[rows, last - 1], rings[rows, last]]), rows
