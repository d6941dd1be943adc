"""Estimates the error of interpolation from how rough the values at the nodes are.

At a target with the linear weights `λ`, the estimate is `(1 − Σ λ²) ρ`, where `ρ` is the roughness of the nodes
around it. It is zero at a node. Midway between nodes it is two to four times the error for smooth values, and about
the error at a kink or a jump.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from branchtrunk.data.geometry.pieces import row_means
from branchtrunk.models.lagrange import lagrange
from branchtrunk.surrogate.along_axis import Axis
from branchtrunk.surrogate.on_mesh import Mesh

# Along an edge `e`, linear interpolation errs by `λᵢ λⱼ |eᵀHe| / 2`, for which 1/4 would do. The rest is a margin.
EDGE_FACTOR = 0.6
# The sides of a crease meet at more than about 30°. This is the square of the tangent of half of that.
CREASE = 0.07
# The cells that are cut up at once.
CHUNK = 2**14


@dataclass(frozen=True)
class Roughness:
    """`ρ = averaging @ |differences @ values|`, with two linear operators."""

    differences: Any
    averaging: Any
    extension: Any = None
    """See `Mesh.extension`. It gives all the values that the differences read."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """`(node, any)` to the same. Beside a gap in the values, it is the largest that the others have."""
        found = self.averaging @ np.abs(self.differences @ values)
        return np.where(np.isnan(found), np.nan_to_num(np.fmax.reduce(found)), found)

    @classmethod
    def along(cls, axis: Axis) -> Self:
        """How far each value lies from the cubic through its four neighbours. An end takes its neighbour's distance."""
        count = len(axis.knots)
        order, own = min(5, count), np.arange(count) if axis.period is None else np.arange(count // 3, 2 * count // 3)
        left_out = own.clip(1, count - 2) if count > 2 else own
        window = (left_out - order // 2).clip(0, count - order)[:, None] + np.arange(order)
        others = window[window != left_out[:, None]].reshape(len(own), order - 1)
        terms = lagrange([*axis.knots[others].T], axis.knots[left_out])
        weights = np.column_stack([-np.ones(len(own)), *(each * np.ones(len(own)) for each in terms)])
        columns = axis.nodes[np.column_stack([left_out, others])]
        differences = _sparse(weights, axis.nodes[own][:, None], columns, (axis.size, axis.size))
        return cls(differences, scipy.sparse.eye_array(axis.size, format="csr"))

    @classmethod
    def on(cls, mesh: Mesh, read: np.ndarray) -> Self:
        """The mean of `|eᵀHe|` over each node's edges `e`, where `He` is the change of the recovered gradient.

        It holds at the nodes that are `read`.
        """
        count, axes = mesh.points.shape
        near = np.zeros(count + 1, dtype=bool)
        near[read] = True
        for _ in range(2):
            rows = np.flatnonzero(near[mesh.cells].any(axis=1))
            near[mesh.cells[rows]] = True
            # The padding of cells stands for no node.
            near[-1] = False
        chunks = [_gradients(mesh, each) for each in np.array_split(rows, 1 + len(rows) // CHUNK)]
        joined, *gradients = (_summed([each[k] for each in chunks], count) for k in range(1 + axes))
        del chunks
        edges = np.column_stack(scipy.sparse.triu(joined, 1).coords)
        numbers, vectors = np.arange(len(edges), dtype=np.int32)[:, None], np.diff(mesh.points[edges], axis=1)[:, 0]
        if mesh.embedded:
            # Each simplex has only the part of a gradient that lies along it. At a crease, the parts give the whole.
            tangents = np.stack([each @ mesh.points for each in gradients], axis=1)
            ends = np.einsum("enab,eb->aen", np.linalg.pinv(tangents, CREASE, hermitian=True)[edges], vectors)
        else:
            volumes = joined.diagonal().clip(1e-300)[edges]
            ends = (along[:, None] / volumes for along in vectors.T)
        # The products would take several times the memory of their factors.
        lazy = scipy.sparse.linalg.aslinearoperator
        terms = [
            lazy(_sparse(along * [-1, 1], numbers, edges, (len(edges), count))) @ lazy(each)
            for along, each in zip(ends, gradients, strict=True)
        ]
        averaging = EDGE_FACTOR * row_means(_sparse(np.ones(1), edges, numbers, (count, len(edges))))
        return cls(sum(terms[1:], terms[0]), averaging, mesh.extension(np.flatnonzero(near)))


def _gradients(mesh: Mesh, rows: np.ndarray) -> list[Any]:
    """`(node, node)`: over some cells' simplices at each node, the sum of sizes, and that of sizes times gradients."""
    simplices = mesh.simplices(rows, seams=False)[0]
    corners, shape = simplices.corners.astype(np.int32), (len(simplices.corners), len(mesh.points))
    numbers, sizes = np.arange(len(corners), dtype=np.int32)[:, None], simplices.widths ** (corners.shape[1] - 1)
    of_nodes = _sparse(sizes[:, None], corners, numbers, shape[::-1])
    slopes = simplices.maps[:, :-1, : corners.shape[1]].swapaxes(0, 1)
    return [(of_nodes @ _sparse(each, numbers, corners, shape)).tocoo() for each in (np.ones(1), *slopes)]


def _summed(parts: list[Any], count: int) -> Any:
    values, rows, columns = (np.concatenate([getattr(each, name) for each in parts]) for name in ("data", "row", "col"))
    return _sparse(values, rows, columns, (count, count))


def _sparse(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Any:
    values, rows, columns = (each.ravel() for each in np.broadcast_arrays(values, rows, columns))
    return scipy.sparse.csr_array((values, (rows, columns)), shape=shape)
