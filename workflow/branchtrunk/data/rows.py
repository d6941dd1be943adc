"""Writes a NetCDF file a few samples at a time, which xarray cannot."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import netCDF4
import numpy as np
import xarray as xr

from branchtrunk.data.netcdf import has_complex, names_attr, stored_attrs, stored_name, write_netcdf

# By the kind of a type. Whole numbers are padded with -1.
PADDING: dict[str, Any] = {"f": np.nan, "c": np.nan, "O": ""}


class Write(Protocol):
    def __call__(self, name: str, rows: np.ndarray, values: xr.Variable) -> None:
        """A variable that is narrower than the file's is padded."""


@contextmanager
def writing_rows(
    path: Path, rest: xr.Dataset, like: Mapping[str, xr.Variable], dim: str, sizes: Mapping[str, int], placing: set[str]
) -> Iterator[Write]:
    """The file gets `rest` at once. The variables `like` these, at the `sizes`, are filled later.

    `placing` names the coordinates among both.
    """
    write_netcdf(rest, path)
    spans = {str(name): {*each.dims} for name, each in (*rest.variables.items(), *like.items()) if name in placing}
    with netCDF4.Dataset(path, "a", auto_complex=has_complex(like.values())) as file:
        dims = [each for variable in like.values() for each in variable.dims]
        file.setncatts(names_attr((*rest.variables, *rest.dims, *like, *dims)))
        for name, variable in like.items():
            for each, size in variable.sizes.items():
                if stored_name(each) not in file.dimensions:
                    file.createDimension(stored_name(each), sizes.get(str(each), size))
            flag = variable.dtype == bool
            dtype = "i1" if flag else str if variable.dtype == object else variable.dtype
            stored = file.createVariable(
                stored_name(name), dtype, tuple(map(stored_name, variable.dims)), fill_value=False
            )
            placed = [
                stored_name(each)
                for each, span in spans.items()
                if span <= {*variable.dims} and stored_name(each) not in file.dimensions
            ]
            stored.setncatts(
                stored_attrs(name, variable.attrs)
                | ({"dtype": "bool"} if flag else {})
                | ({"coordinates": " ".join(placed)} if placed and name not in placing else {})
            )

        def write(name: str, rows: np.ndarray, values: xr.Variable) -> None:
            stored, order = file.variables[stored_name(name)], np.argsort(rows)
            array = (values.fillna("") if values.dtype == object else values).transpose(*like[name].dims).values
            axis = like[name].dims.index(dim)
            spare = [(0, 0 if k == axis else size - array.shape[k]) for k, size in enumerate(stored.shape)]
            if np.any(spare):
                array = np.pad(array, spare, constant_values=PADDING.get(array.dtype.kind, -1))
            # The library writes a run of rows far faster than a list of them.
            for run in np.split(order, np.flatnonzero(np.diff(rows[order]) != 1) + 1) if len(rows) else ():
                stored[(*[slice(None)] * axis, slice(rows[run[0]], rows[run[-1]] + 1))] = (
                    array if len(rows) == 1 else array.take(run, axis)
                )

        yield write
