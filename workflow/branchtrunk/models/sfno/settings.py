import re
from typing import Annotated, Any, ClassVar

import pydantic

from branchtrunk.config.settings import Count, Positive, Whole
from branchtrunk.data.layout import Block, Field, Layout
from branchtrunk.models.iterative import Activation, Depth, IterativeSettings, Open, Steps, Width

MOST_POINTS, SUITABLE_POINTS = 2**21, 2**16


class Settings(IterativeSettings):
    opened: ClassVar[tuple[Open, ...]] = ("steps", "batch", "width", "degrees")

    steps: Steps = 1500
    batch: Count = 4
    learning_rate: Positive = 1e-2
    weight_decay: Annotated[float, pydantic.Field(ge=0)] = 0.01
    width: Width = 16
    depth: Depth = 2
    activation: Activation = "silu"
    degrees: Annotated[Count, pydantic.Field(ge=2, le=256)] = 64
    """The spherical harmonics that the layers keep, from degree 0. Usually two thirds of the latitudes, up to 64."""
    slopes: Annotated[Whole, pydantic.Field(le=256)] = 8
    """The pairs of gradients whose dot and cross products a layer reads. They are what carries a field with a flow."""
    winds: bool = True
    """Read an eastward and a northward field as one vector, where their names say that they are."""

    @property
    def stationary(self) -> bool:
        return True

    @property
    def priors(self) -> tuple[str, ...]:
        return (("vector calculus",) if self.winds or self.slopes else ()) + super().priors

    def refusal(self, layout: Layout) -> str | None:
        first = layout.outputs[0]
        for field in layout.outputs:
            if not field.blocks or any(block.kind != "axis" for block in field.blocks):
                return f"'{field.name}' does not lie on a grid"
            axes = [block.dims[0] for block in field.blocks if block.south is None and not _is_turn(block)]
            fault = f"the grid of '{field.name}' is not global: {' or '.join(map(repr, axes)) or 'an axis'} must have"
            if not any(block.south is not None for block in field.blocks):
                return f"{fault} latitudes in degrees from pole to pole, in even or Gaussian steps"
            if not any(map(_is_turn, field.blocks)):
                return f"{fault} longitudes in degrees all the way round, in even steps"
            if globe(field) != globe(first):
                return f"'{first.name}' and '{field.name}' lie on different grids"
        if (points := globe(first)[0].size * globe(first)[1].size) > MOST_POINTS:
            return f"'{first.name}' has {points:,} points on the globe, and the limit is {MOST_POINTS:,}"
        return None

    def suits(self, layout: Layout) -> bool:
        grid = layout.outputs[0]
        return grid.points <= SUITABLE_POINTS and any({*globe(grid)} <= {*field.blocks} for field in layout.inputs)

    def usual(self, layout: Layout) -> dict[str, Any]:
        return {"degrees": min((2 * globe(layout.outputs[0])[1].size - 1) // 3 + 1, self.degrees)}


def globe(field: Field) -> tuple[Block, Block]:
    """Its longitudes and its latitudes."""
    return next(filter(_is_turn, field.blocks)), next(block for block in field.blocks if block.south is not None)


def wind_pairs(fields: tuple[Field, ...]) -> list[tuple[int, int]]:
    """The positions of eastward fields and of their northward twins: `u10` and `v10`, or by CF's standard names."""

    def twins(east: Field, north: Field) -> bool:
        standard = east.attrs.get("standard_name", "")
        named = re.sub(
            "^u|eastward|east",
            lambda found: {"u": "v"}.get(found[0], found[0].replace("east", "north")),
            east.name.lower(),
        )
        alike = "eastward" in standard and north.attrs.get("standard_name") == standard.replace("eastward", "northward")
        same = east.sizes == north.sizes and east.attrs.get("units") == north.attrs.get("units")
        return same and east != north and (alike or named == north.name.lower())

    return [
        (i, j) for i, east in enumerate(fields) for j in [k for k, north in enumerate(fields) if twins(east, north)][:1]
    ]


def _is_turn(block: Block) -> bool:
    return bool(block.kind == "axis" and block.step and block.period and abs(block.period - 360) < block.step / 10)
