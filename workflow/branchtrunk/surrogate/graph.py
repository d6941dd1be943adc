"""A surrogate as one torch module, from physical inputs to physical outputs, by the formulas that `predict` runs."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn

from branchtrunk.data.arrays import field_points
from branchtrunk.data.layout import BOOLEANS, PART, Block, Field
from branchtrunk.surrogate.along_axis import Axis
from branchtrunk.surrogate.buckets import Buckets
from branchtrunk.surrogate.namespace import with_tensors
from branchtrunk.surrogate.on_cloud import cloud_box
from branchtrunk.surrogate.on_mesh import Mesh, domain_of
from branchtrunk.surrogate.scattered import as_rows, set_blocks, spread
from branchtrunk.surrogate.stencils import Nodes, Stencil
from branchtrunk.surrogate.trained import Trained


def _takes_points(field: Field) -> bool:
    """A moving mesh is another mesh in each sample, which a graph cannot search."""
    return bool(field.blocks) and all(block.kind != "moving" for block in field.blocks)


def category_codes(field: Field) -> dict[str, int]:
    """The number that a graph takes for each category. False is 0 and true is 1, even if training had only one."""
    return {name: (BOOLEANS if field.is_boolean else field.categories).index(name) for name in field.categories}


class Graph(nn.Module):
    def __init__(self, model: Trained) -> None:
        super().__init__()
        self.layout, self.network, self.postprocessed = model.layout, model.network, model.postprocessed
        asked = [field for field in model.layout.outputs if _takes_points(field)]
        self.coordinates = list(dict.fromkeys(name for field in asked for name in field.coordinates))
        self.scales = {name: with_tensors(each) for name, each in model.scales.items()}
        self.regressions = {name: with_tensors(each) for name, each in model.regressions.items()}
        self.sensors = {
            f"{field.name}_{name}": block
            for field in model.layout.inputs
            for block in field.blocks
            for name in block.coordinates
            if block.kind == "cloud"
        }
        self.fixed_sensors = {
            field.name: torch.tensor(field_points(field, model.geometry, ""))
            for field in model.layout.inputs
            if field.name in model.regressions and not field.on_cloud
        }
        self.frames = {name: with_tensors(each) for name, each in model.frames.items()}
        self.boxes = {field.name: torch.tensor(cloud_box(model, field)) for field in asked if field.on_cloud}
        self.holed = {name for name, each in model.scales.items() if np.isnan(each.centre).any()}
        self.blocks: dict[Block, Buckets | Axis] = {
            block: Buckets(domain) if isinstance(domain, Mesh) else with_tensors(domain)
            for field in asked
            if not field.on_cloud
            for block in field.blocks
            for domain in [domain_of(Nodes.of(block, model.geometry))]
        }
        with torch.no_grad():
            self.bases = [
                None if field.on_cloud else self._basis(output, torch.tensor(field_points(field, model.geometry, "")))
                for output, field in enumerate(model.layout.outputs)
            ]

    def forward(self, arrays: list[Tensor]) -> list[Tensor]:
        layout, network = self.layout, self.network
        points = dict(zip([*self.coordinates, *self.sensors], arrays[len(layout.inputs) :], strict=True))
        physical = [self._values(field, each) for field, each in zip(layout.inputs, arrays, strict=False)]
        inputs = [self._input(field, each, points) for field, each in zip(layout.inputs, physical, strict=True)]
        targets = {
            field.name: torch.stack([points[name] for name in field.coordinates], 1)
            for field in layout.outputs
            if field.on_cloud
        }
        bases = [
            self._basis(k, targets[layout.outputs[k].name]) if each is None else each
            for k, each in enumerate(self.bases)
        ]
        results = []
        for field, scaled in zip(layout.outputs, network(network.encode(inputs), bases), strict=True):
            values = self.scales[field.name].backward(scaled.double())
            if field.on_cloud:
                low, high = self.boxes[field.name]
                values = torch.where(
                    ((targets[field.name] >= low) & (targets[field.name] <= high)).all(1), values, torch.nan
                )
            elif _takes_points(field):
                values = self._interpolated(field, values, points)
            values = self.postprocessed(field, values, physical)
            # `(sample, *components, point, part)`
            values = values.unflatten(1, [*field.component_sizes.values(), field.parts]).transpose(-1, -2)
            values = values if field.blocks else values[..., 0, :]
            results.append(values if field.is_complex else values[..., 0])
        return results

    def _values(self, field: Field, array: Tensor) -> Tensor:
        """`(sample, component, sensor)`"""
        if backwards := [1 + axis for axis, dim in enumerate(field.dims) if dim in self.layout.descending]:
            array = array.flip(backwards)
        if field.categories:
            matches = array[..., None] == torch.tensor([*category_codes(field).values()], dtype=array.dtype)
            array = torch.where(matches.any(-1, keepdim=True), matches.to(array.dtype), torch.nan)
        elif not field.is_complex:
            array = array[..., None]
        return array.permute(0, *(1 + (*field.dims, PART).index(dim) for dim in field.encoded_dims)).reshape(
            -1, field.components, field.points
        )

    def _input(self, field: Field, values: Tensor, points: dict[str, Tensor]) -> Tensor:
        scale = self.scales[field.name]
        if regression := self.regressions.get(field.name):
            columns = (
                points[f"{field.name}_{name}"].flatten(1) for block in set_blocks(field) for name in block.coordinates
            )
            sensors = torch.stack([*columns], 2) if field.on_cloud else self.fixed_sensors[field.name]
            regressed = regression(as_rows(field, scale.forward(values)), sensors)
            sparse = spread(regressed) > regression.most_spread
            if field.on_cloud:
                sparse = sparse | (~sensors.isnan().any(2) & ~regression.inside(regression.unit(sensors))).any(1)
            return torch.where(sparse[:, None, None], torch.nan, regressed).to(self.network.dtype)
        scaled = scale.as_input(values)
        if not scale.gappy:
            # A graph cannot refuse a missing value, so its sample becomes NaN.
            scaled = torch.where(values.isnan() & ~scale.centre.isnan(), torch.nan, scaled)
        return scaled.to(self.network.dtype)

    def _basis(self, output: int, points: Tensor) -> Tensor:
        unit = self.frames[self.layout.outputs[output].name].forward(points).to(self.network.dtype)
        return self.network.trunk(output, self.network.locate(output, unit))

    def _interpolated(self, field: Field, values: Tensor, points: dict[str, Tensor]) -> Tensor:
        domains = [self.blocks[block] for block in field.blocks]
        values = values.unflatten(2, [block.size for block in field.blocks])
        for axis, domain in enumerate(domains, start=2):
            values = domain.extended(values, axis) if isinstance(domain, Buckets) else values
        values = values.flatten(2)

        def moved(cubic: bool) -> Tensor:
            columns = ([points[name] for name in block.coordinates] for block in field.blocks)
            stencil = reduce(
                Stencil.times,
                (
                    domain.stencil(each[0] if isinstance(domain, Axis) else torch.stack(each, 1), cubic)
                    for domain, each in zip(domains, columns, strict=True)
                ),
            )
            read = torch.where(stencil.weights != 0, values[:, :, stencil.nodes] * stencil.weights, 0.0)
            return torch.where(stencil.outside, torch.nan, read.sum(3))

        cubic = moved(True)
        return torch.where(cubic.isnan(), moved(False), cubic) if field.name in self.holed else cubic
