"""Where points lie in simplices, which may be the triangles of a surface or the segments of a line in space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from branchtrunk.surrogate.namespace import Array, namespace

# A point may lie this far outside a cell, as a share of its height, since cells cut curved edges.
# It may lie as far off a surface or a line, as a share of the cell's width.
CELL_MARGIN = 0.2
# A simplex is flat if its size is under this share of the product of its edges.
FLAT = 1e-12


@dataclass
class Simplices:
    corners: Array
    """`(simplex, corner)`"""
    maps: Array
    """`(simplex, axis + 1, column)`: from a point, with a 1 appended, to its barycentric coordinates.

    On a surface or a line, further columns give the vector from there to the point, in widths.
    """
    widths: Array
    """The root of each one's size, up to a factor."""
    seams: Array
    """Which of them only close a gap between cells."""
    slack: Array
    """`(simplex, corner)`: how far below 0 each coordinate goes within the bulge of a curved cell."""

    @classmethod
    def of(
        cls, points: np.ndarray, corners: np.ndarray, seams: np.ndarray, bulges: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Return those that are not flat, and their rows."""
        origins = points[corners[:, 0]]
        edges = points[corners[:, 1:]] - origins[:, None]
        dimension, axes = edges.shape[1:]
        adjugates, determinants = _adjugates(edges if dimension == axes else edges @ edges.mT)
        sizes = np.abs(determinants) ** (1 if dimension == axes else 0.5)
        lengths = np.sqrt(np.einsum("sea,sea->se", edges, edges).prod(axis=1))
        rows = np.flatnonzero(sizes > (FLAT if dimension == axes else FLAT**0.5) * lengths)
        inverse, widths = adjugates[rows] / determinants[rows, None, None], sizes[rows] ** (1 / dimension)
        inverse = inverse if dimension == axes else edges[rows].mT @ inverse
        columns = [-np.einsum("sae->sa", inverse)[..., None], inverse]
        if dimension < axes:
            columns.append((np.eye(axes) - inverse @ edges[rows]) / widths[:, None, None])
        linear = np.concatenate(columns, axis=2)
        constant = np.eye(1, linear.shape[2]) - np.einsum("sa,sac->sc", origins[rows], linear)
        slopes = linear[..., : dimension + 1]
        slack = np.where(seams, 0, bulges)[rows, None] * np.sqrt(np.einsum("sac,sac->sc", slopes, slopes))
        return cls(corners[rows], np.concatenate([linear, constant[:, None]], axis=1), widths, seams[rows], slack), rows

    def place(self, targets: Array, chosen: Array) -> tuple[Array, Array]:
        """Return the weights of `(..., axis)` in the `chosen` simplices `(...)`, and how well each holds its target.

        The best fit is the highest, and one below `-CELL_MARGIN` is none.
        """
        xp, maps, count = namespace(targets), self.maps[chosen], self.corners.shape[1]
        local = (targets[..., None] * maps[..., :-1, :]).sum(-2) + maps[..., -1, :]
        # On an edge, the far corner's rounding error must not pass on a NaN.
        weights = xp.where(abs(local[..., :count]) < 1e-12, 0.0, local[..., :count])
        depth = xp.amin(weights, -1)
        if local.shape[-1] == count:
            # A point within the bulge just fits, and does so best in the simplex that it needs to stretch least.
            bulging = (depth < -CELL_MARGIN) & (xp.amin(weights + self.slack[chosen], -1) >= 0)
            depth = xp.where(bulging, 1e-3 / (1 + abs(depth)) - CELL_MARGIN, depth)
            # A seam may overlap many thin cells, and any of those is a better fit.
            return weights, xp.where(self.seams[chosen] & (depth > -1e-9), -1e-9, depth)
        depth = xp.where(depth < 0, depth, 0.0) - xp.sqrt((local[..., count:] ** 2).sum(-1))
        # Between the two sides of a thin body, the true distance decides. No width exceeds 2 in the unit box.
        return weights, xp.where(depth < -CELL_MARGIN, depth, depth * self.widths[chosen] / 2)


def _adjugates(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With the determinants. For small matrices the formulas are several times faster than LAPACK."""
    size = matrices.shape[1]
    if size == 2:
        adjugates = matrices[:, ::-1, ::-1].mT * [[1, -1], [-1, 1]]
    elif size == 3:
        adjugates = np.stack([np.cross(matrices[:, k - 2], matrices[:, k - 1]) for k in range(3)], axis=2)
    else:
        determinants = np.linalg.det(matrices)
        regular = np.where(determinants[:, None, None] == 0, np.eye(size), matrices)
        return np.linalg.inv(regular) * determinants[:, None, None], determinants
    return adjugates, np.einsum("sa,sa->s", matrices[:, 0], adjugates[:, :, 0])
