"""An operator whose layers run on the anchors. The inputs are read there, and each point reads its nearest ones.

So a step costs the same on any mesh, and a prediction at a point does not depend on which others are asked for.
"""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from branchtrunk.data.layout import Layout
from branchtrunk.models.anchors.choice import choose_anchors
from branchtrunk.models.anchors.inputs import Inputs, input_tables, periodic_axes
from branchtrunk.models.anchors.integral import Graph, columns, integrate, parts
from branchtrunk.models.anchors.options import AnchoredSettings
from branchtrunk.models.layers import ACTIVATIONS, MLP, Dense
from branchtrunk.models.neighbours import nearest
from branchtrunk.models.network import BaseNetwork, Examples, Tables

# The points of this many samples place the anchors.
SAMPLES = 256
PLACE_WEIGHT = 0.1


class AnchoredNetwork(BaseNetwork):
    places: Tensor
    """`(anchor, feature)`"""

    def __init__(self, settings: AnchoredSettings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        self.inputs, self.width = Inputs(settings, layout, tables), settings.width
        self.anchor_count, self.axes = tables["anchors"].shape
        self.orders = [[*settings.axes_in_space(field, layout).values()] for field in layout.outputs]
        self.local = {k: tables[f"scaling_{k}"].shape[1] for k in self.inputs.axes}
        self.whole = {
            k: tables[name].shape[1] for k in range(len(layout.inputs)) if (name := f"projection_{k}") in tables
        }
        width, self.activation = settings.width, ACTIVATIONS[settings.activation]
        self.lifts = nn.ModuleList(Dense(count, width) for count in self.local.values())
        self.spreads = nn.ModuleList(
            MLP((count, width, width), 1, settings.activation, skip=True) for count in self.whole.values()
        )
        self.register_buffer("places", self._place_features(tables["anchors"].float()), persistent=False)
        self.place = Dense(self.places.shape[1], width, weight=PLACE_WEIGHT)
        self.graph = Graph(self.inputs.anchors, self._neighbours, self.inputs.periodic)
        self.readouts = nn.ModuleList(
            Dense((1 + self.axes if field.blocks else 1) * width, width) for field in layout.outputs
        )
        self.heads = nn.ModuleList(
            MLP((width, width, field.components), 1, settings.activation, skip=True) for field in layout.outputs
        )

    @classmethod
    def prepare(cls, settings: AnchoredSettings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        pooled = []
        for field, values, points in zip(layout.outputs, training.outputs, training.points, strict=True):
            few = slice(None, None, 1 + len(values) // SAMPLES)
            known = ~values[few].isnan().all(dim=1)
            order = np.argsort([*settings.axes_in_space(field, layout).values()])
            pooled += (
                [(points[few][known] if points.ndim == 3 else points[known.any(dim=0)]).numpy()[:, order]]
                if field.blocks
                else []
            )
        periodic, seen = periodic_axes(layout), np.concatenate(pooled)
        anchors = choose_anchors(seen, settings.anchors, periodic)
        gaps = nearest(anchors[None], seen[None, :: 1 + len(seen) // 2**14], 1, periodic).offsets
        # In three or four dimensions, even the training points lie far from the anchors.
        reach = max(settings.radius, 1.5 * float(np.linalg.norm(gaps, axis=3).max()))
        return input_tables(settings, layout, training, anchors) | {"reach": torch.tensor(reach)}

    @abstractmethod
    def layers(self, h: Tensor, local: list[Tensor], whole: list[Tensor]) -> Tensor:
        """From `(anchor, sample, channel)` to the same.

        `h` is the sum of the place's encoding, of each `local` one `(anchor, sample, channel)` of an input in the
        domain, and of each `whole` one `(sample, channel)` of another.
        """

    def encode(self, inputs: Sequence[Tensor]) -> Tensor:
        local = [
            ((each - self.table(f"scaling_{k}")[0]) * self.table(f"scaling_{k}")[1]).flatten(1)
            for k, each in self.inputs.at_anchors(inputs).items()
        ]
        return torch.cat([*local, *(inputs[k].flatten(1) @ self.table(f"projection_{k}") for k in self.whole)], dim=1)

    def locate(self, output: int, points: Tensor) -> Tensor:
        """Each point's part of the `graph`, flat."""
        if not self.orders[output]:
            return points
        targets = self._in_space(output, points)
        pieces = np.array_split(
            targets, 1 + targets.size // 2**18 if targets.ndim == 2 else min(len(targets), 1 + targets.size // 2**18)
        )
        return torch.cat([self.graph(each).flatten(-2) for each in pieces])

    def unreached(self, output: int, points: Tensor) -> np.ndarray:
        targets = self._in_space(output, points)
        near = nearest(self.inputs.anchors[None], targets.reshape(1, -1, self.axes), 1, self.inputs.periodic)
        return (np.linalg.norm(near.offsets, axis=3) > float(self.table("reach"))).reshape(targets.shape[:-1])

    def forward(self, code: Tensor, bases: Sequence[Tensor]) -> list[Tensor]:
        codes = code.split([count * self.anchor_count for count in self.local.values()] + [*self.whole.values()], dim=1)
        local = [
            lift(each.unflatten(1, (self.anchor_count, -1)).transpose(0, 1))
            for lift, each in zip(self.lifts, codes, strict=False)
        ]
        whole = [spread(each) for spread, each in zip(self.spreads, codes[len(local) :], strict=True)]
        h = self.layers(sum([*local, *whole], self.place(self.places)[:, None]), local, whole)
        return [
            head(self.activation(readout(self._at_points(h, basis)))).permute(1, 2, 0)
            for readout, head, basis in zip(self.readouts, self.heads, bases, strict=True)
        ]

    def _at_points(self, h: Tensor, located: Tensor) -> Tensor:
        """The value and the slopes of `h`, or for an output without points its mean."""
        if not located.shape[-1]:
            return h.mean(dim=0, keepdim=True)
        return integrate(h, *parts(located.unflatten(-1, (-1, columns(self.axes))))[:2])

    @property
    def pair_width(self) -> int:
        return 2 * self.width

    def _place_features(self, points: Tensor) -> Tensor:
        """A periodic axis has no first point, so it is read as waves alone."""
        columns = []
        for x, periodic in zip(points.unbind(1), self.inputs.periodic, strict=True):
            phases = [torch.pi * (2 * k if periodic else k) * x for k in (1, 2)]
            columns += [*(each.sin() for each in phases), *(each.cos() for each in phases)] + (
                [] if periodic else [2 * x - 1]
            )
        return torch.stack(columns, dim=1)

    @property
    def _neighbours(self) -> int:
        return 2 * self.axes + 2

    def _in_space(self, output: int, points: Tensor) -> np.ndarray:
        return points.double().numpy()[..., np.argsort(self.orders[output])]
