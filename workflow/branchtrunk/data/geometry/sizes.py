"""The length, area or volume that each point of a mesh stands for."""

import numpy as np

from branchtrunk.data.geometry.pieces import CONED, incidence, row_means, true_sizes
from branchtrunk.data.geometry.shapes import DIMENSIONS
from branchtrunk.data.geometry.topology import Cells

# The cells that are cut up at once.
CHUNK = 2**14
# Up to this ratio of its simplices' sizes to its own, a cell integrates a linear field exactly.
MOST_OVERLAP = 1.5


def point_sizes(cells: Cells, nodes: np.ndarray, centred: bool) -> np.ndarray:
    """For each cell if `centred`, and else for each node, such that a linear field is integrated exactly.

    Only the cells of the highest dimension count.
    """
    sizes = np.zeros(len(cells.types) if centred else len(nodes))
    highest = np.flatnonzero(DIMENSIONS[cells.types] == cells.dimension)
    for rows in np.array_split(highest, 1 + len(highest) // CHUNK):
        part = Cells(cells.corners[rows], cells.types[rows])
        means = row_means(incidence(part.corners, len(nodes))) if np.isin(part.kinds, CONED).any() else None
        points = nodes if means is None else np.vstack([nodes, means @ nodes])
        simplices, owners, parts = true_sizes(part, points, len(nodes) + np.arange(len(rows)))
        whole, unsigned = np.bincount(owners, parts), np.bincount(owners, np.abs(parts))
        if centred:
            sizes[rows] = whole
            continue
        # The simplices of a thin, curved cell may overlap so much that its nodes would get negative shares.
        overlapping = (unsigned > MOST_OVERLAP * whole)[owners]
        parts = np.where(overlapping, np.abs(parts) * (whole / unsigned.clip(1e-300))[owners], parts)
        shares = np.bincount(simplices.ravel(), parts.repeat(simplices.shape[1]), len(points)) / simplices.shape[1]
        sizes += shares[: len(nodes)] + (0 if means is None else shares[len(nodes) :] @ means)
    return sizes.clip(0)


def grid_areas(points: np.ndarray) -> np.ndarray:
    """`(row, column)`: the area within half a step of each point `(row, column, 3)` of a curved grid."""
    down, across = np.gradient(points, axis=(0, 1))
    return np.linalg.norm(np.cross(down, across), axis=2)
