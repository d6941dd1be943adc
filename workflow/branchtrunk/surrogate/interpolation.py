"""Moves values from the points of blocks to any others."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from math import prod

import numpy as np

from branchtrunk.surrogate.along_axis import Axis
from branchtrunk.surrogate.on_mesh import Mesh
from branchtrunk.surrogate.stencils import Nodes, Stencil

# The weights that are held at once. A point of a 3-D grid has 64.
MOST_WEIGHTS = 2**21


class Interpolation:
    """From the product of `sources` to `targets`, which is `(point, axis)`. Gives NaN outside the sources."""

    def __init__(self, sources: Sequence[Nodes], targets: np.ndarray) -> None:
        self._sources, self._count = sources, len(targets)
        edges = np.cumsum([len(source.block.coordinates) for source in sources])[:-1]
        # A grid of targets repeats each value of an axis many times.
        self._distinct = [
            np.unique(columns[:, 0], return_inverse=True)
            if columns.shape[1] == 1
            else (columns, np.arange(len(columns)))
            for columns in np.split(targets, edges, axis=1)
        ]
        self._cubic = self._stencils(cubic=True)
        self.outside = np.any(
            [each.outside[rows] for each, (_, rows) in zip(self._cubic, self._distinct, strict=True)], axis=0
        )

    @property
    def exact(self) -> bool:
        """Whether every target is one of the sources."""
        return all(((each.weights != 0).sum(axis=1) == 1).all() for each in self._cubic)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """`(..., node)` to `(..., point)`."""
        moved, gappy = np.empty((*values.shape[:-1], self._count)), np.isnan(values).any()
        for piece in self._pieces():
            part = self._product(self._cubic, piece).apply(values)
            if gappy:
                # A cubic reads two nodes on each side, and would widen every gap.
                part = np.where(np.isnan(part), self._product(self._linear, piece).apply(values), part)
            moved[..., piece] = part
        return moved

    @cached_property
    def _linear(self) -> list[Stencil]:
        return self._stencils(cubic=False)

    def _stencils(self, cubic: bool) -> list[Stencil]:
        return [
            Axis(source).stencil(targets, cubic) if targets.ndim == 1 else Mesh(source).stencil(targets)
            for source, (targets, _) in zip(self._sources, self._distinct, strict=True)
        ]

    def _pieces(self) -> Iterator[slice]:
        size = max(1, MOST_WEIGHTS // prod(each.nodes.shape[1] for each in self._cubic))
        return (slice(start, start + size) for start in range(0, self._count, size))

    def _product(self, stencils: list[Stencil], piece: slice) -> Stencil:
        return reduce(
            Stencil.times, (each.take(rows[piece]) for each, (_, rows) in zip(stencils, self._distinct, strict=True))
        )
