"""The points at which an output is wanted."""

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import cast

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import Variables, positions
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import Field
from branchtrunk.data.units import as_dates, like_coordinate
from branchtrunk.errors import UserError, listing
from branchtrunk.surrogate.trained import Trained

# For one output in one call. The values take 16 GB.
MOST_POINTS, MOST_VALUES = 2**24, 2**31


@dataclass(frozen=True)
class Query:
    points: np.ndarray
    """`(point, axis)`, or `(sample, point, axis)`."""
    sizes: dict[str, int]
    """The dimensions that the points flatten."""
    dims: tuple[str, ...]
    """Those and the components' dimensions, in the order of the result."""
    coordinates: dict[str, xr.Variable]
    native: bool
    """Whether these are the output's own points."""


def checked_points(model: Trained, at: xr.Dataset, inputs: xr.Dataset, sample_dim: str) -> xr.Dataset:
    """`at`, with points that differ by sample put in the order of the inputs' samples."""
    known = dict.fromkeys(name for field in model.layout.outputs for name in field.coordinates)
    if not any(name in at.variables for name in known):
        raise UserError(
            f"The points have none of the outputs' coordinates ({listing(known) or 'they have none'}). "
            f"They have: {listing(at.variables) or 'none'}."
        )
    _check_unused(model, at, [name for name in known if name not in at.variables])
    if not any(sample_dim in at.variables[name].dims for name in known if name in at.variables):
        return at
    ours, theirs = inputs.indexes.get(sample_dim), at.indexes.get(sample_dim)
    if ours is None or theirs is None or ours.equals(theirs):
        if at.sizes[sample_dim] == inputs.sizes[sample_dim]:
            return at
    elif theirs.is_unique and ours.isin(theirs).all():
        return at.sel({sample_dim: ours})
    raise UserError(f"The points differ by {sample_dim}, but are not given for the same samples as the inputs.")


def _check_unused(model: Trained, at: xr.Dataset, left_out: list[str]) -> None:
    """Refuse what looks like a request for points and would be ignored."""
    strangers = (
        {str(name) for name in at.variables} - model.layout.geometry - {field.name for field in model.layout.fields}
    )
    for name, wanted in product(sorted(strangers), left_out):
        short, long = sorted((name.lower(), wanted.lower()), key=len)
        if long.startswith(short):
            raise UserError(f"The points have '{name}', which the surrogate does not know. Did you mean '{wanted}'?")
    for dim in {dim for field in model.layout.outputs for dim in field.component_sizes} & {*at.variables}:
        if dim not in model.geometry or not np.array_equal(
            label_text(at.variables[dim]), label_text(model.geometry[dim])
        ):
            raise UserError(
                f"'{dim}' counts components, and cannot be asked for at other values. Select them from the result."
            )


def make_query(model: Trained, field: Field, inputs: xr.Dataset, at: xr.Dataset | None, sample_dim: str) -> Query:
    """A block whose coordinates are not in `at` keeps its own points."""
    asked = cast(Variables, {} if at is None else at.variables)
    shown: dict[str, xr.Variable] = {}
    numbers: dict[str, xr.Variable] = {}
    sizes: dict[str, int] = {}
    native = True
    for block in field.blocks:
        replaced = any(name in asked for name in block.coordinates)
        native &= not replaced
        source = asked if replaced else cast(Variables, inputs.variables) if block.per_sample else model.geometry
        for name in block.coordinates:
            if name not in source:
                holder = "points" if replaced else "inputs"
                raise UserError(f"The {holder} need the coordinate '{name}', to place '{field.name}'.")
            numbers[name] = like_coordinate(name, source[name], model.geometry[name])
            shown[name] = as_dates(source[name]) if source is model.geometry else source[name]
            for dim, size in numbers[name].sizes.items():
                if dim != sample_dim and sizes.setdefault(str(dim), size) != size:
                    raise UserError(f"The points use the dimension '{dim}', which '{field.name}' has at another size.")
        if not replaced:
            # The block's own order, which is that of the network's points.
            sizes |= {dim: sizes.pop(dim) for dim in block.dims if dim in sizes}
        labels = sizes if replaced else [model.layout.labels.get(dim, dim) for dim in block.dims]
        shown |= {name: source[name] for name in labels if name in source and name not in shown}
    shown |= {name: model.geometry[name] for dim, name in model.layout.labels.items() if dim in field.component_sizes}
    points = prod(sizes.values())
    values = inputs.sizes.get(sample_dim, 1) * field.components * points
    if points > MOST_POINTS or values > MOST_VALUES:
        raise UserError(
            f"'{field.name}' would have {values:,} values at {points:,} points, and the limit is "
            f"{MOST_VALUES:,} values at {MOST_POINTS:,} points. Predict it in parts."
        )
    return Query(positions(field.coordinates, numbers, sizes, sample_dim), sizes, _order(field, sizes), shown, native)


def _order(field: Field, sizes: dict[str, int]) -> tuple[str, ...]:
    """That of the user's file, as far as the dimensions are the same."""
    if set(field.dims) == {*field.component_sizes, *sizes}:
        return field.dims
    return (
        (*sizes, *field.component_sizes)
        if field.dims[-1] in field.component_sizes
        else (*field.component_sizes, *sizes)
    )
