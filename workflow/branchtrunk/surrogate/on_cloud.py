"""The placement of an output whose points differ by sample."""

from typing import cast

import numpy as np
import torch
import xarray as xr

from branchtrunk.data.arrays import Variables, block_points
from branchtrunk.data.geometry.areas import globe_axes
from branchtrunk.data.geometry.cells import cells_by_sample, node_points
from branchtrunk.data.layout import Field
from branchtrunk.data.units import like_coordinates
from branchtrunk.errors import UserError
from branchtrunk.surrogate.on_mesh import Mesh
from branchtrunk.surrogate.placement import Placement
from branchtrunk.surrogate.query import Query
from branchtrunk.surrogate.sensors import samples_named
from branchtrunk.surrogate.stencils import Nodes
from branchtrunk.surrogate.trained import Trained

# A cloud's domain is the box around the training points, widened by this share, and within a sample's own cells.
CLOUD_MARGIN = 0.05
# A point this share beyond that box was not meant for this domain.
FAR = 0.25


def cloud_box(model: Trained, field: Field) -> np.ndarray:
    """`(2, axis)`: the least and the greatest coordinates of a cloud's domain."""
    known = [model.geometry[name].values for name in field.coordinates]
    low, high = np.array([(each.min(), each.max()) for each in known]).T
    return np.stack([low, high]) + np.outer([-CLOUD_MARGIN, CLOUD_MARGIN], high - low)


class OnCloud(Placement):
    """The network was trained all over the domain, and is evaluated at the query's points."""

    def __init__(self, model: Trained, output: int, query: Query, inputs: xr.Dataset, sample_dim: str) -> None:
        super().__init__(model, output, query)
        self._inputs, self._sample_dim = inputs, sample_dim
        low, high = cloud_box(model, self.field)
        self._beyond = np.maximum(low - query.points, query.points - high) / np.where(high > low, high - low, 1)
        self.outside = (self._beyond > 0).any(axis=-1)
        if not query.native and (off_mesh := self._off_mesh()) is not None:
            # The box around the centres of cells ends before their walls do.
            boxed = [not block.centred for block in self.field.blocks for _ in block.coordinates]
            self.outside = off_mesh | (self._beyond[..., boxed] > 0).any(axis=-1)
        # A sample's own nodes lie in its domain, wherever that is.
        self._unknown = np.isnan(query.points).any(axis=-1) | (self.outside & (not query.native))

    def check_reach(self) -> None:
        points = self.query.points
        unit = torch.from_numpy(self.model.frames[self.field.name].forward(points))
        if (unreached := self.model.network.unreached(self.output, unit)) is None:
            return
        # A grid over the domain has corners that lie in no sample. Those are marked, and are no fault.
        if (faulty := unreached & (~self._unknown | (self._beyond > FAR).any(axis=-1))).any():
            first = np.broadcast_to(points, (*faulty.shape, points.shape[-1]))[faulty][0]
            where = ", ".join(f"{name} = {each:g}" for name, each in zip(self.field.coordinates, first, strict=True))
            whose = samples_named(faulty.any(axis=1), self._inputs, self._sample_dim) if points.ndim == 3 else ""
            raise UserError(
                f"'{self.field.name}' cannot be predicted at {where}{whose}: that point has no neighbours, for it lies "
                "too far from all the points of training."
            )

    def _off_mesh(self) -> np.ndarray | None:
        """`(sample, point)`, where the inputs bring each sample's cells."""
        [block, *_], inputs, dim = (
            [each for each in self.field.blocks if each.kind == "cloud"],
            self._inputs,
            self._sample_dim,
        )
        if not all(
            name in inputs.variables for name in (*block.coordinates, block.cells, *(block.nodes * block.centred))
        ):
            return None
        block = block.model_copy(update={"shape": (inputs.sizes[block.dims[0]],)})
        count, first = inputs.sizes.get(dim, 1), self.field.coordinates.index(block.coordinates[0])
        cells = cells_by_sample(block, cast(Variables, inputs.variables), dim)
        own = block_points(block, like_coordinates(block.coordinates, inputs.variables, self.model.geometry), dim)
        nodes = node_points(block, cast(Variables, inputs.variables), dim) if block.centred else own
        assert nodes is not None
        targets = self.query.points[..., first : first + len(block.coordinates)]
        outside = np.broadcast_to(self.outside, (count, targets.shape[-2])).copy()
        globe = globe_axes(block.coordinates, self.model.geometry)
        arrays = (np.broadcast_to(each, (count, *each.shape[-2:])) for each in (own, nodes, targets))
        for row, joined, points, corners, asked in zip(outside, cells, *arrays, strict=False):
            if joined and (mesh := Mesh(Nodes(block, points, joined, corners, globe))).has_cells:
                row[:] = mesh.stencil(asked).outside
        return outside

    def finish(self, scaled: np.ndarray, samples: slice, result: np.ndarray) -> None:
        unknown = self._unknown[samples] if self._unknown.ndim == 2 else self._unknown
        super().finish(scaled, samples, result)
        np.copyto(result, np.nan, where=unknown[..., None, :])
