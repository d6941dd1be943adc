"""From named dimensions to the arrays that models use."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from branchtrunk.data.encoding import encoded
from branchtrunk.data.layout import Block, Field

Variables = Mapping[str, xr.Variable]


def sizes_of(variables: Variables) -> dict[str, int]:
    return {str(dim): size for each in variables.values() for dim, size in zip(each.dims, each.shape, strict=True)}


def selected(variables: Variables, dim: str, chosen: np.ndarray | slice) -> dict[str, xr.Variable]:
    """Return the variables with only the chosen entries along `dim`."""
    return {name: each.isel({dim: chosen}) if dim in each.dims else each for name, each in variables.items()}


def arrange(variable: xr.Variable, dims: Sequence[str]) -> np.ndarray:
    """A view of the values in the order of `dims`, of length 1 along those that the variable lacks."""
    order = [variable.dims.index(dim) for dim in dims if dim in variable.dims]
    return variable.values.transpose(order)[tuple(slice(None) if dim in variable.dims else None for dim in dims)]


def field_values(field: Field, variable: xr.Variable, sample_dim: str) -> np.ndarray:
    """`(sample, component, point)` in float64."""
    values = arrange(encoded(field, variable), [sample_dim, *field.encoded_dims])
    return np.ascontiguousarray(values, dtype=float).reshape(-1, field.components, field.points)


def positions(names: Sequence[str], variables: Variables, sizes: Mapping[str, int], sample_dim: str) -> np.ndarray:
    """The coordinates `names` over all of `sizes`: `(point, axis)`, or `(sample, point, axis)` if they vary."""
    columns = [arrange(variables[name], [sample_dim, *sizes]) for name in names]
    samples = max((len(column) for column in columns), default=1)
    stacked = np.empty((samples, *sizes.values(), len(names)))
    for axis, column in enumerate(columns):
        stacked[..., axis] = column
    stacked = stacked.reshape(samples, np.prod([*sizes.values()], dtype=int), len(names))
    return stacked if any(sample_dim in variables[name].dims for name in names) else stacked[0]


def block_points(block: Block, variables: Variables, sample_dim: str) -> np.ndarray:
    return positions(block.coordinates, variables, dict(zip(block.dims, block.shape, strict=True)), sample_dim)


def field_points(field: Field, variables: Variables, sample_dim: str) -> np.ndarray:
    return positions(field.coordinates, variables, field.point_sizes, sample_dim)
