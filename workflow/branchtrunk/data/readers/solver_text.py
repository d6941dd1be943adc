"""The rows of numbers below a header that only its solver's reader understands."""

import numpy as np
import xarray as xr

from branchtrunk.config.reading import Csv
from branchtrunk.data.readers.columns import Table
from branchtrunk.data.readers.rows import parse_table
from branchtrunk.errors import UserError


def rows_below(header: str, body: str) -> Table:
    """The lines keep the numbers that they have in the file."""
    if not body.strip():
        raise UserError("has a header and no rows.")
    if "\n" not in body[len(body.rstrip()) :]:
        raise UserError(
            "ends in the middle of a line, so it seems truncated. Delete that line, or end it if it is whole."
        )
    # The settings under `csv` are for the tables that people made, such as that of the parameters.
    return parse_table("\n" * header.count("\n") + body, Csv(), configured=False, bare=True)


def numbers(table: Table, width: int) -> np.ndarray:
    """As `(row, column)`, where the header describes `width` columns."""
    if len(table.names) != width:
        raise UserError(f"its header describes {width} columns, but its rows have {len(table.names)}.")
    return np.column_stack([table.numbers(name) for name in table.names])


def axis(name: str, values: np.ndarray, table: Table, units: str | None = None) -> xr.Variable:
    """A column that gives each row its place."""
    _, firsts = np.unique(values, return_index=True)
    if len(firsts) < len(values):
        row = np.setdiff1d(np.arange(len(values)), firsts)[0]
        raise UserError(
            f"line {table.cells.index[row]}: '{name}' is {values[row]:g} again. Keep one row for each of its values."
        )
    return xr.Variable(name, values, {"units": units} if units else {})
