"""Finds the cell of a mesh that a point lies in, by steps that ONNX has."""

from itertools import product

import numpy as np
import torch
from torch import Tensor

from branchtrunk.surrogate.along_axis import last_at_most
from branchtrunk.surrogate.namespace import with_tensors
from branchtrunk.surrogate.on_mesh import CELL_MARGIN, Mesh
from branchtrunk.surrogate.stencils import Stencil


class Buckets:
    """Stands in for the k-d tree, which ONNX lacks: a table of the cells that reach into each box of a grid."""

    def __init__(self, mesh: Mesh) -> None:
        corners, axes = mesh.points[mesh.cells], mesh.points.shape[1]
        count = int(len(mesh.inverse) ** (1 / axes))
        # Boxes are narrow where the nodes are dense.
        edges = [np.unique(np.quantile(each, np.arange(count) / count)) for each in mesh.points.T]
        margin = axes * CELL_MARGIN * np.ptp(corners, axis=1)
        first, last = (
            np.column_stack([last_at_most(each, bound[:, axis]) for axis, each in enumerate(edges)])
            for bound in (corners.min(axis=1) - margin, corners.max(axis=1) + margin)
        )
        members: dict[tuple[int, ...], list[int]] = {}
        for cell, (low, high) in enumerate(zip(first, last, strict=True)):
            for box in product(*map(range, low, high + 1)):
                members.setdefault(box, []).append(cell)
        table = np.zeros((*map(len, edges), max(map(len, members.values()))), dtype=np.int64)
        for box, cells in members.items():
            table[box][: len(cells)] = cells
        self.mesh, self.table, self.edges = (
            with_tensors(mesh),
            torch.tensor(table),
            [torch.tensor(each) for each in edges],
        )

    def stencil(self, targets: Tensor, cubic: bool) -> Stencil:
        targets, boxed = self.mesh.in_box(targets)
        box = tuple(last_at_most(each, targets[:, axis]) for axis, each in enumerate(self.edges))
        nodes, weights = self.mesh.deepest(targets, self.table[box])
        return Stencil(nodes, weights, ~boxed | (weights.amin(1) < -CELL_MARGIN), len(self.mesh.points))
