"""Parquet. Its columns are read as those of the same table in CSV."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xarray as xr

from branchtrunk.data.readers.columns import Table
from branchtrunk.data.readers.table import table_dataset
from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError


def read(path: Path, request: Request) -> xr.Dataset:
    with pq.ParquetFile(path) as file:
        stored = file.read()
    if not stored.num_rows:
        raise UserError("has no rows.")
    # pandas stores an index as a column, and gives one that has no name this name.
    names = [name.replace("__index_level_0__", "") for name in stored.column_names]
    cells = pd.DataFrame(dict(enumerate(map(_cells, names, stored.columns))), copy=False)
    cells.index += 1
    # `skip_rows` does not apply, so errors must not suggest it.
    table = Table(cells, {}, True, ".", request.reading.csv, {}, configured=False, gaps=())
    return table_dataset(table.with_header(names), request)


def _cells(name: str, column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_nested(column.type):
        raise UserError(
            f"each cell of the column '{name}' holds several values. "
            f"Store a row for each point, or columns such as {name}_0, {name}_1."
        )
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return pd.Series(column.to_numpy())
    if pa.types.is_boolean(column.type):
        column = pc.if_else(column, "True", "False")
    return pd.Series(pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("").to_numpy(), dtype=object)
