"""Reads NetCDF files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from branchtrunk.errors import UserError


@contextmanager
def open_netcdf(path: Path) -> Iterator[xr.Dataset]:
    """The file's header and index coordinates. `load_values` gives the values of any part of it."""
    try:
        with xr.open_dataset(
            path, engine="netcdf4", mask_and_scale=False, decode_times=False, decode_timedelta=False
        ) as dataset:
            _check_length(path, dataset)
            yield dataset
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"{path}: cannot be read as NetCDF ({reason}).") from None


def load_values(raw: xr.Dataset) -> xr.Dataset:
    """Unpacked values, with NaN for all that CF calls missing. Times stay numbers, with their units."""
    raw = raw.load()
    dataset = xr.decode_cf(raw, decode_times=False, decode_timedelta=False).load()
    for name, variable in raw.variables.items():
        if name not in raw.dims and variable.dtype.kind in "fiu" and (invalid := _invalid(variable)).any():
            dataset[name] = dataset.variables[name].where(~invalid)
    return dataset.drop_encoding()


def read_netcdf(path: Path) -> xr.Dataset:
    with open_netcdf(path) as raw:
        return load_values(raw)


def _invalid(raw: xr.Variable) -> np.ndarray:
    """What xarray leaves unmasked. CF states the valid limits in the units of the packed values."""
    values, attrs = raw.values, raw.attrs
    low, high = attrs.get("valid_range", (attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)))
    invalid = (values < low) | (values > high)
    # NetCDF's conventions give bytes no default fill value: every byte may be data.
    if "_FillValue" not in attrs and values.itemsize > 1:
        invalid |= values == values.dtype.type(netCDF4.default_fillvals[values.dtype.str[1:]])
    elif values.dtype.kind == "f":
        # A file that xarray has rewritten declares NaN as its fill, and still holds the default.
        invalid |= values == values.dtype.type(netCDF4.default_fillvals["f4"])
    return np.asarray(invalid)


def _check_length(path: Path, dataset: xr.Dataset) -> None:
    """The library reads zeros past the end of a truncated NetCDF-3 file, and reports nothing."""
    with path.open("rb") as file:
        classic = file.read(3) == b"CDF"
    stored = sum(variable.nbytes for variable in dataset.variables.values() if variable.dtype.kind in "fiu")
    if classic and path.stat().st_size < stored:
        raise UserError(f"{path}: is truncated. Its header promises {stored} bytes of data.")
