"""Reads a run that has a file for each time, in any format."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.data.reading.request import Request
from branchtrunk.data.reading.runs import last_number, series_pattern, time_in
from branchtrunk.data.reading.times import TIME, along_time
from branchtrunk.errors import UserError, about

# The single numbers in which writers of VTK files state the time.
STATED = ("TimeValue", "TIME", "field_time", "Time", TIME)


def read_series(paths: Sequence[Path], read: Callable[[Path, Request], xr.Dataset], request: Request) -> xr.Dataset:
    """The times are those that the files state, or else the numbers in their names. `paths` are in that order."""
    whole = replace(request, reading=request.reading.model_copy(update={"times": None}))

    @lru_cache(maxsize=2)
    def at(step: int) -> xr.Dataset:
        with about(paths[step]), read(paths[step], whole) as dataset:
            return dataset.compute()

    if TIME in at(0).dims:
        return _joined_records([at(step) for step in range(len(paths))])
    name = stated_time(at(0), at(len(paths) - 1)) if len(paths) > 1 else None
    stated: dict[int, float] = {}

    def without_time(step: int) -> xr.Dataset:
        if name and name not in at(step):
            raise UserError(f"{paths[step]}: does not state its time in '{name}', but {paths[0]} does.")
        stated[step] = float(at(step)[name].values.item()) if name else np.nan
        return at(step).drop_vars([name or TIME, TIME], errors="ignore")

    pattern = series_pattern([each.as_posix() for each in paths])
    if not (pattern or len(paths) == 1):
        raise UserError(f"the names of {paths[0]} and the files after it differ in more than their time.")
    numbers = [time_in(pattern, each.as_posix()) for each in paths] if pattern else [last_number(paths[0])]
    if not name or isinstance(request.reading.times, str):
        return along_time(numbers, without_time, request)
    dataset = along_time(numbers, without_time, whole)
    if TIME in dataset.dims:
        dataset = dataset.assign_coords({TIME: [stated[step] for step in range(len(paths))]})
    # Now that the times are known, they are chosen as those of any file are.
    return dataset.drop_attrs(deep=False)


def stated_time(first: xr.Dataset, last: xr.Dataset) -> str | None:
    """The variable that tells the times of two files apart."""
    names = (name for name in STATED if all(name in each and each[name].size == 1 for each in (first, last)))
    return next((name for name in names if not first.variables[name].equals(last.variables[name])), None)


def _joined_records(parts: list[xr.Dataset]) -> xr.Dataset:
    if len({part[TIME].attrs.get("units") for part in parts}) > 1:
        raise UserError(f"its files count time in different units. Leave out {{time}}, and set `sample_dim: {TIME}`.")
    return xr.concat(parts, TIME, data_vars="minimal", coords="minimal", compat="equals", join="exact")
