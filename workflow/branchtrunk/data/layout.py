"""What a data set looks like, without its values.

A field's values are an array `(sample, component, point)`. Its points are the product of its blocks:
a grid has one block for each axis, a mesh is one block, and a mesh in time is two. A scalar has no block
and one point. A missing value is NaN. A category or a complex number takes several components: see `data.encoding`.
"""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, field_validator

from branchtrunk.config.reading import Reading, Window
from branchtrunk.config.symmetry import Symmetry

# The dimension of an input's history, from the earliest time up to 0.
LAG = "lag"
# The dimension of the real numbers that stand for one category or one complex number. No file has it.
PART = "#part"
# The categories of a boolean, in the order of its numbers 0 and 1.
BOOLEANS = ("false", "true")
# In a prediction, it marks the samples whose inputs are unlike those of training.
FLAG = "out_of_distribution"
SPLITS = ("train", "validation", "calibration", "test")
# Steps that differ by less than this share are even. Rounded coordinates differ by about as much.
EVEN = 1e-2
# The most values that are made, by a solver, by padding or by cutting windows. They take 16 GB.
MOST_VALUES = 2**31
# A variable along an axis may be a list of parameters if it has at most this many values.
MOST_PARAMETERS = 16


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Block(Frozen):
    """Dimensions whose points are placed by the same coordinates."""

    kind: Literal["axis", "mesh", "moving", "cloud"]
    """A `moving` mesh numbers its nodes alike in every sample. A `cloud` has unrelated ones in each."""
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    coordinates: tuple[str, ...]
    period: float | None = None
    step: float | None = None
    """The distance between the points of an axis, if it is even."""
    cells: str | None = None
    """The variable `(cell, corner)` that joins the nodes, counted from 0. A cloud's is by sample, padded with -1."""
    cell_types: str | None = None
    """The variable with VTK's number for each cell's kind. Without it they are triangles, quads or tetrahedra."""
    cell_blocks: str | None = None
    """The variable that says which block or patch of the file each cell is from."""
    nodes: tuple[str, ...] = ()
    """All the coordinates of the nodes that the cells join, if they are other than `coordinates`."""
    centred: bool = False
    """Whether its points are the centres of the cells, and not their nodes."""
    south: float | None = None
    """The first latitude of an axis that runs from pole to pole, in even or Gaussian steps."""
    turning: str | None = None
    """The coordinate of a mesh or a cloud that is a longitude, if that spans most of the globe."""
    series: bool = False
    """Whether it is an axis of time, or one that may be time for all that the file and the config say."""
    along: tuple[str, ...] = ()
    """For each of its coordinates, the one of the outputs' domain that it lies along, if that is another variable."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def per_sample(self) -> bool:
        return self.kind in ("moving", "cloud")

    @property
    def geometry(self) -> tuple[str, ...]:
        """The names of the variables that place and join its points."""
        return (*self.coordinates, *self.topology)

    @property
    def topology(self) -> tuple[str, ...]:
        """The names of the variables, other than its coordinates, that describe its cells."""
        names = (self.cells, self.cell_types, self.cell_blocks, *self.nodes)
        return tuple(name for name in names if name and name not in self.coordinates)

    @property
    def varying(self) -> tuple[str, ...]:
        """Those of `geometry` that each sample has for itself."""
        if self.kind == "cloud":
            return self.geometry
        return tuple(dict.fromkeys((*self.coordinates, *self.nodes))) if self.kind == "moving" else ()

    @property
    def closed(self) -> bool:
        """Whether a periodic axis repeats its first point as its last."""
        return bool(self.period and self.step and round(self.period / self.step) == self.size - 1)


def sounds_like_time(name: str) -> bool:
    """A capital T is a temperature."""
    return name == "t" or name.lower() in ("time", "date")


def even_step(values: np.ndarray) -> float | None:
    steps = np.diff(np.sort(values.astype(float)))
    return float(steps.mean()) if len(steps) and np.allclose(steps, steps.mean(), rtol=EVEN, atol=0) else None


class Field(Frozen):
    name: str
    dims: tuple[str, ...]
    """As in the user's file, without the sample dimension."""
    blocks: tuple[Block, ...] = ()
    component_sizes: dict[str, int] = {}
    attrs: dict[str, str] = {}
    categories: tuple[str, ...] = ()
    """Those of a categorical or boolean input, which has a one-hot component for each. Empty for numbers."""
    is_complex: bool = False
    """Whether each value is two components: its real part, and then its imaginary part."""

    @field_validator("blocks", mode="before")
    @classmethod
    def _stored_without_series(cls, blocks: Any) -> Any:
        """A model that was stored without `series` was built with the axes that are named like time as its series."""
        return [
            {"series": block["kind"] == "axis" and (block["dims"][0] == LAG or sounds_like_time(block["dims"][0]))}
            | block
            if isinstance(block, dict)
            else block
            for block in blocks
        ]

    @property
    def is_boolean(self) -> bool:
        return bool(self.categories) and {*self.categories} <= {*BOOLEANS}

    @property
    def parts(self) -> int:
        """The number of consecutive components that stand for one of the user's values."""
        return 2 if self.is_complex else len(self.categories) or 1

    @property
    def point_sizes(self) -> dict[str, int]:
        return {dim: size for block in self.blocks for dim, size in zip(block.dims, block.shape, strict=True)}

    @property
    def sizes(self) -> dict[str, int]:
        """The dimensions in the order that flattens to `(component, point)`."""
        return self.component_sizes | self.point_sizes

    @property
    def encoded_dims(self) -> tuple[str, ...]:
        """Likewise, for its values as real numbers."""
        return (*self.component_sizes, PART, *self.point_sizes)

    @property
    def components(self) -> int:
        return prod(self.component_sizes.values()) * self.parts

    @property
    def points(self) -> int:
        return prod(block.size for block in self.blocks)

    @property
    def coordinates(self) -> tuple[str, ...]:
        return tuple(name for block in self.blocks for name in block.coordinates)

    @property
    def periods(self) -> tuple[float | None, ...]:
        return tuple(
            360 if name == block.turning else block.period for block in self.blocks for name in block.coordinates
        )

    @property
    def is_parameters(self) -> bool:
        """Whether it is a scalar or a short list of numbers, each of which may be a parameter of a run."""
        short = self.components * self.points <= MOST_PARAMETERS
        return not self.blocks or (short and all(block.kind == "axis" for block in self.blocks))

    @property
    def on_cloud(self) -> bool:
        return any(block.kind == "cloud" for block in self.blocks)


class Layout(Frozen):
    sample_dim: str
    inputs: tuple[Field, ...]
    """The coordinates of a moving mesh count as inputs."""
    outputs: tuple[Field, ...]
    labelled: bool = True
    """Whether the samples have their outputs. A problem without a solver gives none."""
    symmetries: tuple[Symmetry, ...] = ()
    isotropic: bool = False
    """Whether turning or mirroring the points of all its clouds together makes another true sample."""
    descending: tuple[str, ...] = ()
    """Axes are stored ascending. Users have these the other way round, and get them back so."""
    west: dict[str, float] = {}
    """Longitudes that cross the seam of the user's are stored without a jump. Users get them back from this one on."""
    labels: dict[str, str] = {}
    """For a dimension of components or nodes, the variable that labels its entries."""
    reading: Reading = Reading()
    window: Window | None = None
    time_step: float | None = None
    """The usual one of the records that the windows were cut from, in the units `time_attrs`."""
    time_attrs: dict[str, str] = {}
    feedback: dict[str, str] = {}
    """The input that each output becomes in a rollout."""
    bounds: dict[str, tuple[float | None, float | None]] = {}
    """The limits that the user gives for outputs. Those of other outputs are inferred in training."""

    def with_blocks(self, change: Callable[[Block], Block]) -> Self:
        def changed(fields: tuple[Field, ...]) -> tuple[Field, ...]:
            return tuple(each.model_copy(update={"blocks": tuple(map(change, each.blocks))}) for each in fields)

        return self.model_copy(update={"inputs": changed(self.inputs), "outputs": changed(self.outputs)})

    def resized(self, sizes: Mapping[Any, int]) -> Self:
        """A cloud is as large as its largest sample."""
        return self.with_blocks(lambda each: each.model_copy(update={"shape": tuple(sizes[dim] for dim in each.dims)}))

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.inputs + self.outputs

    @property
    def domain(self) -> Field:
        """The output with the most coordinates. A model that reads inputs where they lie places them by these."""
        return max(self.outputs, key=lambda field: len(field.coordinates))

    @property
    def values(self) -> int:
        """In one sample, with the coordinates of its clouds."""
        places = sum(block.size * len(block.coordinates) for block in self.clouds)
        return places + sum(field.components * field.points for field in self.fields)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(dict.fromkeys(block for field in self.fields for block in field.blocks))

    @property
    def nodes_first(self) -> list[Block]:
        """The blocks, with the centres of cells last."""
        return sorted(self.blocks, key=lambda block: block.centred)

    @property
    def axes(self) -> dict[str, Block]:
        """The axes of its grids, by their dimensions."""
        return {block.dims[0]: block for block in self.blocks if block.kind == "axis"}

    @property
    def clouds(self) -> tuple[Block, ...]:
        return tuple(block for block in self.blocks if block.kind == "cloud")

    @property
    def geometry(self) -> set[str]:
        """The names of the variables that may place or label the fields' points and components."""
        placing = {name for block in self.blocks for name in block.geometry}
        return placing | {dim for field in self.fields for dim in field.dims} | set(self.labels.values())
