"""A kernel integral over a point's neighbours: `(K h)(x) = Σⱼ wⱼ κ(yⱼ − x) h(yⱼ)`.

The kernel is `κ(d) = Σₘ κₘ(d) Wₘ`. Its first terms are the polynomials that give the value and the slopes of `h`.
They are exact for a linear `h`, however the neighbours lie. `gno` learns further terms.

Values are `(node, sample, channel)`. Where the samples share their points, the kernel is evaluated once for them all.
"""

import numpy as np
import torch
from torch import Tensor

from branchtrunk.models.neighbours import nearest, volumes

# Keeps the slopes finite where the neighbours lie on a line or a surface.
DAMPING = 1e-2


class Graph:
    """The neighbourhoods among some sources. Each is the ball that holds `count` of them."""

    def __init__(self, sources: np.ndarray, count: int, periodic: np.ndarray) -> None:
        self.sources, self.count, self.periodic = sources[None], min(count, len(sources)), periodic
        self.volumes = volumes(self.sources, periodic, sources.shape[1])[0] + 1e-30
        self.unit = np.median(nearest(self.sources, self.sources, self.count, periodic).radius) / 2

    def __call__(self, targets: np.ndarray) -> Tensor:
        """`(..., target, neighbour, column)`: its number, quadrature weight, weighted polynomials, and offset."""
        near = nearest(self.sources, targets.reshape(1, -1, targets.shape[-1]), self.count, self.periodic)
        weights = (near.window * self.volumes[near.index])[..., None]
        weights, offsets = weights / weights.sum(axis=2, keepdims=True), near.offsets / self.unit
        centre = (weights * offsets).sum(axis=2, keepdims=True)
        spread = (offsets - centre).mT @ (weights * (offsets - centre))
        damping = (DAMPING * np.trace(spread, axis1=2, axis2=3) + 1e-9)[..., None, None] * np.eye(offsets.shape[3])
        slopes = (weights * (offsets - centre)) @ np.linalg.inv(spread + damping)
        columns = np.concatenate(
            [near.index[..., None], weights, weights - slopes @ centre.mT, slopes, offsets], axis=3
        )
        return torch.from_numpy(columns).float().reshape(*targets.shape[:-1], *columns.shape[2:])


def columns(axes: int) -> int:
    return 3 + 2 * axes


def parts(edges: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Of a `Graph`: the neighbours, the polynomials `(..., target, term, neighbour)`, the weights and the offsets."""
    axes = (edges.shape[-1] - 3) // 2
    index, weights, polynomials, offsets = edges.split([1, 1, 1 + axes, axes], dim=-1)
    return index[..., 0].long(), polynomials.mT, weights, offsets


def integrate(h: Tensor, index: Tensor, factors: Tensor) -> Tensor:
    """`(target, sample, term · channel)`, to which the `Wₘ` are then applied.

    `index` is `(target, neighbour)` and `factors` `(target, term, neighbour)`, or both have the samples in front.
    """
    if index.ndim == 2:
        sums = torch.bmm(factors, h.flatten(1).index_select(0, index.flatten()).unflatten(0, index.shape))
        return sums.unflatten(2, (-1, h.shape[2])).transpose(1, 2).flatten(2)
    rows = index * h.shape[1] + torch.arange(h.shape[1], device=h.device)[:, None, None]
    return (
        (factors @ h.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, index.shape)).flatten(2).transpose(0, 1)
    )
