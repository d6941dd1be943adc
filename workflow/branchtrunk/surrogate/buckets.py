"""Finds the cell of a mesh that a point lies in, by steps that ONNX has."""

import numpy as np
import torch
from torch import Tensor

from branchtrunk.errors import UserError
from branchtrunk.surrogate.along_axis import last_at_most
from branchtrunk.surrogate.barycentric import CELL_MARGIN
from branchtrunk.surrogate.namespace import with_tensors
from branchtrunk.surrogate.on_mesh import Mesh
from branchtrunk.surrogate.stencils import Stencil

# An ONNX file holds at most 2 GB. This many numbers take half of that.
MOST_ENTRIES = 2**27


class Buckets:
    """Stands in for the tree, which ONNX lacks: a table of the simplices that reach into each box of a grid."""

    def __init__(self, mesh: Mesh) -> None:
        axes = mesh.points.shape[1]
        _check_size(mesh, mesh.cells.size * (axes + 1) ** 2)
        simplices = mesh.simplices(np.arange(len(mesh.cells)))[0]
        count = max(1, int(len(mesh.cells) ** (1 / axes)))
        # Boxes are narrow where the nodes are dense.
        edges = [np.unique(np.quantile(each, np.arange(count) / count)) for each in mesh.points.T]
        first, last = (
            np.column_stack([last_at_most(each, bound[:, axis]) for axis, each in enumerate(edges)])
            for bound in mesh.bounds(simplices.corners, margin=True)
        )
        _check_size(mesh, (last - first + 1).prod(axis=1).sum())
        members, boxes = np.arange(len(first)), np.zeros(len(first), dtype=int)
        for axis, each in enumerate(edges):
            spans = (last - first + 1)[members, axis]
            members = members.repeat(spans)
            boxes = boxes.repeat(spans) * len(each) + first[members, axis] + _counted(spans)
        sizes = np.bincount(boxes, minlength=np.prod([*map(len, edges)]))
        _check_size(mesh, len(sizes) * sizes.max() + simplices.maps.size)
        table = np.zeros((len(sizes), sizes.max()), dtype=np.int64)
        table[np.arange(sizes.max()) < sizes[:, None]] = members[np.argsort(boxes, kind="stable")]
        self.mesh, self.simplices = with_tensors(mesh), with_tensors(simplices)
        self.table, self.edges = torch.tensor(table.reshape(*map(len, edges), -1)), [*map(torch.tensor, edges)]
        self.extension = _padded_rows(mesh, simplices.corners)

    def extended(self, values: Tensor, axis: int) -> Tensor:
        """With values along that axis for all the points that its stencils read."""
        if self.extension is None:
            return values
        columns, weights = self.extension
        values = values.movedim(axis, -1)
        derived = torch.where(weights != 0, values[..., columns] * weights, 0.0).sum(-1)
        return torch.cat([values, derived], -1).movedim(-1, axis)

    def stencil(self, targets: Tensor, cubic: bool) -> Stencil:
        targets, boxed = self.mesh.in_box(targets)
        candidates = self.table[tuple(last_at_most(each, targets[:, axis]) for axis, each in enumerate(self.edges))]
        weights, fits = self.simplices.place(targets[:, None], candidates)
        best = torch.arange(targets.shape[0]), fits.argmax(1)
        outside = ~boxed | (fits[best] < -CELL_MARGIN)
        stencil = Stencil(self.simplices.corners[candidates[best]], weights[best], outside, len(self.mesh.points))
        return stencil if cubic else self.mesh.beside_gaps(stencil)


def _padded_rows(mesh: Mesh, read: np.ndarray) -> tuple[Tensor, Tensor] | None:
    """The columns and the weights `(further point, neighbour)` of the mesh's extension."""
    if (matrix := mesh.extension(read)) is None:
        return None
    matrix = matrix[len(mesh.source.points) :]
    lengths = np.diff(matrix.indptr)
    _check_size(mesh, 2 * len(lengths) * int(lengths.max()))
    filled = np.arange(max(1, lengths.max())) < lengths[:, None]
    columns, weights = np.zeros(filled.shape, dtype=np.int64), np.zeros(filled.shape)
    columns[filled], weights[filled] = matrix.indices, matrix.data
    return torch.tensor(columns), torch.tensor(weights)


def _counted(spans: np.ndarray) -> np.ndarray:
    """The numbers from 0 up to each span, one run after the other."""
    return np.arange(spans.sum()) - (np.cumsum(spans) - spans).repeat(spans)


def _check_size(mesh: Mesh, entries: int) -> None:
    if entries > MOST_ENTRIES:
        raise UserError(
            f"The mesh at {mesh.source.block.coordinates} has {len(mesh.cells):,} cells, and the tables that find a "
            "point among them would not fit in an ONNX file. Predict from Python or with `branchtrunk predict`."
        )
