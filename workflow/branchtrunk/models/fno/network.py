"""The Fourier neural operator (Li et al.).

The inputs are lifted to channels `h` on an inner grid. Each layer adds `V σ(W h + K h)`, where `K` is a spectral
convolution and `W` is local. A last hidden layer reads `h` and the inputs at each point of the outputs' grid.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from branchtrunk.data.layout import Block, Layout
from branchtrunk.models.fno.inner import along, inner_block, transfers
from branchtrunk.models.fno.settings import Settings
from branchtrunk.models.fno.spectral import Spectral, cells_in_period, transforms
from branchtrunk.models.grids import on_grid, shared_points
from branchtrunk.models.layers import ACTIVATIONS, Dense, convolve
from branchtrunk.models.network import BaseNetwork, Examples, Tables, sensor_values

PLACE_WEIGHT = 0.5


class Layer(nn.Module):
    def __init__(self, grid: Sequence[Block], modes: list[int], settings: Settings) -> None:
        super().__init__()
        self.grid, self.stencil, self.activation = grid, settings.stencil, ACTIVATIONS[settings.activation]
        self.w = Dense(settings.width * (3 ** len(grid) if settings.stencil else 1), settings.width)
        self.k, self.v = Spectral(modes, settings.width), Dense(settings.width, settings.width)

    def forward(self, h: Tensor, pairs: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
        return h + self.v(self.activation(self.k(h, pairs, self._neighbours(h) if self.stencil else self.w(h))))

    def _neighbours(self, h: Tensor) -> Tensor:
        for axis, block in enumerate(self.grid):
            if block.period:
                h = torch.cat([h.narrow(axis, block.size - 1, 1), h, h.narrow(axis, 0, 1)], dim=axis)
        padding = tuple(0 if block.period else 1 for block in self.grid)
        return convolve(self.w, h.movedim((-2, -1), (0, 1)), 1, padding).movedim((0, 1), (-2, -1))


class AxisMatrices(nn.Module):
    """They follow from the grid, so they are not stored with the tables."""

    analysis: Tensor
    synthesis: Tensor
    down: Tensor | None
    up: Tensor | None

    def __init__(self, block: Block, inner: Block, modes: int, settings: Settings) -> None:
        super().__init__()
        # A stencil does the local work with far fewer weights. Leaving that to it overfits less.
        spectral = transforms(inner, modes, settings.padding, damped=settings.stencil)
        matrices = (*spectral, *((None, None) if inner == block else transfers(block, inner)))
        for name, matrix in zip(("analysis", "synthesis", "down", "up"), matrices, strict=True):
            self.register_buffer(name, None if matrix is None else matrix.float(), persistent=False)


class Network(BaseNetwork):
    reads_samples = False
    pointwise = False

    def __init__(self, settings: Settings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        self.grid, self.width = layout.outputs[0].blocks, settings.width
        sizes, modes, channels = ([int(each) for each in tables[name]] for name in ("inner", "modes", "channels"))
        inner = list(map(inner_block, self.grid, sizes))
        self.axes = [AxisMatrices(*each, settings) for each in zip(self.grid, inner, modes, strict=True)]
        self.matrices = nn.ModuleList(self.axes)
        self.sizes = [
            count * shared_points(field, self.grid) for count, field in zip(channels, layout.inputs, strict=True)
        ]
        self.components = [field.components for field in layout.outputs]
        places = sum(2 if block.period else 1 for block in self.grid)
        self.lifts = nn.ModuleList(
            Dense(count, self.width, weight=(count * len(channels)) ** -0.5) for count in channels
        )
        self.lifts.append(Dense(places, self.width, weight=PLACE_WEIGHT))
        self.layers = nn.ModuleList(Layer(inner, modes, settings) for _ in range(settings.depth))
        self.hidden, self.last = Dense(self.width, self.width), Dense(self.width, sum(self.components))
        self.beside = nn.ModuleList(
            Dense(count, self.width, weight=(3 * count * len(channels)) ** -0.5 / 2) for count in channels
        )
        self.activation = ACTIVATIONS[settings.activation]

    @classmethod
    def prepare(cls, settings: Settings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        grid = layout.outputs[0].blocks
        inner = [inner_block(block, min(block.size - block.closed, settings.inner)) for block in grid]
        # The wave of two points to a period has no sine.
        modes = [min(settings.modes, math.ceil(cells_in_period(block, settings.padding) / 2)) for block in inner]
        channels = [
            values[0].numel() // shared_points(field, grid)
            for field, values in zip(layout.inputs, training.inputs, strict=True)
        ]
        sizes = {"inner": [block.size for block in inner], "modes": modes, "channels": channels}
        return {name: torch.tensor(each) for name, each in sizes.items()}

    def encode(self, inputs: Sequence[Tensor]) -> Tensor:
        return sensor_values(inputs)

    def locate(self, output: int, points: Tensor) -> Tensor:
        """A periodic axis has no first point, so it is read as a sine and a cosine."""
        spans = [torch.arange(block.size) / cells_in_period(block, 0) for block in self.grid]
        columns = [
            feature.flatten()
            for x, block in zip(torch.meshgrid(spans, indexing="ij"), self.grid, strict=True)
            for feature in (((2 * math.pi * x).sin(), (2 * math.pi * x).cos()) if block.period else (2 * x - 1,))
        ]
        return torch.stack(columns, dim=1)

    def forward(self, code: Tensor, bases: Sequence[Tensor]) -> list[Tensor]:
        given = [
            on_grid(*each, self.grid) for each in zip(self.layout.inputs, code.split(self.sizes, dim=1), strict=True)
        ]
        places = bases[0].reshape(*(block.size for block in self.grid), 1, -1)
        h = _total([lift(self._down(each)) for lift, each in zip(self.lifts, [*given, places], strict=True)])
        pairs = [(each.analysis, each.synthesis) for each in self.axes]
        for layer in self.layers:
            h = layer(h, pairs)
        h = self._up(self.hidden(h))
        h = self.last(
            self.activation(_total([h, *(dense(each) for dense, each in zip(self.beside, given, strict=True))]))
        )
        return [
            values.permute(-2, -1, *map(self.grid.index, field.blocks)).flatten(2)
            for field, values in zip(self.layout.outputs, h.split(self.components, dim=-1), strict=True)
        ]

    @property
    def pair_width(self) -> int:
        return self.width

    def _down(self, h: Tensor) -> Tensor:
        for axis, matrices in enumerate(self.axes):
            h = along(matrices.down, h, axis)
        return h

    def _up(self, h: Tensor) -> Tensor:
        for axis, matrices in reversed(list(enumerate(self.axes))):
            h = along(matrices.up, h, axis)
        return h


def _total(terms: list[Tensor]) -> Tensor:
    """The smallest first, so that few sums are of the whole grid."""
    first, *others = sorted(terms, key=lambda each: each.shape[:-2].numel())
    return sum(others, first)
