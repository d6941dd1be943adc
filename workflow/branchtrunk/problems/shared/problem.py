"""What a built-in problem states about itself."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import pydantic

from branchtrunk.config.settings import Count, Settings, Whole
from branchtrunk.data.layout import Block, Field, Layout, Symmetry

Points = Annotated[Count, pydantic.Field(ge=8, le=4096)]
Size = Annotated[Count, pydantic.Field(le=1_000_000)]


class SampleCounts(Settings):
    train: Annotated[Size, pydantic.Field(ge=2)] = 1000
    """`poisson` has 2000."""
    validation: Size = 100
    """For choosing scalings, steps, seeds and the best variant."""
    calibration: Annotated[Whole, pydantic.Field(le=1_000_000)] = 100
    """Held out for error bars."""
    test: Size = 200
    """For the reported errors."""


@dataclass(frozen=True)
class Axis:
    values: np.ndarray
    period: float | None = None


@dataclass(frozen=True)
class Quantity:
    dims: tuple[str, ...]
    long_name: str


class BaseProblem(Settings):
    """A problem's settings, with the methods that make its samples. All quantities are dimensionless."""

    inputs: ClassVar[dict[str, Quantity]]
    outputs: ClassVar[dict[str, Quantity]]
    references: ClassVar[dict[str, Quantity]] = {}
    """Stored beside the outputs, and not learned."""
    symmetries: ClassVar[tuple[Symmetry, ...]] = ()

    problem: str
    samples: SampleCounts = SampleCounts()
    """The size of each split."""
    seed: Whole = 0
    """Of the random inputs."""

    @abstractmethod
    def axes(self) -> dict[str, Axis]: ...

    @abstractmethod
    def draw(self, random: np.random.Generator) -> np.ndarray:
        """The random numbers that make one sample."""

    @abstractmethod
    def solve(self, draws: np.ndarray) -> dict[str, np.ndarray]:
        """Every quantity, as `(sample, *dims)`, for the stacked draws."""

    def layout(self) -> Layout:
        blocks = {
            name: Block(kind="axis", dims=(name,), shape=axis.values.shape, coordinates=(name,), period=axis.period)
            for name, axis in self.axes().items()
        }

        def fields(quantities: dict[str, Quantity]) -> tuple[Field, ...]:
            return tuple(
                Field(name=name, dims=each.dims, blocks=tuple(blocks[dim] for dim in each.dims), attrs=attrs(each))
                for name, each in quantities.items()
            )

        return Layout(
            sample_dim="sample", inputs=fields(self.inputs), outputs=fields(self.outputs), symmetries=self.symmetries
        )


def attrs(quantity: Quantity) -> dict[str, str]:
    return {"long_name": quantity.long_name, "units": "1"}
