"""NetCDF-3 and NetCDF-4, whose groups are read like those of HDF5."""

from contextlib import ExitStack
from pathlib import Path

import netCDF4
import numpy as np
import scipy
import xarray as xr

from branchtrunk.data.netcdf import GROUPED, open_netcdf
from branchtrunk.data.readers.groups import are_runs, attribute_variables, merged, stacked_runs
from branchtrunk.data.readers.small_netcdf import read_small
from branchtrunk.data.reading.files import natural
from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError


def read(path: Path, request: Request) -> xr.Dataset:
    check_length(path)
    if (small := read_small(path)) is not None:
        return small
    root = open_netcdf(path)
    if not root.encoding[GROUPED]:
        return root
    with ExitStack() as stack:
        stack.enter_context(root)
        file = stack.enter_context(netCDF4.Dataset(path))
        parent = file
        while len(parent.groups) == 1:
            (parent,) = parent.groups.values()
        runs = sorted(parent.groups, key=natural) if are_runs(parent.groups) else []
        below = _groups(file, request, {parent[name].path for name in runs})
        dataset = merged(below | {"": root}).assign_attrs(root.attrs)
        if runs:
            parts = [merged(_groups(parent[name], request, set())) for name in runs]
            stacked = stacked_runs(parts, runs, request)
            placing = [name for name in parts[0].coords if name in stacked]
            own = xr.Dataset(stacked, {request.reading.sample_dim: runs}).set_coords(placing)
            dataset = merged({"": dataset, parent.name.strip("/") or "runs": own}).assign_attrs(root.attrs)
        dataset.set_close(stack.pop_all().close)
    return dataset


def _groups(group: netCDF4.Dataset, request: Request, skipped: set[str], name: str = "") -> dict[str, xr.Dataset]:
    """The group and those within it, by their paths from it."""
    dataset = xr.open_dataset(
        xr.backends.NetCDF4DataStore(group), decode_times=False, decode_timedelta=False, cache=False
    )
    scalars = {key: each for key, each in attribute_variables(dataset.attrs, request).items() if not np.ndim(each)}
    found = {name: dataset.assign({key: each for key, each in scalars.items() if key not in dataset.variables})}
    for key, child in group.groups.items():
        if child.path not in skipped:
            found |= _groups(child, request, skipped, f"{name}_{key}" if name else key)
    return found


def check_length(path: Path) -> None:
    """The C library reads zeros past the end of a truncated NetCDF-3 file. SciPy's reader notices."""
    with path.open("rb") as file:
        if file.read(4) not in (b"CDF\x01", b"CDF\x02"):
            return
    try:
        scipy.io.netcdf_file(path, mmap=True).close()
    except (ValueError, IndexError):
        raise UserError("is truncated. It holds less data than its header describes.") from None
