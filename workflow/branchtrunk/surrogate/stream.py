"""Writes a prediction to NetCDF a few samples at a time, so that its size is bound by the disk and not by memory."""

from collections.abc import Callable, Iterator
from pathlib import Path

import netCDF4
import xarray as xr

from branchtrunk.atomic import replacing

# The values of the inputs and outputs that are held at once.
PIECE = 2**24


def write_in_pieces(
    predict: Callable[[slice], xr.Dataset], inputs: xr.Dataset, dim: str | None, path: Path
) -> dict[str, int]:
    """`predict` gives the result for a span of the samples. Returns the count of each flag that is set."""
    first = predict(slice(1))
    each = sum(variable.size for variable in first.variables.values() if dim in variable.dims)
    each += sum(
        variable.size // max(1, inputs.sizes[dim]) for variable in inputs.variables.values() if dim in variable.dims
    )
    count, size = inputs.sizes[dim] if dim else 1, max(1, PIECE // max(1, each))
    with replacing(path) as scratch:
        if count <= size:
            whole = first if count == 1 else predict(slice(None))
            whole.to_netcdf(scratch, engine="netcdf4")
            return _flags(whole)
        assert dim
        labels = {dim: inputs.variables[dim]} if dim in inputs.variables else {}
        first.drop_dims(dim).assign_coords(labels).to_netcdf(scratch, engine="netcdf4")
        flags = _flags(first.drop_dims(dim))
        for piece in _append(
            scratch,
            first,
            dim,
            count,
            ((span, predict(span)) for span in (slice(k, k + size) for k in range(0, count, size))),
        ):
            flags |= {
                name: flags.get(name, 0) + number for name, number in _flags(piece).items() if dim in piece[name].dims
            }
        return flags


def _append(
    path: Path, first: xr.Dataset, dim: str, count: int, pieces: Iterator[tuple[slice, xr.Dataset]]
) -> Iterator[xr.Dataset]:
    """xarray cannot append to NetCDF, so the variables that have `dim` are made and filled here."""
    names = [str(name) for name, variable in first.variables.items() if dim in variable.dims and name != dim]
    with netCDF4.Dataset(path, "a") as file:
        for name in names:
            variable = first.variables[name]
            for each, size in variable.sizes.items():
                if each not in file.dimensions:
                    file.createDimension(str(each), count if each == dim else size)
            flag = variable.dtype == bool
            stored = file.createVariable(
                name, "i1" if flag else variable.dtype, tuple(map(str, variable.dims)), fill_value=False
            )
            placing = [str(each) for each in first[name].coords if each not in first.dims and name not in first.coords]
            stored.setncatts(
                variable.attrs
                | ({"dtype": "bool"} if flag else {})
                | ({"coordinates": " ".join(placing)} if placing else {})
            )
        for span, piece in pieces:
            for name in names:
                variable = piece.variables[name]
                file[name][tuple(span if each == dim else slice(None) for each in variable.dims)] = variable.values
            yield piece


def _flags(fields: xr.Dataset) -> dict[str, int]:
    return {str(name): int(each.sum()) for name, each in fields.data_vars.items() if each.dtype == bool}
