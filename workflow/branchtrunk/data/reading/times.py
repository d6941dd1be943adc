"""Chooses among the times of a run, and stacks what is read at each."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
import xarray as xr

from branchtrunk.config.reading import TimeRange, Times
from branchtrunk.data.geometry.cells import BLOCKS, CELLS, TYPES
from branchtrunk.data.layout import MOST_VALUES, sounds_like_time
from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError, listing

TIME = "time"
# Marks a Dataset whose reader has read only the chosen times.
CHOSEN = "branchtrunk_times_chosen"
# With `times: last`, the attribute that holds that time.
LAST_TIME = "last_time"
# Solvers add up their steps, and often write six digits.
ROUNDING = 1e-6
ONE_TIME = "Choose one time, as in `times: last`, or resample the run to one mesh."


def chosen_steps(values: Sequence[float] | np.ndarray, times: Times | None) -> int | np.ndarray:
    """Return one step where one time is asked for, so that the data has no dimension of time."""
    stated = np.asarray(values, dtype=float)
    if times is None:
        return np.arange(len(stated))
    if isinstance(times, str):
        return int(stated.argmin() if times == "first" else len(stated) - 1 - stated[::-1].argmax())
    slack = min(ROUNDING * np.abs(stated).max(), np.diff(np.unique(stated)).min(initial=np.inf) / 4)
    has = f"Its {len(stated)} times are {listing([f'{each:g}' for each in stated[:4]])}"
    has += f" and so on, up to {stated.max():g}." if len(stated) > 4 else "."
    if isinstance(times, TimeRange):
        low, high = (
            default if each is None else each for each, default in ((times.first, -np.inf), (times.last, np.inf))
        )
        steps = np.flatnonzero((low - slack <= stated) & (stated <= high + slack))[:: times.every]
        if not len(steps):
            raise UserError(f"times: it has none from {low:g} to {high:g}. {has}")
        return steps
    distances = np.abs(np.subtract.outer(np.atleast_1d(times), stated))
    if (absent := distances.min(axis=1) > slack).any():
        raise UserError(f"times: it has no time {np.atleast_1d(times)[absent][0]:g}. {has}")
    return np.unique(distances.argmin(axis=1)) if isinstance(times, tuple) else int(distances.argmin())


def at_chosen_times(dataset: xr.Dataset, times: Times | None) -> xr.Dataset:
    """For a file of any format that has an axis named like time."""
    for dim in (str(each) for each in dataset.dims if times is not None and sounds_like_time(str(each))):
        dataset = dataset.isel({dim: chosen_steps(dataset[dim].values, times)}, drop=True)
    return dataset


def along_time(values: Sequence[float], read: Callable[[int], xr.Dataset], request: Request) -> xr.Dataset:
    """A run with one time has no dimension for it, unless the study's other runs have."""
    if not len(values):
        return read(0)
    if request.rows.new and not {*request.wanted} & {*(last := read(len(values) - 1)).data_vars}:
        # A surrogate wants only the mesh of this file, which may not have been run yet.
        return read(0) if len(values) > 1 else last
    steps = chosen_steps(values, request.reading.times)
    timed = any(TIME in sizes for sizes in request.known.values())
    if isinstance(steps, int) or (len(values) == 1 and not timed and request.reading.times is None):
        dataset = read(int(np.max(steps)))
        return dataset.assign_attrs({LAST_TIME: max(values)}) if request.reading.times == "last" else dataset
    times = np.asarray(values, dtype=float)[steps]
    return _stacked(times, lambda k: read(int(steps[k])), request).assign_attrs({CHOSEN: 1})


def _stacked(times: np.ndarray, read: Callable[[int], xr.Dataset], request: Request) -> xr.Dataset:
    """Fields get the dimension. Positions and single numbers get it only if they change. What a time lacks is NaN."""
    first = read(0)
    if len(times) * sum(each.size for name, each in first.data_vars.items() if name != CELLS) > MOST_VALUES:
        raise UserError(f"its {len(times):,} times hold over {MOST_VALUES:,} values. Choose fewer under `times`.")
    firsts: dict[Hashable, xr.Variable] = {}
    stacks: dict[Hashable, np.ndarray] = {}
    placing, sizes = set[Hashable](), dict(first.sizes)
    for step, time in enumerate(times):
        dataset = read(step) if step else first
        placing |= {*dataset.coords}
        for dim in (dim for dim, size in dataset.sizes.items() if sizes.setdefault(dim, size) != size):
            raise UserError(
                f"it has {sizes[dim]:,} entries along '{dim}' at first, but {dataset.sizes[dim]:,} at the time "
                f"{time:g}. {ONE_TIME}"
            )
        for name, variable in dataset.variables.items():
            known, values = firsts.setdefault(name, variable), variable.values
            fixed = name in dataset.dims or name in (CELLS, TYPES, BLOCKS)
            if variable.dims != known.dims or (fixed and not known.equals(variable)):
                raise UserError(f"its '{name}' at the time {time:g} is not as it was at first. {ONE_TIME}")
            if name not in stacks:
                stated = TIME in (*request.known.get(str(name), ()), *request.reading.dims.get(str(name), ()))
                may_stay = name in placing or not (stated or _is_field(str(name), variable))
                if fixed or (may_stay and known.equals(variable)):
                    continue
                lacking = np.float32(np.nan) if values.dtype.kind in "fiubc" else None
                dtype = object if lacking is None else np.result_type(values, known.dtype, lacking)
                stacks[name] = np.full((len(times), *values.shape), lacking, dtype=dtype)
                if may_stay:
                    stacks[name][:step] = known.values
            stacks[name] = stacks[name].astype(np.result_type(stacks[name], values), copy=False)
            stacks[name][step] = values
    variables = firsts | {
        name: xr.Variable((TIME, *firsts[name].dims), each, firsts[name].attrs) for name, each in stacks.items()
    }
    return xr.Dataset(variables, {TIME: times}, first.attrs).set_coords(placing)


def _is_field(name: str, variable: xr.Variable) -> bool:
    return bool({*variable.dims} - {f"{name}_component"})
