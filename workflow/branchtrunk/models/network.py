"""The interface between a model and the rest of the pipeline.

A prediction has four stages, so that nothing is computed more often than it changes:

    code = encode(inputs)             fixed; once for each sample
    located = locate(output, points)  fixed; once for each point
    basis = trunk(output, located)    learned; once for each point
    values = forward(code, bases)     learned

Every output has points of its own, and is referred to by its position in the layout.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from branchtrunk.data.layout import Layout
from branchtrunk.models.decomposition import Pieces

Tables = dict[str, Tensor]


@dataclass(frozen=True)
class Examples:
    """Scaled samples, in float64."""

    inputs: list[Tensor]
    """`(sample, component, sensor)` for each input. Nothing is NaN, but the padding of a cloud `with_places`."""
    outputs: list[Tensor]
    """`(sample, component, point)` for each output. NaN where nothing was observed."""
    points: list[Tensor]
    """`(point, axis)` for each output, or `(sample, point, axis)` on a cloud."""
    weights: list[Tensor]
    """`(sample, component)` for each output: times the norm of an error, it gives that error's score."""
    roots: list[Tensor | None]
    """`(point,)` for each output on latitudes: the root of each point's area, by which its error is multiplied."""
    sensors: list[Tensor | None]
    """`(sensor, axis)` for each input on fixed sensors in the model's `space`."""
    streamed: Mapping[str, Pieces] = field(default_factory=dict)
    """Where these are a small subset: more rows of `input_<k>` and `output_<k>`, the latter times the `roots`."""

    def __len__(self) -> int:
        return len(self.inputs[0])

    def take(self, samples: Tensor) -> "Examples":
        inputs, outputs, weights = (
            [each[samples] for each in part] for part in (self.inputs, self.outputs, self.weights)
        )
        points = [each[samples] if each.ndim == 3 else each for each in self.points]
        return replace(self, inputs=inputs, outputs=outputs, points=points, weights=weights)

    def some(self, count: int) -> "Examples":
        """At most that many, at random, and the same ones each time."""
        return self.take(torch.randperm(len(self), generator=torch.Generator().manual_seed(0))[:count])


class BaseNetwork(nn.Module, ABC):
    """A model's `Network` is built from its settings, the layout, and the tables that `prepare` returned."""

    dtype: ClassVar[torch.dtype] = torch.float32
    has_basis: ClassVar[bool] = False
    """Whether an output is a sum over the columns that `trunk` gives."""
    reads_samples: ClassVar[bool] = True
    """Whether `prepare` reads the values of its examples, and not only their shapes."""
    pointwise: bool = True
    """Whether `forward` can be given some of an output's points, and not only all."""

    def __init__(self, settings: Any, layout: Layout, tables: Tables) -> None:
        super().__init__()
        self.layout, self._table_names = layout, [*tables]
        for name, table in tables.items():
            self.register_buffer(name, table.to(self.dtype), persistent=False)

    @classmethod
    @abstractmethod
    def prepare(cls, settings: Any, layout: Layout, training: Examples, validation: Examples) -> Tables:
        """All that is derived from the data without gradient descent. Every seed shares it."""

    @abstractmethod
    def encode(self, inputs: Sequence[Tensor]) -> Tensor:
        """`(sample, feature)`"""

    @abstractmethod
    def locate(self, output: int, points: Tensor) -> Tensor:
        """`(point, feature)`, or `(sample, point, feature)` on a cloud."""

    def trunk(self, output: int, located: Tensor) -> Tensor:
        return located

    def unreached(self, output: int, points: Tensor) -> np.ndarray | None:
        """Which points of a cloud the network has nothing near to read for. None if it needs nothing."""
        return None

    def trunk_owner(self, output: int) -> int:
        """The first output that has the same points and the same trunk as this one."""
        return output

    @abstractmethod
    def forward(self, code: Tensor, bases: Sequence[Tensor]) -> list[Tensor]:
        """`(sample, component, point)` for each output."""

    @property
    def pair_width(self) -> int:
        """The numbers that `forward` holds for each (sample, point) pair, which sizes chunks."""
        return 1

    def table(self, name: str) -> Tensor:
        return getattr(self, name)

    def tables(self) -> Tables:
        return {name: self.table(name) for name in self._table_names}

    def size(self) -> int:
        """The trained parameters, or for a closed-form fit the numbers that it stores."""
        return sum(each.numel() for each in self.parameters()) or sum(each.numel() for each in self.buffers())


def sensor_values(inputs: Sequence[Tensor]) -> Tensor:
    """All inputs side by side: `(sample, sensor)`."""
    return inputs[0].flatten(1) if len(inputs) == 1 else torch.cat([each.flatten(1) for each in inputs], dim=1)


def expand(coefficients: Tensor, basis: Tensor) -> Tensor:
    """`Σₖ bₖ τₖ(y)`, from `(sample, component · k)` and `(point, k)` to `(sample, component, point)`."""
    return coefficients.unflatten(1, (-1, basis.shape[-1])) @ basis.mT
