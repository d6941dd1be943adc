"""The general neural operator transformer (Hao et al., arXiv 2302.14376).

Each block attends from the anchors to every input, and then to each other. Both are followed by a mixture of experts
whose gate reads the position. The attention is linear: `zₜ = Σᵢ (q̃ₜ·k̃ᵢ) vᵢ / Σᵢ (q̃ₜ·k̃ᵢ)`, where `~` is the softmax
over a head's features.
"""

from torch import Tensor, nn

from branchtrunk.data.layout import Layout
from branchtrunk.models.anchors.base import AnchoredNetwork
from branchtrunk.models.gnot.settings import Settings
from branchtrunk.models.layers import ACTIVATIONS, MLP, Dense
from branchtrunk.models.network import Tables

# The initial size of the weights by which queries and keys read their place.
NEARNESS = 2


def linear_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """For `(sample, head, feature, token)`. Its cost is linear in the tokens."""
    q, k = q.softmax(dim=2), k.softmax(dim=2)
    return (v @ k.mT) @ q / (k.sum(dim=3)[:, :, None] @ q)


class Attention(nn.Module):
    """From `(token, sample, channel)` to several such sequences, each with keys and values of its own."""

    def __init__(self, sequences: int, features: int, settings: Settings) -> None:
        super().__init__()
        self.heads, width = settings.heads, settings.heads * -(-settings.width // settings.heads)
        self.q, self.out = Dense(settings.width, width), Dense(width, settings.width)
        self.kv = nn.ModuleList(Dense(settings.width, 2 * width) for _ in range(sequences))
        self.near = Dense(features, width, weight=NEARNESS)

    def forward(self, h: Tensor, sequences: list[Tensor], places: Tensor) -> Tensor:
        # Queries and keys start with the same encoding of their place, so that tokens first attend to those nearby.
        near = self.near(places)[:, None]
        q, read = self._split(self.q(h) + near), []
        for kv, each in zip(self.kv, sequences, strict=True):
            k, v = kv(each).chunk(2, dim=2)
            read.append(linear_attention(q, self._split(k + near), self._split(v)))
        return self.out((sum(read[1:], read[0]) / len(read)).flatten(1, 2).permute(2, 0, 1))

    def _split(self, values: Tensor) -> Tensor:
        return values.permute(1, 2, 0).unflatten(1, (self.heads, -1))


class Experts(nn.Module):
    """`Σₑ pₑ(x) Eₑ(h)`. Side by side, the experts are one wide network whose hidden units the gate weighs."""

    def __init__(self, features: int, settings: Settings) -> None:
        super().__init__()
        width, self.activation = settings.width, ACTIVATIONS[settings.activation]
        self.gate = MLP((features, 16, settings.experts), 1, settings.activation)
        self.first, self.second = Dense(width, settings.experts * width), Dense(settings.experts * width, width)

    def forward(self, h: Tensor, places: Tensor) -> Tensor:
        shares = self.gate(places).softmax(dim=1).repeat_interleave(h.shape[2], dim=1)
        return self.second(self.activation(self.first(h)) * shares[:, None])


class Block(nn.Module):
    def __init__(self, functions: int, vectors: int, features: int, settings: Settings) -> None:
        super().__init__()
        self.cross = Attention(functions, features, settings) if functions else None
        # Attention to a single token gives that token's value, whatever the query.
        self.vectors = nn.ModuleList(Dense(settings.width, settings.width) for _ in range(vectors))
        self.among = Attention(1, features, settings)
        self.experts = nn.ModuleList(Experts(features, settings) for _ in range(2))

    def forward(self, h: Tensor, local: list[Tensor], whole: list[Tensor], places: Tensor) -> Tensor:
        h = h + self.cross(h, local, places) if self.cross else h
        h = sum((value(each) for value, each in zip(self.vectors, whole, strict=True)), h)
        h = h + self.experts[0](h, places)
        h = h + self.among(h, [h], places)
        return h + self.experts[1](h, places)


class Network(AnchoredNetwork):
    def __init__(self, settings: Settings, layout: Layout, tables: Tables) -> None:
        super().__init__(settings, layout, tables)
        features = len(self.place.weight)
        self.blocks = nn.ModuleList(
            Block(len(self.local), len(self.whole), features, settings) for _ in range(settings.depth)
        )

    def layers(self, h: Tensor, local: list[Tensor], whole: list[Tensor]) -> Tensor:
        places, local = self.places, [self.activation(each) for each in local]
        for block in self.blocks:
            h = block(h, local, whole, places)
        return h
