"""The points at which an output is wanted."""

from dataclasses import dataclass
from math import prod
from typing import cast

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import Variables, positions
from branchtrunk.data.layout import Field
from branchtrunk.errors import UserError, listing
from branchtrunk.surrogate.coordinates import as_dates, in_units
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
    if not any(sample_dim in at.variables[name].dims for name in known if name in at.variables):
        return at
    ours, theirs = inputs.indexes.get(sample_dim), at.indexes.get(sample_dim)
    if ours is None or theirs is None or ours.equals(theirs):
        if at.sizes[sample_dim] == inputs.sizes[sample_dim]:
            return at
    elif theirs.is_unique and ours.isin(theirs).all():
        return at.sel({sample_dim: ours})
    raise UserError(f"The points differ by {sample_dim}, but are not given for the same samples as the inputs.")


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
            numbers[name] = in_units(name, source[name], model.geometry[name].attrs)
            shown[name] = as_dates(source[name]) if source is model.geometry else source[name]
            dims = numbers[name].dims if replaced else block.dims
            for dim in (str(dim) for dim in dims if dim != sample_dim):
                if sizes.setdefault(dim, numbers[name].sizes[dim]) != numbers[name].sizes[dim]:
                    raise UserError(f"The points use the dimension '{dim}', which '{field.name}' has at another size.")
        labelled = asked if replaced else {} if block.per_sample else model.geometry
        shown |= {dim: labelled[dim] for dim in sizes if dim in labelled and dim not in shown}
    shown |= {dim: model.geometry[dim] for dim in field.component_sizes if dim in model.geometry}
    points = prod(sizes.values())
    values = inputs.sizes.get(sample_dim, 1) * field.components * points
    if points > MOST_POINTS or values > MOST_VALUES:
        raise UserError(
            f"'{field.name}' would have {values:,} values at {points:,} points, and the limit is "
            f"{MOST_VALUES:,} values at {MOST_POINTS:,} points. Predict it in parts."
        )
    everything = (*field.component_sizes, *sizes)
    components_last = bool(field.dims) and field.dims[-1] in field.component_sizes
    order = (
        field.dims
        if set(field.dims) == set(everything)
        else (*sizes, *field.component_sizes)
        if components_last
        else everything
    )
    return Query(positions(field.coordinates, numbers, sizes, sample_dim), sizes, order, shown, native)
