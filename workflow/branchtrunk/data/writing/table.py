"""Writes a sample's outputs as a long table, with a row for each point and time."""

import csv
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from branchtrunk.data.arrays import arrange
from branchtrunk.data.labels import label_text
from branchtrunk.data.layout import Field
from branchtrunk.data.writing.case import Case, plain_name
from branchtrunk.data.writing.names import file_names
from branchtrunk.errors import UserError
from branchtrunk.ownership.file_set import FileSet
from branchtrunk.tables import as_text

Column = tuple[str, xr.Variable]


def write_case(case: Case, files: FileSet, name: Path, label: str = "") -> list[str]:
    """Write `name`, with `label` added to its stem. Outputs at other points than the first get tables of their own.

    An output joins a table that has all its dimensions, so a scalar is repeated in each row.
    """
    tables: list[list[Field]] = []
    for output in sorted(case.layout.outputs, key=lambda each: -len(_sizes(case, each))):
        sizes = _sizes(case, output)
        if fitting := [each for each in tables if {*sizes} <= {*_sizes(case, each[0])}]:
            fitting[0].append(output)
        else:
            tables.append([output])
    parts = file_names(outputs[0].name for outputs in tables)
    for number, outputs in enumerate(tables):
        table = _table(case, outputs)
        # Without quotes, a line that starts with such a label would be read as a comment.
        marked = str(table.iloc[0, 0] if len(table) else "").startswith(("#", "%"))
        stem = name.stem + (f".{parts[number]}" if number else "") + label
        with files.writing_text(stem + name.suffix) as stream:
            quoting = csv.QUOTE_NONNUMERIC if marked else csv.QUOTE_MINIMAL
            table.to_csv(stream, index=False, lineterminator="\n", quoting=quoting)
    return []


def _sizes(case: Case, output: Field) -> dict[str, int]:
    """The dimensions that count an output's rows."""
    sizes = (item for each in case.arrays(output).values() for item in each.sizes.items())
    return {str(dim): size for dim, size in sizes if dim not in output.component_sizes}


def _table(case: Case, outputs: list[Field]) -> pd.DataFrame:
    fields, sizes = case.fields, _sizes(case, outputs[0])
    places = {plain_name(name): fields.variables[name] for each in outputs for name in each.coordinates}
    placed = {dim for each in places.values() for dim in each.dims}
    # A dimension that no coordinate places, such as the steps of a rollout, has its own column.
    names = [case.layout.sample_dim, *(case.layout.labels.get(dim, dim) for dim in sizes)]
    names = [name for name in names if name in fields.variables or name in {*sizes} - placed]
    labels = {name: fields[name].variable for name in names if name not in places and {*fields[name].dims} <= {*sizes}}
    columns = [*labels.items(), *places.items(), *(each for output in outputs for each in _columns(case, output))]
    columns += case.scalars.items()
    headers = [as_text(_header(*each)) for each in columns]
    if twice := [each for each in headers if headers.count(each) > 1]:
        raise UserError(f"Two columns of the table would be called '{twice[0]}'. Write a .nc file.")
    table = pd.DataFrame({header: _cells(each, sizes) for header, (_, each) in zip(headers, columns, strict=True)})
    # A cloud's padding has no place.
    return table.dropna(subset=headers[len(labels) : len(labels) + len(places)])


def _columns(case: Case, output: Field) -> list[Column]:
    """Each component has a column."""
    indices = list(np.ndindex(*output.component_sizes.values()))
    endings = case.component_names(output) or ["_".join(map(str, index)) for index in indices]
    columns = []
    for name, variable in case.arrays(output).items():
        if {*output.component_sizes} & {*variable.dims}:
            chosen = (dict(zip(output.component_sizes, index, strict=True)) for index in indices)
            columns += [(f"{name}_{ending}", variable.isel(each)) for ending, each in zip(endings, chosen, strict=True)]
        else:
            columns.append((name, variable))
    return columns


def _header(name: str, variable: xr.Variable) -> str:
    units = "s" if variable.dtype.kind == "m" else str(variable.attrs.get("units", "")).strip()
    return f"{name} ({units})" if units not in ("", "1") else name


def _cells(variable: xr.Variable, sizes: dict[str, int]) -> np.ndarray:
    values = arrange(variable, [*sizes])
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    elif values.dtype.kind not in "fiu":
        texts = label_text(xr.Variable("_", values.ravel()))
        values = np.array([as_text(each) for each in texts], dtype=object).reshape(values.shape)
    return np.broadcast_to(values, [*sizes.values()]).reshape(prod(sizes.values()))
