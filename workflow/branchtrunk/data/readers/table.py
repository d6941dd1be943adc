"""CSV and other tables of text.

A wide table has a row for each sample, and a field is a run of columns such as `u_0.1, u_0.2`. A long table has
a row for each point, with columns for its coordinates and, unless the file is one run, for its sample.
"""

import re
from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.data.ingestion.meshes import POSITION_NAMES
from branchtrunk.data.labels import SAMPLE_NAME, label_text
from branchtrunk.data.layout import sounds_like_time
from branchtrunk.data.readers.columns import Table, way_out
from branchtrunk.data.readers.rows import parse_table, read_text
from branchtrunk.data.reading.request import EXCLUDED, LINES, Request, unnamed
from branchtrunk.data.series import marked_as_time
from branchtrunk.errors import UserError, listing

UNSIGNED = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
# A column of a field: `u_0.5`, `u[-1]`, `u3`, `u-3`, or the number alone.
MEMBERS = (rf"(.+?)[\s_@=\[(]+([-+]?{UNSIGNED})[\])]?", rf"()([-+]?{UNSIGNED})", rf"(.*?[^\W\d_])-?({UNSIGNED})")
# Points fill a grid if at least this share of its places have a row.
FULL_GRID = 0.5


def read(path: Path, request: Request) -> xr.Dataset:
    settings = request.reading.csv
    return table_dataset(parse_table(read_text(path, settings), settings, not request.rows.new), request)


def table_dataset(table: Table, request: Request) -> xr.Dataset:
    dim = request.reading.sample_dim
    if not table.named:
        array = np.column_stack([table.numbers(name) for name in table.names]).squeeze()
        return _with_lines(unnamed({request.name: array}), table, request)
    table = table.renamed(_spellings(table, request))
    if not (request.rows.excluded and dim in table.cells):
        return _dataset(table, request)
    labels = label_text(table.labels(dim))
    excluded = np.isin(labels, [*request.rows.excluded])
    dataset = xr.Dataset(coords={dim: []}) if excluded.all() else _dataset(table.without(excluded), request)
    return dataset.assign_attrs({EXCLUDED: [*np.unique(labels[excluded])]})


def _spellings(table: Table, request: Request) -> dict[str, str]:
    """The new names of the columns that the request spells otherwise, or by their whole header."""
    reading = request.reading
    asked = [reading.sample_dim, *request.wanted, *reading.coordinates, *chain(*reading.dims.values()), *request.known]
    exact, spelt = {*asked}, {_folded(name): name for name in asked if name not in table.cells}
    names = {}
    for name, header in table.headers.items():
        plain = name.lstrip("% ")
        # Before the name of a coordinate, % marks a comment and no share.
        usual = (
            plain
            if plain.lower() in POSITION_NAMES or sounds_like_time(plain) or SAMPLE_NAME.fullmatch(plain)
            else name
        )
        if name not in exact:
            names[name] = header if header in exact else spelt.get(_folded(name), usual)
    counts = Counter(names.values())
    return {old: new for old, new in names.items() if counts[new] == 1}


def _folded(name: str) -> str:
    """Headers are typed in any letter case, and `_` may stand for a slash.

    The first may follow a comment's mark, and an apostrophe keeps a spreadsheet from taking `-dp` for a formula.
    """
    return name.lstrip("%#' ").replace("/", "_").lower()


def _with_lines(dataset: xr.Dataset, table: Table, request: Request) -> xr.Dataset:
    """For a table whose rows are its samples or its points. Without labels, a lost row would shift those below it."""
    if not request.rows.new:
        return dataset
    if table.gaps and request.reading.sample_dim not in table.cells:
        raise UserError(f"line {table.gaps[0]} is an empty row. Fill it, or delete the line.")
    return dataset.assign_attrs({LINES: table.cells.index.to_numpy()})


def _dataset(table: Table, request: Request) -> xr.Dataset:
    reading, dim = request.reading, request.reading.sample_dim
    placing = list(reading.coordinates) or [
        name for name in table.names if name.lower() in POSITION_NAMES or sounds_like_time(name)
    ]
    placing += [each for dims in (*reading.dims.values(), *request.known.values()) for each in dims]
    fields = {*request.wanted, *request.known} - {*reading.coordinates}
    placing = [name for name in dict.fromkeys(placing) if name in table.names and name != dim and name not in fields]
    families = _families(table, request)
    columns = {
        name: table.labels(name)
        if name == dim
        else table.text(name)
        if name in reading.categorical
        else table.column(name, name in (*request.wanted, *placing))
        for name in table.names
    }
    if dim in columns and (repeats := pd.Index(columns[dim].values).duplicated()).any():
        if not placing:
            line = table.cells.index[repeats.argmax()]
            raise UserError(
                f"line {line}: '{dim}' repeats {table.written(dim)[line]}. "
                "If each row is a point, name the columns that place it under `coordinates`."
            )
        return _long(table, columns, placing, request)
    one_run = dim not in columns and placing and not families.keys() & fields
    if one_run and not _lists_samples(table, placing, request):
        return _long(table, columns, placing, request)
    return _with_lines(_wide(table, columns, families, request), table, request)


def _lists_samples(table: Table, placing: list[str], request: Request) -> bool:
    """Whether each row is a sample, although columns that the study does not use are named like coordinates.

    A study's only table cannot be one run. But if its places or its runs repeat, it lacks the right `sample_dim`.
    """
    if not request.rows.only_file or request.reading.coordinates:
        return False
    runs = [[name] for name in table.names if SAMPLE_NAME.fullmatch(name) and name not in request.wanted]
    repeating = [name for name in placing if table.cells[name].nunique() > 1]
    return request.rows.grouped or not any(table.cells.duplicated(names).any() for names in (repeating, *runs) if names)


def _families(table: Table, request: Request) -> dict[str, dict[str, float]]:
    """For each field of a wide table, its columns and their places."""
    spelt = {_folded(name): name for name in request.wanted}
    families: dict[str, dict[str, float]] = {}
    for name in (name for name in table.names if name not in request.wanted):
        if match := next(filter(None, (re.fullmatch(each, name) for each in MEMBERS)), None):
            family = match[1] or request.name
            families.setdefault(spelt.setdefault(_folded(family), family), {})[name] = float(match[2].replace(",", "."))
    return {
        name: dict(sorted(members.items(), key=lambda member: member[1]))
        for name, members in families.items()
        if len(members) > 1 and name not in table.cells and (name in request.wanted or not request.wanted)
    }


def _wide(
    table: Table, columns: dict[str, xr.Variable], families: dict[str, dict[str, float]], request: Request
) -> xr.Dataset:
    reading, dim = request.reading, request.reading.sample_dim
    variables = {name: xr.Variable(dim, each.values, each.attrs) for name, each in columns.items()}
    for family, members in families.items():
        places, units = np.array([*members.values()]), {table.units[name] for name in members if name in table.units}
        if (twice := np.diff(places) == 0).any():
            raise UserError(f"the columns {[*members][twice.argmax() :][:2]} stand at the same place.")
        if len(units) > 1:
            raise UserError(f"the columns of '{family}' have different units: {listing(sorted(units))}.")
        named = [each for each in reading.dims.get(family) or request.known.get(family, ()) if each != dim]
        along = named[0] if named else f"{family}_point"
        variables = {
            name: each
            for name, each in variables.items()
            if name not in members and (name != along or name not in columns)
        }
        if along in variables and not np.array_equal(variables[along].values, places):
            raise UserError(
                f"the columns of '{family}' stand at other places along {along} than an earlier variable's."
            )
        values = np.column_stack([table.numbers(name) for name in members])
        variables[family] = xr.Variable((dim, along), values, {"units": units.pop()} if units else {})
        if along not in reading.axes:
            variables[along] = xr.Variable(along, places if (places % 1).any() else places.astype(int))
    return xr.Dataset(variables)


def _long(table: Table, columns: dict[str, xr.Variable], placing: list[str], request: Request) -> xr.Dataset:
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
