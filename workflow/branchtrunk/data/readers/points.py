"""Arranges the rows of a long table, each of which is a point, as a grid or as the nodes of a mesh."""

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.data.ingestion.meshes import POSITION_NAMES
from branchtrunk.data.layout import sounds_like_time
from branchtrunk.data.readers.columns import Table, way_out
from branchtrunk.data.reading.request import Request
from branchtrunk.data.series import marked_as_time
from branchtrunk.errors import UserError

# Points fill a grid if at least this share of its places have a row.
FULL_GRID = 0.5


def on_points(table: Table, columns: dict[str, xr.Variable], placing: list[str], request: Request) -> xr.Dataset:
    """A column has the dimension `row`, and may have others before it."""
    dim = request.reading.sample_dim
    for name in (name for name in (dim, *placing) if name in columns):
        if (missing := pd.isna(columns[name].values)).any():
            line = table.cells.index[missing.argmax()]
            raise UserError(
                f"line {line} has no '{name}', so it belongs nowhere. Mend it, or {way_out(line, table.configured)}."
            )
    rows, variables = _rows_to_points(columns, placing, dim)
    shape = tuple(int(each.max()) + 1 for each in rows.values())
    flat = pd.Index(np.ravel_multi_index(tuple(rows.values()), shape))
    if flat.has_duplicates and table.lists_nodes and dim not in columns:
        nodes = {
            name: xr.Variable((*each.dims[:-1], "node"), each.values, each.attrs) for name, each in columns.items()
        }
        return xr.Dataset(nodes).set_coords(placing)
    if flat.has_duplicates:
        row = int(flat.duplicated().argmax())
        place = ", ".join(f"{name} = {columns[name].values[row]}" for name in (dim, *placing) if name in columns)
        raise UserError(f"several rows have {place}. Name all the columns that place a point under `coordinates`.")
    for name, column in columns.items():
        if name not in variables:
            others = column.shape[:-1]
            values = np.full((*others, *shape), np.nan, dtype=float if column.dtype.kind in "fiub" else object)
            values.reshape(*others, -1)[..., flat] = column.values
            variable = xr.Variable([*column.dims[:-1], *rows], values, column.attrs)
            variables[name] = variable if others else _reduced(variable, name, request)
    return xr.Dataset(variables).set_coords(placing)


def _rows_to_points(
    columns: dict[str, xr.Variable], placing: list[str], dim: str
) -> tuple[dict[str, np.ndarray], dict[str, xr.Variable]]:
    """Each row's index along every dimension, and the coordinates that all samples share."""
    rows, variables = {}, {}
    for name in (dim, *placing):
        if name in columns:
            rows[name], values = pd.factorize(columns[name].values, sort=name != dim or columns[name].dtype.kind != "O")
            variables[name] = xr.Variable(name, values, columns[name].attrs)
    space = [name for name in placing if not _is_time(name, rows, variables[name], dim)]
    if not space:
        return rows, variables
    # Nodes are numbered in the order of their coordinates. `np.unique` along an axis is far slower.
    nodes = pd.DataFrame(rows).groupby(space).ngroup().to_numpy()
    firsts = np.unique(nodes, return_index=True)[1]
    samples = rows.get(dim, np.zeros_like(nodes))
    pairs, visits = np.unique(samples * len(firsts) + nodes, return_inverse=True)
    shared = len(pairs) >= FULL_GRID * len(firsts) * (samples.max() + 1)
    if shared and len(firsts) >= FULL_GRID * np.prod([variables[name].size for name in space], dtype=float):
        return rows, variables
    for name in space:
        index, places = variables.pop(name), rows.pop(name)
        if shared:
            variables[name] = xr.Variable("node", index.values[places[firsts]], index.attrs)
    return rows | {"node": nodes if shared else visits - np.searchsorted(pairs, samples * len(firsts))}, variables


def _is_time(name: str, rows: dict[str, np.ndarray], coordinate: xr.Variable, dim: str) -> bool:
    """Whether a column is an axis beside the mesh. If nothing says so, it is one if the same places recur along it."""
    if (marked := marked_as_time(coordinate.attrs)) is not None:
        return marked
    if sounds_like_time(name) or name.lower() in POSITION_NAMES:
        return sounds_like_time(name)
    others = [each for each in rows if each != name]
    if others in ([], [dim]):
        return False
    return len(rows[name]) > FULL_GRID * coordinate.size * pd.DataFrame(rows).groupby(others).ngroups


def _reduced(variable: xr.Variable, name: str, request: Request) -> xr.Variable:
    """Without the dimensions that it does not vary along, where it only repeats itself to fill its column."""
    reading = request.reading
    for dim in variable.dims:
        if dim == reading.sample_dim or dim in (*reading.dims.get(name, ()), *request.known.get(name, ())):
            continue
        lines = np.moveaxis(variable.values, variable.get_axis_num(dim), -1)
        missing = pd.isna(lines)
        first = np.take_along_axis(lines, missing.argmin(axis=-1)[..., None], axis=-1)
        if ((lines == first) | missing).all() and (~missing).sum(axis=-1).max() >= min(2, lines.shape[-1]):
            variable = xr.Variable([each for each in variable.dims if each != dim], first[..., 0], variable.attrs)
    return variable
