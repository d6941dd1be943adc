"""CSV and other tables of text.

A wide table has a row for each sample, and a field is a run of columns such as `u_0.1, u_0.2`. A long table has
a row for each point, with columns for its coordinates and, unless the file is one run, for its sample.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.data.ingestion.meshes import POSITION_NAMES
from branchtrunk.data.labels import SAMPLE_NAME, label_text
from branchtrunk.data.layout import sounds_like_time
from branchtrunk.data.readers.columns import Table
from branchtrunk.data.readers.points import on_points
from branchtrunk.data.readers.rows import parse_table, read_text
from branchtrunk.data.reading.request import EXCLUDED, LINES, Request, unnamed
from branchtrunk.errors import UserError, listing

UNSIGNED = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
# A column of a field: `u_0.5`, `u[-1]`, `u3`, `u-3`, or the number alone.
MEMBERS = (rf"(.+?)[\s_@=\[(]+([-+]?{UNSIGNED})[\])]?", rf"()([-+]?{UNSIGNED})", rf"(.*?[^\W\d_])-?({UNSIGNED})")
# The exports of COMSOL and Fluent.
LISTS_NODES = re.compile(r"(?m)^% Nodes:|\A\W*(node|cell)number\b")


def read(path: Path, request: Request) -> xr.Dataset:
    settings = request.reading.csv
    text = read_text(path, settings)
    table = parse_table(text, settings, not request.rows.new)
    return table_dataset(replace(table, lists_nodes=bool(LISTS_NODES.search(text, 0, 2**12))), request)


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
        plain = re.sub(r"^([xyz])-coordinate$", r"\1", name.lstrip("% "), flags=re.IGNORECASE)
        # Before the name of a coordinate, % marks a comment and no share. Fluent calls x `x-coordinate`.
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
        return on_points(table, columns, placing, request)
    one_run = dim not in columns and placing and not families.keys() & fields
    if one_run and not _lists_samples(table, placing, request):
        return on_points(table, columns, placing, request)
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
