"""GRIB 1 and 2. cfgrib gives a Dataset for each kind of level, and they are merged like the groups of a file."""

import warnings
from collections import Counter
from pathlib import Path

import cfgrib
import xarray as xr

from branchtrunk.data.readers.groups import merged
from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError

# By default cfgrib writes an index beside the file, and skips what it cannot read.
STRICT = {"indexpath": "", "errors": "raise", "squeeze": False}


def read(path: Path, request: Request) -> xr.Dataset:
    held = sum(message["numberOfValues"] > 0 for _, message in cfgrib.FileStream(str(path), errors="raise").items())
    # cfgrib calls xarray in a way that is deprecated, which says nothing about the file.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        cubes = cfgrib.open_datasets(str(path), backend_kwargs=STRICT, decode_times=False, decode_timedelta=False)
    cubes = [cube.load() for cube in cubes]
    fields = [field for cube in cubes for field in cube.data_vars.values()]
    if (found := sum(map(_count_messages, fields))) < held:
        raise UserError(
            f"only {found} of its {held} messages can be told apart by variable, level, time, step and member. "
            "Remove the others, or split the file, for example with grib_copy."
        )
    groups: dict[str, xr.Dataset] = {}
    kinds = Counter[str]()
    # A sum over time, such as rainfall, has no message at step 0. It is missing there, on the axis of all the others.
    own = {dim for cube in cubes for dim in cube.dims} - {"time", "step"}
    for cube in xr.align(*cubes, join="outer", exclude=own):
        kind = next(iter(cube.data_vars.values())).attrs.get("GRIB_typeOfLevel", "level")
        kinds[kind] += 1
        groups[kind if kinds[kind] == 1 else f"{kind}{kinds[kind]}"] = _without_single_levels(cube, kind)
    return merged(groups)


def _count_messages(field: xr.DataArray) -> int:
    """cfgrib keeps one of several messages that it cannot tell apart, and fills the place of an absent one with NaN."""
    places = {*field.dims} & {"latitude", "longitude", "x", "y", "values"}
    return int(field.notnull().any(places).sum())


def _without_single_levels(cube: xr.Dataset, kind: str) -> xr.Dataset:
    # The sum of `time` and `step` would be taken for a position.
    cube = cube.drop_vars("valid_time", errors="ignore").squeeze()
    return cube.drop_vars(kind) if kind in cube.coords and kind not in cube.dims else cube
