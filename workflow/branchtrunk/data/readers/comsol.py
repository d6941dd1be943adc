"""COMSOL's spreadsheet export of several solutions, which has columns such as `T (K) @ t=1, power=20`.

Each combination of the parameters other than time is a sample. An export of one solution is a plain table.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.data.readers.columns import Table
from branchtrunk.data.readers.points import on_points
from branchtrunk.data.readers.rows import SPACED_NAME, read_text
from branchtrunk.data.readers.solver_text import numbers, rows_below
from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError

HEADER = re.compile(r'(.*\n)*?(\s*"?%.*\n?)+')
# `power=20 W`. One space may also part the columns, so a word that is followed by @ is the next name and no unit.
SETTING = r'([^\s=,;]+)=([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?: ([^\s=,;"@]+)(?![^\s,;"])(?!(?: \(\S*\))? @))?(?![^\s,;"])'
SOLUTION = re.compile(rf" @ (?:\d+: )?(?P<settings>{SETTING}(?:[,;] ?{SETTING})*)")
TIMES = ("t", "Time", "time")
STEADY = np.inf
BETWEEN_NAMES = ' \t,;"%'


@dataclass(frozen=True)
class Column:
    name: str
    units: str | None
    time: float
    parameters: tuple[tuple[str, float], ...]


def read(path: Path, request: Request) -> xr.Dataset:
    text = read_text(path, request.reading.csv)
    body = text[HEADER.match(text).end() :]  # type: ignore[union-attr]
    header = text.removesuffix(body)
    if re.search(r"(?m)^% (Grid|Coordinates|Data)\s*$", text):
        raise UserError(
            "is in COMSOL's grid or sectionwise format. Export it with the data format Spreadsheet, or VTK."
        )
    nodes = re.search(r"% Nodes\W+(\d+)", header)
    table = rows_below(header, body + "\n" * bool(nodes))
    if nodes and int(nodes[1]) > len(table):
        raise UserError(f"is truncated. Its header counts {nodes[1]} nodes, and it has {len(table)} rows.")
    placing, columns, units = _header(header.strip().splitlines()[-1])
    values = numbers(table, len(placing) + len(columns)).T
    length = re.search(r"% Length unit[: \t,;]+([^\s,;]+)", header)
    places = {
        name: xr.Variable("row", each, _attrs(length and length[1]))
        for name, each in zip(placing, values, strict=False)
    }
    return _dataset(table, places, dict(zip(columns, values[len(placing) :], strict=True)), units, request)


def _header(line: str) -> tuple[list[str], list[Column], dict[str, str]]:
    """The coordinates, the other columns, and the units of the time and the parameters."""
    solutions = [*SOLUTION.finditer(line)]
    if len(solutions) != line.count(" @ ") or not solutions or line[solutions[-1].end() :].strip(BETWEEN_NAMES):
        raise UserError("its columns are not all named like `T (K) @ t=1, power=20`, with real numbers.")
    starts = [0, *(each.end() for each in solutions)]
    names = [line[start : each.start()].strip(BETWEEN_NAMES) for start, each in zip(starts, solutions, strict=False)]
    # A name has no separator in it, except where wide gaps part the columns.
    *placing, names[0] = re.split(r'\s{2,}|"?[\t;,]\s*"?(?![^()]*\))', names[0])
    if not placing:
        *placing, names[0] = SPACED_NAME.findall(names[0])
    columns, units = [], dict[str, str]()
    for written, solution in zip(names, solutions, strict=True):
        settings = re.findall(SETTING, solution["settings"])
        units |= {"t" if key in TIMES else key: unit for key, _, unit in settings if unit}
        time = next((float(value) for key, value, _ in settings if key in TIMES), STEADY)
        name, unit = found.groups() if (found := re.fullmatch(r"(.+?) \((\S*)\)", written)) else (written, None)
        columns.append(
            Column(name, unit, time, tuple((key, float(value)) for key, value, _ in settings if key not in TIMES))
        )
    if len({*columns}) < len(columns):
        twice = next(solution for column, solution in zip(columns, solutions, strict=True) if columns.count(column) > 1)
        raise UserError(f"has a column twice at {twice['settings']}. Export each solution once, with full precision.")
    placing, fields = [*map(str.strip, placing)], {column.name for column in columns}
    others = {*placing, "t", *(name for column in columns for name, _ in column.parameters)}
    if clash := fields & others:
        raise UserError(f"'{min(clash)}' is an expression, and also a coordinate or a parameter. Export it only once.")
    return placing, columns, units


def _dataset(
    table: Table,
    places: dict[str, xr.Variable],
    columns: dict[Column, np.ndarray],
    units: dict[str, str],
    request: Request,
) -> xr.Dataset:
    dim = request.reading.sample_dim
    samples = {each: index for index, each in enumerate(dict.fromkeys(column.parameters for column in columns))}
    times = {each: index for index, each in enumerate(sorted({column.time for column in columns}))}
    fields: dict[str, xr.Variable] = {}
    for column, values in columns.items():
        if column.name not in fields:
            empty = np.full((len(samples), len(times), len(table)), np.nan)
            fields[column.name] = xr.Variable((dim, "t", "row"), empty, _attrs(column.units))
        if fields[column.name].attrs != _attrs(column.units):
            raise UserError(f"has '{column.name}' in several units. Export it in one.")
        fields[column.name].values[samples[column.parameters], times[column.time]] = values
    dataset = on_points(replace(table, lists_nodes=True), places | fields, [*places], request)
    for name in dict.fromkeys(name for sample in samples for name, _ in sample):
        dataset[name] = xr.Variable(dim, [dict(each).get(name, np.nan) for each in samples], _attrs(units.get(name)))
    if STEADY not in times:
        dataset["t"] = xr.Variable("t", [*times], _attrs(units.get("t")))
    return dataset.squeeze([each for each in (dim, "t") if dataset.sizes[each] == 1])


def _attrs(units: str | None) -> dict[str, str]:
    return {"units": units} if units else {}
