"""Fluent's report files (`.out`) and XY plots (`.xy`). Its ASCII export of a field is a plain table."""

import re
from pathlib import Path

import xarray as xr

from branchtrunk.data.readers.rows import read_text
from branchtrunk.data.readers.solver_text import axis, numbers, rows_below
from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError

REPORT_HEADER = re.compile(r'(?m)^\(".*"\)\s*?\n')
CURVE = re.compile(r'\(\(xy/key/label "([^"]*)"\)(?:\s*\(xy/.*\))*([^()]*)\)')
QUOTED = re.compile(r'"([^"]*)"')


def read(path: Path, request: Request) -> xr.Dataset:
    text = read_text(path, request.reading.csv)
    return _report(text, header) if (header := REPORT_HEADER.search(text)) else _plot(text)


def _report(text: str, header: re.Match[str]) -> xr.Dataset:
    """Along the time if the run is transient, and otherwise along the iterations."""
    names, table = QUOTED.findall(header[0]), rows_below(text[: header.end()], text[header.end() :])
    columns = dict(zip(names, numbers(table, len(names)).T, strict=True))
    counter = columns.pop(names[0])
    if "flow-time" in columns:
        along = axis("time", columns.pop("flow-time"), table, "s")
    else:
        along = axis(names[0], counter, table)
    return xr.Dataset({name: (along.dims, each) for name, each in columns.items()}, {along.dims[0]: along})


def _plot(text: str) -> xr.Dataset:
    """Each curve has its own positions. Where there are several, its label follows the names."""
    curves, labels = [*CURVE.finditer(text)], re.search(r'\(labels "([^"]+)" "([^"]+)"', text)
    if not curves or len(curves) < text.count("((xy/"):
        raise UserError("is truncated. A curve is missing, or has no closing bracket.")
    if len({curve[1] for curve in curves}) < len(curves):
        raise UserError("has two curves with the same label. Rename one.")
    dataset = xr.Dataset()
    for curve in curves:
        suffix = f" {curve[1]}" if len(curves) > 1 else ""
        along, name = (each + suffix for each in (labels.groups() if labels else ("Position", "value")))
        table = rows_below(text[: curve.start(2)], curve[2])
        positions, values = numbers(table, 2).T
        dataset[name] = xr.DataArray(values, {along: axis(along, positions, table)}, [along]).sortby(along)
    return dataset
