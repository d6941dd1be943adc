"""How an output gets from the network to the points of a query, in physical units.

A continuous network is evaluated at the query's points. Any other is evaluated at its own points and
interpolated. So is a network on a moving mesh, which knows a node by its mean position.
"""

from dataclasses import replace
from typing import cast

import numpy as np
import torch
import xarray as xr

from branchtrunk.data.arrays import Variables, block_points, field_points
from branchtrunk.data.interpolation import Interpolation
from branchtrunk.surrogate.coordinates import block_nodes
from branchtrunk.surrogate.query import Query
from branchtrunk.surrogate.trained import Trained

# A cloud has no cells. Its domain is the box around the training points, widened by this share.
CLOUD_MARGIN = 0.05


class Placement:
    def __init__(self, model: Trained, output: int, query: Query, inputs: xr.Dataset, sample_dim: str) -> None:
        self.model, self.output, self.query = model, output, query
        self.field = field = model.layout.outputs[output]
        self._inputs, self._sample_dim = inputs, sample_dim
        scale = model.scales[field.name]
        self._centre, self._spread = scale.centre, scale.spread
        self._interpolation: Interpolation | None = None
        moving = any(block.kind == "moving" for block in field.blocks)
        direct = model.settings.continuous and not moving and (query.points.ndim == 2 or field.on_cloud)
        self._by_sample = not query.native and not direct and (moving or query.points.ndim == 3)
        self.points = query.points if direct else field_points(field, model.geometry, sample_dim)
        """Where the network is evaluated."""
        self.outside = np.zeros(query.points.shape[:-1], dtype=bool)
        self._unknown: np.ndarray | None = None
        if field.on_cloud:
            self.outside = self._outside_cloud()
            self._unknown = np.isnan(query.points).any(axis=-1) | (self.outside & (not query.native))
        elif self._by_sample:
            self.outside = np.zeros((inputs.sizes.get(sample_dim, 1), query.points.shape[-2]), dtype=bool)
        elif not query.native:
            interpolation = Interpolation(
                [block_nodes(each, model.geometry, "") for each in field.blocks], query.points
            )
            self.outside = interpolation.outside
            if direct:
                self._centre = interpolation(scale.centre)
            else:
                self._interpolation = interpolation
        self._basis = self._trunk(self.points) if self.points.ndim == 2 else None

    def basis(self, samples: slice, points: slice) -> torch.Tensor:
        return self._trunk(self.points[samples, points]) if self._basis is None else self._basis[points]

    def finish(self, scaled: np.ndarray, samples: slice, result: np.ndarray) -> None:
        """Write the network's `(sample, component, point)` into `result`, which holds the same samples."""
        if self._interpolation is None and not self._by_sample:
            np.multiply(scaled, self._spread, out=result)
            result += self._centre
            if self._unknown is not None:
                unknown = self._unknown[samples] if self._unknown.ndim == 2 else self._unknown
                np.copyto(result, np.nan, where=unknown[..., None, :])
            return
        values = scaled * self._spread + self._centre
        if self._interpolation is not None:
            result[:] = self._interpolation(values)
            return
        for row, sample in enumerate(range(samples.start, samples.start + len(values))):
            interpolation = self._for_sample(sample)
            result[row], self.outside[sample] = interpolation(values[row]), interpolation.outside

    def _trunk(self, points: np.ndarray) -> torch.Tensor:
        network = self.model.network
        unit = torch.from_numpy(self.model.frames[self.field.name].forward(points)).to(network.dtype)
        return network.trunk(self.output, network.locate(self.output, unit))

    def _for_sample(self, sample: int) -> Interpolation:
        own = cast(Variables, self._inputs.isel({self._sample_dim: sample}, missing_dims="ignore").variables)
        sources = [block_nodes(block, self.model.geometry, "") for block in self.field.blocks]
        sources = [
            replace(each, points=block_points(each.block, own, "")) if each.block.per_sample else each
            for each in sources
        ]
        return Interpolation(sources, self.query.points[sample] if self.query.points.ndim == 3 else self.query.points)

    def _outside_cloud(self) -> np.ndarray:
        known = [self.model.geometry[name].values for name in self.field.coordinates]
        low, high = np.array([(each.min(), each.max()) for each in known]).T
        margin = CLOUD_MARGIN * (high - low)
        return ((self.query.points < low - margin) | (self.query.points > high + margin)).any(axis=-1)
