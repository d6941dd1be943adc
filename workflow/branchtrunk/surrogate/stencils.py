"""The nodes that a target point reads, and their weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # Its submodules load on first use, which most predictions never make.

from branchtrunk.data.arrays import Variables, block_points
from branchtrunk.data.geometry.areas import globe_axes
from branchtrunk.data.geometry.cells import block_cells, node_points
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.layout import Block
from branchtrunk.surrogate.namespace import Array

# Points this close, as a share of the domain, are the same point: single precision rounds by less.
SAME_POINT = 1e-6


@dataclass(frozen=True)
class Nodes:
    block: Block
    points: np.ndarray
    """`(node, axis)`"""
    cells: Cells | None = None
    nodes: np.ndarray | None = None
    """`(node, axis)`: what the cells join, if the points are their centres."""
    globe: tuple[int, int] | None = None
    """The axes of longitude and latitude."""

    @classmethod
    def of(cls, block: Block, variables: Variables) -> Self:
        """For variables without a sample dimension."""
        nodes = node_points(block, variables, "") if block.centred else None
        points, cells = block_points(block, variables, ""), block_cells(block, variables)
        return cls(block, points, cells, nodes, globe_axes(block.coordinates, variables))


@dataclass(frozen=True)
class Stencil:
    nodes: Array
    """`(point, neighbour)`"""
    weights: Array
    outside: Array
    size: int
    """The number of nodes to read from."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        """`(..., node)` to `(..., point)`. A node without weight passes on no NaN."""
        used = self.weights != 0
        rows = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
        matrix = scipy.sparse.csr_array(
            (self.weights[used], self.nodes[used], rows), shape=(len(self.nodes), self.size)
        )
        moved = (matrix @ values.reshape(-1, self.size).T).T.reshape(*values.shape[:-1], -1)
        moved[..., self.outside] = np.nan
        return moved

    def take(self, points: np.ndarray) -> "Stencil":
        return Stencil(self.nodes[points], self.weights[points], self.outside[points], self.size)

    def times(self, other: "Stencil") -> "Stencil":
        neighbours = self.nodes.shape[1] * other.nodes.shape[1]
        nodes = self.nodes[:, :, None] * other.size + other.nodes[:, None, :]
        weights = self.weights[:, :, None] * other.weights[:, None, :]
        return Stencil(
            nodes.reshape(-1, neighbours),
            weights.reshape(-1, neighbours),
            self.outside | other.outside,
            self.size * other.size,
        )
