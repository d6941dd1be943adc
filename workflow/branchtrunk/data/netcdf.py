"""Reads NetCDF files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import scipy
import xarray as xr

from branchtrunk.data.missing import load_values
from branchtrunk.errors import UserError


@contextmanager
def open_netcdf(path: Path) -> Iterator[xr.Dataset]:
    """Values are read when they are used. Times stay numbers, with their units."""
    try:
        with xr.open_dataset(path, engine="netcdf4", decode_times=False, decode_timedelta=False) as dataset:
            _check_length(path)
            yield dataset
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"{path}: cannot be read as NetCDF ({reason}).") from None


def read_netcdf(path: Path) -> xr.Dataset:
    with open_netcdf(path) as dataset:
        return load_values(dataset)


def _check_length(path: Path) -> None:
    """The C library reads zeros past the end of a truncated NetCDF-3 file. SciPy's reader notices."""
    with path.open("rb") as file:
        if file.read(4) not in (b"CDF\x01", b"CDF\x02"):
            return
    try:
        scipy.io.netcdf_file(path, mmap=True).close()
    except (ValueError, IndexError):
        raise UserError(f"{path}: is truncated. It holds less data than its header describes.") from None
