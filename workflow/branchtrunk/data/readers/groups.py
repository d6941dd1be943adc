"""Makes one Dataset of a file's groups. Those that differ only in a number, such as `run1` … `run10`, are samples."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from branchtrunk.data.reading.missing import masked
from branchtrunk.data.reading.request import Request
from branchtrunk.data.units import kept_attrs
from branchtrunk.errors import UserError, listing


def are_runs(groups: Collection[str]) -> bool:
    return len(groups) > 1 and len({re.sub(r"\d+", "", name) for name in groups}) == 1


def attribute_variables(attrs: Mapping[str, Any], request: Request) -> dict[str, Any]:
    """Most attributes with text describe the file, so they count as variables only when they are asked for."""
    return {
        name: value
        for name, value in attrs.items()
        if np.asarray(value).dtype.kind in ("fiubcSU" if name in request.wanted else "fiubc")
    }


def merged(groups: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """A variable or a dimension keeps its name, unless groups differ in it. Then the group's name goes before it.

    The group without a name is the root of the file, and always keeps its names.
    """
    counts = Counter(name for group in groups.values() for name in group.data_vars)
    differing = {name for name, count in counts.items() if count > 1}
    for dim in {dim for group in groups.values() for dim in group.dims}:
        if len({group.sizes[dim] for group in groups.values() if dim in group.dims}) > 1:
            differing.add(dim)
    for name in {name for group in groups.values() for name in group.coords}:
        first, *others = (group.variables[name] for group in groups.values() if name in group.variables)
        if name in counts or differing & {*first.dims} or not all(map(first.equals, others)):
            differing.add(name)
    variables: dict[Hashable, xr.Variable] = {}
    coordinates: list[Hashable] = []
    for prefix, group in groups.items():
        own = group.rename({name: f"{prefix}_{name}" for name in differing & {*group.variables, *group.dims} if prefix})
        if twice := {*own.data_vars} & {*variables}:
            raise UserError(f"two groups have a variable that would be called {listing(sorted(map(str, twice)))}.")
        variables |= own.variables
        coordinates += own.coords
    return xr.Dataset(variables).set_coords(coordinates)


def stacked_runs(parts: list[xr.Dataset], runs: list[str], request: Request) -> dict[str, xr.Variable]:
    """What is no input or output, and is the same in every run, is kept once: it may be the grid."""
    stacked = {}
    for name in dict.fromkeys(str(name) for part in parts for name in part.variables):
        shapes = [part[name].shape if name in part else "none" for part in parts]
        if len(set(shapes)) > 1:
            odd = next(index for index, shape in enumerate(shapes) if shape != shapes[0])
            if name in request.wanted:
                raise UserError(f"the shape of '{name}' is {shapes[0]} in {runs[0]}, but {shapes[odd]} in {runs[odd]}.")
            continue
        each = [masked(part.variables[name].compute()) for part in parts]
        if len(units := {one.attrs.get("units") for one in each} - {None}) > 1 and name in request.wanted:
            raise UserError(f"the runs have '{name}' in different units: {listing(sorted(map(str, units)))}.")
        sampled = name in request.wanted and name not in request.reading.variables.values()
        shared = not sampled and all(each[0].equals(other) for other in each[1:])
        joined = each[0] if shared else xr.Variable.concat(each, request.reading.sample_dim)
        stacked[name] = xr.Variable(joined.dims, joined.values, kept_attrs(joined))
    return stacked
