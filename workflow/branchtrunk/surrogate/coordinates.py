"""Reads a caller's variables in the units of training."""

import numpy as np
import xarray as xr
from xarray.coding.times import encode_cf_datetime, encode_cf_timedelta

from branchtrunk.data.arrays import Variables, block_points
from branchtrunk.data.interpolation import Nodes
from branchtrunk.data.layout import Block
from branchtrunk.errors import UserError


def in_units(name: str, variable: xr.Variable, attrs: dict[str, str]) -> xr.Variable:
    """As numbers. Dates are converted, and other units are refused."""
    units, kind = attrs.get("units", ""), variable.dtype.kind
    given = str(variable.attrs.get("units", units))
    if " since " in units and " since " in given and given != units:
        variable = as_dates(variable)
        kind = variable.dtype.kind
    if kind in "MO" and " since " in units:
        return xr.Variable(
            variable.dims, encode_cf_datetime(variable.values, units, attrs.get("calendar"), np.dtype(float))[0]
        )
    if kind == "m" and units:
        return xr.Variable(variable.dims, encode_cf_timedelta(variable.values, units, np.dtype(float))[0])
    if kind not in "fiub":
        raise UserError(f"'{name}' holds {variable.dtype} values, but held numbers in training.")
    if units and given.strip() != units.strip():
        raise UserError(f"'{name}' is in '{given}', but was in '{units}' in training. Convert it first.")
    return variable


def as_dates(variable: xr.Variable) -> xr.Variable:
    """Times as dates, where their units define dates. Anything else is unchanged."""
    if " since " not in variable.attrs.get("units", ""):
        return variable
    try:
        return xr.decode_cf(xr.Dataset({"_": variable}), decode_timedelta=False).variables["_"].load()
    except ValueError:
        # "months since" in the standard calendar names no exact dates.
        return variable


def block_nodes(block: Block, geometry: Variables) -> Nodes:
    cells = geometry[block.cells].values if block.cells and block.cells in geometry else None
    return Nodes(block, block_points(block, geometry, ""), cells)
