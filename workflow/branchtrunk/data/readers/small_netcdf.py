"""Reads a small NetCDF file at once. To prepare one for lazy reading takes xarray three times as long."""

from collections.abc import Hashable
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from xarray.conventions import decode_cf_variables

from branchtrunk.data.netcdf import NAMES, PARTS_DIM

# Of the file, and of its values, which may be compressed.
MOST_BYTES, MOST_VALUES = 2**20, 2**18


def read_small(path: Path) -> xr.Dataset | None:
    """Return what `open_netcdf` would, or None if the file is large or has groups, complex numbers or odd names."""
    if path.stat().st_size > MOST_BYTES:
        return None
    with netCDF4.Dataset(path) as file:
        attrs, stored = _attrs(file), file.variables
        if file.groups or NAMES in attrs or PARTS_DIM in file.dimensions or not all(map(_is_plain, stored.values())):
            return None
        if sum(prod(each.shape) for each in stored.values()) > MOST_VALUES:
            return None
        file.set_auto_maskandscale(False)
        file.set_auto_chartostring(False)
        raw = {name: _variable(each) for name, each in stored.items()}
    variables, described, placing = decode_cf_variables(raw, attrs, decode_times=False, decode_timedelta=False)
    coords = {name: each.load() for name, each in variables.items() if name in placing or each.dims == (name,)}
    fields = {name: each.load() for name, each in variables.items() if name not in coords}
    axes = {name: each for name, each in coords.items() if each.dims == (name,)}
    if any(each.dtype.kind not in "fiu" or not each.dtype.isnative for each in axes.values()):
        return xr.Dataset(fields, coords, described)
    indexes = {name: _index(name, each.dtype, each.values.tobytes()) for name, each in axes.items()}
    for index in indexes.values():
        coords |= index.create_variables(coords)
    return xr.Dataset(fields, xr.Coordinates(coords, indexes), described)


@lru_cache(maxsize=16)
def _index(name: Hashable, dtype: np.dtype, values: bytes) -> xr.Index:
    """The files of a study share their axes, and to index one takes longer than to read it."""
    return xr.indexes.PandasIndex(np.frombuffer(values, dtype), name)


def _is_plain(variable: netCDF4.Variable) -> bool:
    """Return whether it holds numbers, or text that has no fill value."""
    if variable.dtype is str or variable.dtype == "S1":
        return "_FillValue" not in variable.ncattrs()
    return isinstance(variable.datatype, np.dtype)


def _variable(stored: netCDF4.Variable) -> xr.Variable:
    shape, text = stored.shape, stored.dtype is str
    if shape and all(shape) and not text:
        # Indexing ends in this call, and takes longer to work out its arguments than the call takes.
        values = stored._get([0] * len(shape), [*shape], [1] * len(shape))
    else:
        values = np.asarray(stored[...], dtype=object if text else None)
    return xr.Variable(stored.dimensions, values, _attrs(stored), {"dtype": stored.dtype})


def _attrs(holder: netCDF4.Dataset | netCDF4.Variable) -> dict[Any, Any]:
    return {name: holder.getncattr(name) for name in holder.ncattrs()}
