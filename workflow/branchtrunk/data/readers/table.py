"""CSV and other tables of text.

A wide table has a row for each sample, and a field is a run of columns such as `u_0.1, u_0.2`. A long table has
a row for each point, with columns for its coordinates and, unless the file is one run, for its sample.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.data.meshes import POSITION_NAMES
from branchtrunk.data.readers.columns import Table, read_table
from branchtrunk.data.request import Request, unnamed
from branchtrunk.errors import UserError

TIME_NAMES = ("time", "date", "t")
FAMILY = re.compile(r"(?:(.*?[^\W\d_])[\s_@\[(]*)??(-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[\])]?", re.IGNORECASE)
# Points fill a grid if at least this share of its places have a row.
FULL_GRID = 0.5


def read(path: Path, request: Request) -> xr.Dataset:
    reading, dim = request.reading, request.reading.sample_dim
    table = read_table(path, reading.csv)
    if not table.named:
        return unnamed({request.name: np.column_stack([table.numbers(name) for name in table.names]).squeeze()})
    # Headers are typed in any letter case.
    spelt = {
        name.lower(): name for name in (dim, *request.wanted, *reading.coordinates, *sum(reading.dims.values(), ()))
    }
    table = table.renamed({name: spelt.get(name.lower(), name) for name in table.names if name not in spelt.values()})
    placing = list(reading.coordinates) or [
        name for name in table.names if name.lower() in {*POSITION_NAMES, *TIME_NAMES}
    ]
    placing += [each for dims in reading.dims.values() for each in dims]
    placing = [
        name for name in dict.fromkeys(placing) if name in table.names and name != dim and name not in request.wanted
    ]
    columns = {name: table.column(name, name in (*request.wanted, *placing)) for name in table.names}
    if dim in columns and (len(set(columns[dim].values)) < len(table)):
        if not placing:
            raise UserError(
                f"'{dim}' repeats, so each row is a point. Name the columns that place it under `coordinates`."
            )
        return _long(columns, placing, request)
    if dim not in columns and placing:
        return _long(columns, placing, request)
    return _wide(table, columns, request)


def _wide(table: Table, columns: dict[str, xr.Variable], request: Request) -> xr.Dataset:
    dim = request.reading.sample_dim
    variables = {name: xr.Variable(dim, each.values, each.attrs) for name, each in columns.items()}
    families: dict[str, dict[float, str]] = {}
    for name in columns:
        if (match := FAMILY.fullmatch(name)) and name not in request.wanted:
            families.setdefault(match[1] or request.name, {})[float(match[2].replace(",", "."))] = name
    spelt = {name.lower(): name for name in request.wanted}
    for family, members in families.items():
        family = spelt.get(family.lower(), family)
        if family in variables or len(members) < 2 or (request.wanted and family not in request.wanted):
            continue
        along = next((each for each in request.reading.dims.get(family, ()) if each != dim), f"{family}_point")
        values = np.column_stack([table.numbers(name) for name in members.values()])
        attrs, *_ = [variables.pop(name).attrs for name in members.values()]
        places = np.array(list(members))
        if along in variables and not np.array_equal(variables[along].values, places):
            raise UserError(
                f"the columns of '{family}' stand at other places along {along} than an earlier variable's."
            )
        variables[family] = xr.Variable((dim, along), values, attrs)
        if along not in request.reading.axes:
            variables[along] = xr.Variable(along, places if (places % 1).any() else places.astype(int))
    return xr.Dataset(variables)


def _long(columns: dict[str, xr.Variable], placing: list[str], request: Request) -> xr.Dataset:
    dim = request.reading.sample_dim
    rows, variables = _rows_to_points(columns, placing, dim)
    shape = tuple(int(each.max()) + 1 for each in rows.values())
    flat = pd.Index(np.ravel_multi_index(tuple(rows.values()), shape))
    if flat.has_duplicates:
        row = int(flat.duplicated().argmax())
        place = ", ".join(f"{name} = {columns[name].values[row]}" for name in (dim, *placing) if name in columns)
        raise UserError(f"several rows have {place}. Name all the columns that place a point under `coordinates`.")
    for name, column in columns.items():
        if name not in variables:
            values = np.full(shape, np.nan, dtype=float if column.dtype.kind in "fiub" else object)
            values.flat[flat] = column.values
            variables[name] = _reduced(xr.Variable([*rows], values, column.attrs), name, request)
    return xr.Dataset(variables).set_coords(placing)


def _rows_to_points(
    columns: dict[str, xr.Variable], placing: list[str], dim: str
) -> tuple[dict[str, np.ndarray], dict[str, xr.Variable]]:
    """Each row's index along every dimension, and the coordinates that all samples share."""
    rows, variables = {}, {}
    for name in (dim, *placing):
        if name in columns:
            if pd.isna(columns[name].values).any():
                raise UserError(f"the column '{name}' has an empty cell, so its row belongs nowhere.")
            rows[name], values = pd.factorize(columns[name].values, sort=name != dim or columns[name].dtype.kind != "O")
            variables[name] = xr.Variable(name, values, columns[name].attrs)
    space = [name for name in placing if name.lower() not in TIME_NAMES]
    if not space:
        return rows, variables
    tuples, nodes = np.unique(np.column_stack([rows[name] for name in space]), axis=0, return_inverse=True)
    samples = rows.get(dim, np.zeros_like(nodes))
    pairs, visits = np.unique(np.column_stack([samples, nodes]), axis=0, return_inverse=True)
    shared = len(pairs) >= FULL_GRID * len(tuples) * (samples.max() + 1)
    if shared and len(tuples) >= FULL_GRID * np.prod([variables[name].size for name in space], dtype=float):
        return rows, variables
    for axis, name in enumerate(space):
        index = variables.pop(name)
        del rows[name]
        if shared:
            variables[name] = xr.Variable("node", index.values[tuples[:, axis]], index.attrs)
    return rows | {"node": nodes if shared else visits - np.searchsorted(pairs[:, 0], samples)}, variables


def _reduced(variable: xr.Variable, name: str, request: Request) -> xr.Variable:
    """Without the dimensions that it does not vary along, where it only repeats itself to fill its column."""
    reading = request.reading
    for dim in variable.dims:
        if dim == reading.sample_dim or dim in reading.dims.get(name, ()):
            continue
        lines = np.moveaxis(variable.values, variable.get_axis_num(dim), -1)
        missing = pd.isna(lines)
        first = np.take_along_axis(lines, missing.argmin(axis=-1)[..., None], axis=-1)
        if ((lines == first) | missing).all():
            variable = xr.Variable([each for each in variable.dims if each != dim], first[..., 0], variable.attrs)
    return variable
