"""Moves values from the points of blocks to any others."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np

from branchtrunk.surrogate.along_axis import Axis
from branchtrunk.surrogate.interpolation_error import Roughness
from branchtrunk.surrogate.on_mesh import Mesh, domain_of
from branchtrunk.surrogate.stencils import Nodes, Stencil

# The weights that are held at once. A point of a 3-D grid has 64.
MOST_WEIGHTS = 2**21


class Interpolation:
    """From the product of `sources` to `targets`, which is `(point, axis)`. Gives NaN outside the sources."""

    def __init__(self, sources: Sequence[Nodes], targets: np.ndarray) -> None:
        self._sources, self._count = sources, len(targets)
        edges = np.cumsum([len(source.block.coordinates) for source in sources])[:-1]
        self._domains = [domain_of(each) for each in sources]
        # A grid of targets repeats each value of an axis many times.
        self._distinct = [
            np.unique(columns[:, 0], return_inverse=True)
            if isinstance(domain, Axis)
            else (columns, np.arange(len(columns)))
            for domain, columns in zip(self._domains, np.split(targets, edges, axis=1), strict=True)
        ]
        self._cubic = [each.stencil(asked) for each, (asked, _) in zip(self._domains, self._distinct, strict=True)]
        self.outside = np.any(
            [each.outside[rows] for each, (_, rows) in zip(self._cubic, self._distinct, strict=True)], axis=0
        )

    @property
    def exact(self) -> bool:
        """Whether every target is one of the sources."""
        return all(
            ((each.weights != 0).sum(axis=1) == 1).all() and (each.nodes[each.weights != 0] < len(source.points)).all()
            for each, source in zip(self._cubic, self._sources, strict=True)
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """`(..., node)` to `(..., point)`."""
        moved, gappy = np.empty((*values.shape[:-1], self._count)), np.isnan(values).any()
        values = self._extended(values, self._extensions).reshape(*values.shape[:-1], -1)
        for piece in self._pieces():
            part = self._product(self._cubic, piece).apply(values)
            if gappy:
                # A cubic reads two nodes on each side, and would widen every gap.
                part = np.where(np.isnan(part), self._product(self._beside_gaps, piece).apply(values), part)
            moved[..., piece] = part
        return moved

    def error(self, values: np.ndarray) -> np.ndarray:
        """Return an estimate of the absolute error of interpolating these values, summed over the blocks."""
        extensions = [
            self._between[axis][1].extension if axis in self._between else each
            for axis, each in enumerate(self._extensions)
        ]
        shaped = self._extended(values, extensions)
        found = np.zeros((len(shaped), self._count))
        for axis, (between, roughness) in self._between.items():
            rows = _along(roughness, shaped, 1 + axis).reshape(len(shaped), -1)
            for piece in self._pieces():
                found[:, piece] += between[piece] * np.abs(self._product(self._linear, piece).apply(rows))
        return found.reshape(*values.shape[:-1], -1)

    def _extended(self, values: np.ndarray, extensions: list[Any]) -> np.ndarray:
        """`(any, *blocks)`, with values at all the points that the stencils read."""
        shaped = values.reshape(-1, *(len(each.points) for each in self._sources))
        for axis, matrix in enumerate(extensions, start=1):
            shaped = shaped if matrix is None else _along(matrix.dot, shaped, axis)
        return shaped

    @cached_property
    def _extensions(self) -> list[Any]:
        return [
            domain.extension(stencil.nodes[~stencil.outside]) if isinstance(domain, Mesh) else None
            for domain, stencil in zip(self._domains, self._cubic, strict=True)
        ]

    @cached_property
    def _between(self) -> dict[int, tuple[np.ndarray, Roughness]]:
        """For each block whose nodes some target lies between: `1 − Σ λ²` at each target, and its roughness."""
        found = {}
        for axis, (domain, stencil) in enumerate(zip(self._domains, self._linear, strict=True)):
            # The value at any further point of a mesh is itself interpolated.
            given = stencil.weights * (stencil.nodes < len(self._sources[axis].points))
            between = np.where(stencil.outside, 0, np.abs(1 - (given**2).sum(axis=1)))
            if between.any():
                read = stencil.nodes[~stencil.outside]
                roughness = Roughness.along(domain) if isinstance(domain, Axis) else Roughness.on(domain, read)
                found[axis] = between[self._distinct[axis][1]], roughness
        return found

    @cached_property
    def _linear(self) -> list[Stencil]:
        return [
            domain.stencil(targets, cubic=False) if isinstance(domain, Axis) else cubic
            for domain, (targets, _), cubic in zip(self._domains, self._distinct, self._cubic, strict=True)
        ]

    @cached_property
    def _beside_gaps(self) -> list[Stencil]:
        return [
            domain.beside_gaps(linear) if isinstance(domain, Mesh) else linear
            for domain, linear in zip(self._domains, self._linear, strict=True)
        ]

    def _pieces(self) -> Iterator[slice]:
        size = max(1, MOST_WEIGHTS // prod(each.nodes.shape[1] for each in self._cubic))
        return (slice(start, start + size) for start in range(0, self._count, size))

    def _product(self, stencils: list[Stencil], piece: slice) -> Stencil:
        return reduce(
            Stencil.times, (each.take(rows[piece]) for each, (_, rows) in zip(stencils, self._distinct, strict=True))
        )


def _along(change: Callable[[np.ndarray], np.ndarray], values: np.ndarray, axis: int) -> np.ndarray:
    """Apply a function of `(node, any)` along one axis."""
    first = np.moveaxis(values, axis, 0)
    changed = change(first.reshape(len(first), -1))
    return np.moveaxis(changed.reshape(len(changed), *first.shape[1:]), 0, axis)
