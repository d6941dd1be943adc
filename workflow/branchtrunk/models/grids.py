"""An input as channels on a model's grid."""

import math

from torch import Tensor

from branchtrunk.data.layout import Block, Field


def on_grid(field: Field, values: Tensor, grid: tuple[Block, ...]) -> Tensor:
    """From `(sample, value)` to `(*grid, sample, channel)`, of length 1 along the axes that the input lacks."""
    blocks = () if field.on_cloud else field.blocks
    values = values.unflatten(1, (-1, *(block.size for block in blocks)))
    shared = [2 + blocks.index(block) for block in grid if block in blocks]
    values = values.movedim(shared, list(range(len(shared)))).flatten(len(shared) + 1)
    return values.reshape(*(block.size if block in blocks else 1 for block in grid), -1, values.shape[-1])


def shared_points(field: Field, grid: tuple[Block, ...]) -> int:
    """Those along the axes that it has in common with the grid. Its other axes are channels."""
    return 1 if field.on_cloud else math.prod(block.size for block in field.blocks if block in grid)
