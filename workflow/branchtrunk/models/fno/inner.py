"""The inner grid, on which the Fourier layers run.

They mix only a few wavenumbers, so a grid that resolves those loses little and costs far less. It stays the same
whatever grid the inputs come on.
"""

import torch
from torch import Tensor

from branchtrunk.data.layout import Block
from branchtrunk.models.lagrange import lagrange


def inner_block(block: Block, size: int) -> Block:
    """With that many distinct points, over the same domain."""
    assert block.step
    if size == block.size and not block.closed:
        return block
    step = block.period / size if block.period else block.step * (block.size - 1) / (size - 1)
    return block.model_copy(update={"shape": (size,), "step": step})


def transfers(block: Block, inner: Block) -> tuple[Tensor, Tensor]:
    """Down `(inner point, point)` is the least-squares fit of what up `(point, inner point)` interpolates by cubics."""
    assert block.step and inner.step
    position = torch.arange(block.size, dtype=torch.float64) * block.step / inner.step
    order = min(4, inner.size)
    first = position.floor().long() + 1 - order // 2
    first = first if block.period else first.clamp(0, inner.size - order)
    up = torch.zeros(block.size, inner.size, dtype=torch.float64)
    for j, weight in enumerate(lagrange(range(order), position - first)):
        up[torch.arange(block.size), (first + j) % inner.size] += weight
    weighted = up.T * quadrature(block)
    return torch.linalg.solve(weighted @ up, weighted).contiguous(), up


def quadrature(block: Block) -> Tensor:
    """The trapezoid rule's weights, in steps."""
    weights = torch.ones(block.size, dtype=torch.float64)
    if block.closed or not block.period:
        weights[[0, -1]] = 0.5
    return weights


def along(matrix: Tensor | None, h: Tensor, axis: int) -> Tensor:
    """Apply a transfer to one axis. An axis of length 1 stands for a constant, and stays."""
    if matrix is None or h.shape[axis] == 1:
        return h
    lines = h.flatten(axis + 1).reshape(h.shape[:axis].numel(), h.shape[axis], -1)
    return (matrix.expand(len(lines), -1, -1) @ lines).view(*h.shape[:axis], len(matrix), *h.shape[axis + 1 :])
