"""How an output gets from the network to the points of a query, in physical units."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import torch
import xarray as xr

from branchtrunk.data.arrays import Variables, block_points, field_points
from branchtrunk.data.geometry.cells import node_points
from branchtrunk.data.units import like_coordinates
from branchtrunk.errors import UserError
from branchtrunk.surrogate.interpolation import Interpolation
from branchtrunk.surrogate.namespace import with_tensors
from branchtrunk.surrogate.query import Query
from branchtrunk.surrogate.stencils import Nodes
from branchtrunk.surrogate.trained import Trained


class Placement:
    """At the points that the samples share. A moving mesh's nodes are known by their mean position."""

    def __init__(self, model: Trained, output: int, query: Query) -> None:
        self.model, self.output, self.query = model, output, query
        self.field = model.layout.outputs[output]
        self.points = query.points if self.field.on_cloud else field_points(self.field, model.geometry, "")
        """Where the network is evaluated."""
        self.outside = np.zeros(query.points.shape[-2], dtype=bool)
        self._scale = with_tensors(model.scales[self.field.name])
        self._basis = model.basis(output, self.points) if self.points.ndim == 2 else None

    @property
    def by_sample(self) -> bool:
        """Whether it holds for these samples alone."""
        return self.query.points.ndim == 3 or any(block.per_sample for block in self.field.blocks)

    def check_reach(self) -> None:
        """Refuse points that the network can say nothing of."""

    def basis(self, samples: slice, points: slice) -> torch.Tensor:
        return (
            self.model.basis(self.output, self.points[samples, points]) if self._basis is None else self._basis[points]
        )

    def finish(self, scaled: np.ndarray, samples: slice, result: np.ndarray) -> None:
        """Write the network's `(sample, component, point)` into `result`, which holds the same samples."""
        # torch uses every thread, and is a third faster than NumPy's cast within a product.
        values = torch.from_numpy(result).copy_(torch.from_numpy(scaled))
        self._scale.backward(values, values)

    def interpolation_error(self, scaled: np.ndarray, samples: slice) -> np.ndarray | float:
        """Return an estimate of what moving these values to the query's points adds to their error."""
        return 0

    def _unscale(self, scaled: np.ndarray) -> np.ndarray:
        return self.model.scales[self.field.name].backward(scaled)

    def _nodes(self) -> list[Nodes]:
        return [Nodes.of(block, self.model.geometry) for block in self.field.blocks]


class Interpolated(Placement):
    """Between the shared points.

    A trunk could be evaluated there, but nothing in training holds it between the points. On grids of 12 to
    30 points it was measured to be 20 to 70 times less accurate than interpolation.
    """

    def __init__(self, model: Trained, output: int, query: Query) -> None:
        super().__init__(model, output, query)
        self._interpolation = Interpolation(self._nodes(), query.points)
        self.outside = self._interpolation.outside

    def finish(self, scaled: np.ndarray, samples: slice, result: np.ndarray) -> None:
        result[:] = self._interpolation(self._unscale(scaled))

    def interpolation_error(self, scaled: np.ndarray, samples: slice) -> np.ndarray:
        return self._interpolation.error(self._unscale(scaled))


class InterpolatedBySample(Placement):
    """Where the mesh moves, or the query's points differ by sample."""

    def __init__(self, model: Trained, output: int, query: Query, inputs: xr.Dataset, sample_dim: str) -> None:
        super().__init__(model, output, query)
        self._inputs, self._sample_dim = inputs, sample_dim
        self.outside = np.zeros((inputs.sizes.get(sample_dim, 1), len(self.outside)), dtype=bool)

    def finish(self, scaled: np.ndarray, samples: slice, result: np.ndarray) -> None:
        for values, row, interpolation in zip(
            self._unscale(scaled), result, self._interpolations(samples), strict=True
        ):
            row[:] = interpolation(values)

    def interpolation_error(self, scaled: np.ndarray, samples: slice) -> np.ndarray:
        pairs = zip(self._unscale(scaled), self._interpolations(samples), strict=True)
        return np.stack([interpolation.error(values) for values, interpolation in pairs])

    def _interpolations(self, samples: slice) -> Iterator[Interpolation]:
        nodes, points = self._nodes(), self.query.points
        for sample in range(len(self.outside))[samples]:
            own = cast(Variables, self._inputs.isel({self._sample_dim: sample}, missing_dims="ignore").variables)
            moved = [self._moved(each, own) if each.block.per_sample else each for each in nodes]
            interpolation = Interpolation(moved, points[sample] if points.ndim == 3 else points)
            self.outside[sample] = interpolation.outside
            yield interpolation

    def _moved(self, mean: Nodes, own: Variables) -> Nodes:
        block = mean.block
        points = block_points(block, like_coordinates(block.coordinates, own, self.model.geometry), "")
        if not block.centred:
            return replace(mean, points=points)
        if missing := [name for name in block.nodes if name not in own]:
            raise UserError(
                f"The inputs need the nodes' coordinate '{missing[0]}', to place '{self.field.name}' between the "
                "centres of each sample's cells."
            )
        nodes = node_points(block, like_coordinates(block.nodes, own, self.model.geometry), "")
        return replace(mean, points=points, nodes=nodes)
