"""An even lattice over the unit box. On it, a model with a fixed basis fits outputs whose points differ by sample."""

from dataclasses import replace
from itertools import product

import numpy as np
import torch
from torch import Tensor

from branchtrunk.data.layout import Field
from branchtrunk.models.neighbours import KRIGING_POINTS, kriging, nearest
from branchtrunk.models.network import Examples

NODES, PIECE = 1024, 2**17


def across(axes: int) -> int:
    return max(2, round(NODES ** (1 / max(axes, 2))) * (4 if axes == 1 else 1))


def on_lattice(examples: Examples) -> Examples:
    """With each output on a cloud interpolated to the lattice, and continued beyond its sample's points."""
    outputs, points, weights = [*examples.outputs], [*examples.points], [*examples.weights]
    for k in (k for k, each in enumerate(points) if each.ndim == 3):
        axes = points[k].shape[2]
        nodes = np.array(list(product(np.linspace(0, 1, across(axes)), repeat=axes)))
        observed = (~outputs[k].isnan()).sum(dim=2).clamp(min=1)
        pieces = zip(*(each.split(max(1, PIECE // len(nodes))) for each in (outputs[k], points[k])), strict=True)
        outputs[k] = torch.cat([_interpolated(values.numpy(), places.numpy(), nodes) for values, places in pieces])
        points[k], weights[k] = torch.from_numpy(nodes), weights[k] * (observed / len(nodes)).sqrt()
    return replace(examples, outputs=outputs, points=points, weights=weights)


def modes_at(field: Field, table: Tensor, points: Tensor) -> Tensor:
    """On a cloud, from the lattice's `(node, mode)` to `(..., point, mode)`, linearly along each axis."""
    if not field.on_cloud:
        return table
    size = across(points.shape[-1])
    place = points.clamp(0, 1) * (size - 1)
    low = place.floor().clamp(max=size - 2)
    corners = [(torch.zeros_like(low[..., 0]).long(), torch.ones_like(low[..., 0]))]
    for first, share in zip(low.long().unbind(-1), (place - low).unbind(-1), strict=True):
        corners = [
            (node * size + first + k, weight * part)
            for node, weight in corners
            for k, part in enumerate((1 - share, share))
        ]
    return sum((table[node] * weight[..., None] for node, weight in corners), table.new_zeros(()))


def _interpolated(values: np.ndarray, points: np.ndarray, nodes: np.ndarray) -> Tensor:
    """Components that have the same gaps share their weights."""
    result, missing = np.empty((*values.shape[:2], len(nodes))), np.isnan(values)
    for component in range(values.shape[1]):
        if not component or (missing[:, component] != missing[:, component - 1]).any():
            sources = np.where(missing[:, component, :, None], np.nan, points)
            near = nearest(sources, nodes[None], KRIGING_POINTS, np.zeros(nodes.shape[1], dtype=bool))
            weights = kriging(near)
        read = np.nan_to_num(values[:, component])[np.arange(len(values))[:, None, None], near.index]
        result[:, component] = (weights * read).sum(axis=2)
    return torch.from_numpy(result)
