"""The spherical Fourier neural operator (Bonev et al., arXiv 2306.03838).

The inputs' lowest harmonics are lifted to channels `h` on an inner Gaussian grid. Each layer adds `V σ(W h + K h)`,
where `K` is a spherical convolution. The outputs are a last convolution of `h` and of the inputs, plus a small network
that reads both at each point. A wind's parts jump across a pole, so it enters and leaves as its two potentials.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from branchtrunk.data.geometry.globe import gauss, latitudes
from branchtrunk.data.layout import Field, Layout
from branchtrunk.models.grids import on_grid, shared_points
from branchtrunk.models.layers import ACTIVATIONS, Dense
from branchtrunk.models.network import BaseNetwork, Examples, Tables, sensor_values
from branchtrunk.models.sfno.settings import Settings, globe, wind_pairs
from branchtrunk.models.sfno.spectral import Filter, Spectral, analysis, inverse_wavenumbers, synthesis
from branchtrunk.physics.harmonics import Transform, most_degrees

PLACE_WEIGHT = 0.3
# The inner latitudes for each degree. With fewer, products of fields are aliased.
INNER = 1.45


class Layer(nn.Module):
    def __init__(self, degrees: int, settings: Settings) -> None:
        super().__init__()
        width, self.activation = settings.width, ACTIVATIONS[settings.activation]
        self.k, self.w, self.v = (
            Spectral(degrees, width, settings.slopes),
            Dense(width, width),
            Dense(width + 2 * settings.slopes, width),
        )

    def forward(self, h: Tensor, sphere: Transform) -> Tensor:
        convolved, products = self.k(h, sphere)
        hidden = self.activation(self.w(h) + convolved)
        return h + self.v(hidden if products is None else torch.cat([hidden, products], dim=3))


class Network(BaseNetwork):
    reads_samples = False
    pointwise = False
    places: Tensor

    def __init__(self, settings: Settings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        self.grid, width = globe(layout.outputs[0]), settings.width
        around, down = self.grid
        degrees = min(settings.degrees, most_degrees(down.size, around.size - around.closed))
        rows = max(degrees + 1, round(degrees * INNER))
        self.outer = Transform(latitudes(down), around.size, degrees, around.closed).float()
        self.inner = Transform(gauss(rows), 2 * rows, degrees).float()
        self.counts = [int(each) for each in tables["channels"]]
        self.sizes = [
            count * shared_points(field, self.grid) for count, field in zip(self.counts, layout.inputs, strict=True)
        ]
        self.components = [
            field.components * field.points // shared_points(field, self.grid) for field in layout.outputs
        ]
        self.winds_in, self.winds_out = (
            [
                (i, j)
                for i, j in wind_pairs(fields)
                if settings.winds and {*self.grid} <= {*fields[i].blocks} and counts[i] == counts[j]
            ]
            for fields, counts in ((layout.inputs, self.counts), (layout.outputs, self.components))
        )
        # The two parts of a wind were scaled apart. These logarithms make them one vector again.
        self.ratios = nn.Parameter(torch.zeros(1 + len(self.winds_in) + len(self.winds_out)))
        inputs, outputs = sum(self.counts), sum(self.components)
        self.lift, self.place = Filter(degrees, inputs, width, 1), Dense(3, width, weight=PLACE_WEIGHT)
        self.layers = nn.ModuleList(Layer(degrees, settings) for _ in range(settings.depth))
        self.side = width // 2
        self.last = Filter(degrees, width + inputs, outputs + self.side, 0.1)
        self.beside, self.direct = Dense(inputs, self.side), Dense(self.side + inputs, outputs, weight=0.01)
        self.activation = ACTIVATIONS[settings.activation]
        latitude, longitude = (
            torch.from_numpy(gauss(rows)[0]).deg2rad(),
            torch.arange(2 * rows)[:, None] * torch.pi / rows,
        )
        places = torch.broadcast_tensors(
            latitude.cos() * longitude.cos(), latitude.cos() * longitude.sin(), latitude.sin()
        )
        self.register_buffer("places", torch.stack(places, dim=2)[:, :, None].float(), persistent=False)

    @classmethod
    def prepare(cls, settings: Settings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        grid, pairs = globe(layout.outputs[0]), zip(layout.inputs, training.inputs, strict=True)
        return {"channels": torch.tensor([values[0].numel() // shared_points(field, grid) for field, values in pairs])}

    def encode(self, inputs: Sequence[Tensor]) -> Tensor:
        return sensor_values(inputs)

    def locate(self, output: int, points: Tensor) -> Tensor:
        return points[:, :0]

    def forward(self, code: Tensor, bases: Sequence[Tensor]) -> list[Tensor]:
        given = list(map(self._on_globe, self.layout.inputs, code.split(self.sizes, dim=1)))
        read, at_points = self._analysed(given), torch.cat(given, dim=3)
        h = synthesis(self.inner, self.lift(read)) + self.place(self.places)
        for layer in self.layers:
            h = layer(h, self.inner)
        *parts, side = self.last(torch.cat([analysis(self.inner, h), read], dim=3)).split(
            [*self.components, self.side], dim=3
        )
        hidden = self.activation(synthesis(self.outer, side) + self.beside(at_points))
        direct = self.direct(torch.cat([hidden, at_points], dim=3)).split(self.components, dim=3)
        return [
            self._as_output(field, smooth + rest)
            for field, smooth, rest in zip(self.layout.outputs, self._synthesised(parts), direct, strict=True)
        ]

    @property
    def pair_width(self) -> int:
        return 4 * self.side

    def _analysed(self, given: list[Tensor]) -> Tensor:
        parts = {}
        for (east, north), ratio in zip(self.winds_in, self.ratios[1:].exp(), strict=False):
            potentials = self.outer.potentials(given[east].flatten(2), given[north].flatten(2) * ratio)
            parts[east], parts[north] = (
                each.unflatten(2, (-1, self.counts[east])) / inverse_wavenumbers(self.outer) for each in potentials
            )
        return torch.cat(
            [parts[k] if k in parts else analysis(self.outer, each) for k, each in enumerate(given)], dim=3
        )

    def _synthesised(self, parts: list[Tensor]) -> list[Tensor]:
        fields = {}
        for (east, north), ratio in zip(self.winds_out, self.ratios[1 + len(self.winds_in) :].exp(), strict=True):
            u, v = self.outer.wind(*((parts[k] * inverse_wavenumbers(self.outer)).flatten(2) for k in (east, north)))
            fields[east], fields[north] = (each.unflatten(2, (-1, self.components[east])) for each in (u, v / ratio))
        return [fields[k] if k in fields else synthesis(self.outer, each) for k, each in enumerate(parts)]

    def _on_globe(self, field: Field, values: Tensor) -> Tensor:
        return on_grid(field, values, self.grid).expand(*(block.size for block in self.grid), -1, -1)

    def _as_output(self, field: Field, values: Tensor) -> Tensor:
        """Levels, times and other axes count as channels."""
        others = [block for block in field.blocks if block not in self.grid]
        shaped = values.permute(2, 3, 0, 1).unflatten(1, (field.components, *(block.size for block in others)))
        return shaped.permute(0, 1, *(2 + [*others, *self.grid].index(block) for block in field.blocks)).flatten(2)
