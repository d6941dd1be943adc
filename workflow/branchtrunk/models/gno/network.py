"""The graph neural operator, in its multipole form (Li et al., arXiv 2003.03485 and 2006.09535).

Each layer adds `V σ(W h + K h)`, where `K` integrates a learned kernel over a node's nearest neighbours. The anchors
are the finest level of nodes, and each next level has a quarter as many, so its neighbourhoods reach further. A cycle
goes down to the coarsest level and up again, which lets every node hear from every other.
"""

from itertools import cycle, pairwise

import torch
from torch import Tensor, nn

from branchtrunk.data.layout import Layout
from branchtrunk.models.anchors.base import AnchoredNetwork
from branchtrunk.models.anchors.choice import choose_anchors
from branchtrunk.models.anchors.inputs import periodic_axes
from branchtrunk.models.anchors.integral import Graph, integrate, parts
from branchtrunk.models.anchors.options import AnchoredSettings
from branchtrunk.models.gno.settings import Settings
from branchtrunk.models.layers import ACTIVATIONS, Dense
from branchtrunk.models.network import Examples, Tables

COARSENING = 4
# The learned terms of each kernel, and the hidden units of the network that gives them.
LEARNED, HIDDEN = 2, 16


class Layer(nn.Module):
    """It changes the values at one level, by an integral over those at the same or another."""

    index: Tensor
    polynomials: Tensor

    def __init__(self, edges: Tensor, settings: Settings) -> None:
        super().__init__()
        for name, each in zip(("index", "polynomials"), parts(edges), strict=False):
            self.register_buffer(name, each.contiguous(), persistent=False)
        width, self.activation = settings.width, ACTIVATIONS[settings.activation]
        self.k = Dense((self.polynomials.shape[1] + LEARNED) * width, width)
        self.w, self.v = Dense(width, width), Dense(width, width)

    def forward(self, source: Tensor, h: Tensor | None, learned: Tensor) -> Tensor:
        """A level that has no values yet takes the integral for them."""
        read = self.k(integrate(source, self.index, torch.cat([self.polynomials, learned], dim=1)).flatten(0, 1))
        h = read if h is None else h.flatten(0, 1)
        return (h + self.v(self.activation(self.w(h) + read))).unflatten(0, (len(self.index), -1))


class Network(AnchoredNetwork):
    weights: Tensor
    offsets: Tensor

    def __init__(self, settings: Settings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        names = ["anchors", *(f"level_{k}" for k in range(1, len(tables)) if f"level_{k}" in tables)]
        levels = [tables[name].float().double().numpy() for name in names]
        down = list(range(len(levels)))
        self.moves = list(pairwise([0, *[*down, *down[-2::-1]] * settings.depth]))
        graphs = {}
        for a, b in dict.fromkeys(self.moves):
            count = settings.neighbours if a <= b else min(settings.neighbours, 2 * self.axes + 2)
            graphs[a, b] = Graph(levels[a], count, self.inputs.periodic)(levels[b])
        self.steps = nn.ModuleList(Layer(graphs[move], settings) for move in self.moves)
        # One network gives the learned terms of all the layers.
        self.shapes = {move: each.shape[:2] for move, each in graphs.items()}
        for name, columns in zip(
            ("weights", "offsets"), zip(*(parts(each)[2:] for each in graphs.values()), strict=True), strict=True
        ):
            self.register_buffer(name, torch.cat([each.flatten(0, 1) for each in columns]), persistent=False)
        self.kernel = nn.ModuleList(
            [Dense(self.axes, HIDDEN, weight=1), Dense(HIDDEN, LEARNED * settings.depth, weight=1)]
        )

    @classmethod
    def prepare(cls, settings: AnchoredSettings, layout: Layout, training: Examples, validation: Examples) -> Tables:
        assert isinstance(settings, Settings)
        tables = super().prepare(settings, layout, training, validation)
        nodes, level = tables["anchors"].double().numpy(), 0
        while len(nodes) > 2 * max(settings.neighbours, COARSENING):
            nodes, level = choose_anchors(nodes, len(nodes) // COARSENING, periodic_axes(layout)), level + 1
            tables[f"level_{level}"] = torch.from_numpy(nodes)
        return tables

    def layers(self, h: Tensor, local: list[Tensor], whole: list[Tensor]) -> Tensor:
        terms = self.kernel[1](self.activation(self.kernel[0](self.offsets))) * self.weights
        by_move = zip(self.shapes.items(), terms.split([each.numel() for each in self.shapes.values()]), strict=True)
        learned = {move: cycle(each.unflatten(0, shape).mT.split(LEARNED, dim=1)) for (move, shape), each in by_move}
        values = {0: h}
        for (source, target), layer in zip(self.moves, self.steps, strict=True):
            values[target] = layer(values[source], values.get(target), next(learned[source, target]))
        return values[0]
