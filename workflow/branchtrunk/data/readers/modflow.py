"""MODFLOW's binary files of heads and drawdowns, in single or double precision."""

from contextlib import closing
from pathlib import Path

import numpy as np
import xarray as xr
from flopy.utils import HeadFile

from branchtrunk.data.reading.request import Request
from branchtrunk.errors import UserError, listing

# The file does not say what marks its dry and inactive cells. MODFLOW 6 writes ±1e30, and the rest are common choices.
LARGEST_HEAD = 1e19
MARKERS = (-888, -999, -999.9, -999.99, -9999, -99999)
TRUNCATED = "is truncated, or is not a binary file of heads as MODFLOW writes it."


def read(path: Path, request: Request) -> xr.Dataset:
    try:
        # Every record's text contains the empty one.
        file = HeadFile(path, text="")
    except (EOFError, IndexError):
        raise UserError(TRUNCATED) from None
    with closing(file):
        name = _checked_name(file)
        values, times = file.get_alldata(nodata=np.nan), np.array(file.get_times(), dtype=float)
        layers = np.unique(file.headers["ilay"]).astype(int)
    # Output control may save only some layers.
    values = values[:, layers - 1]
    values[(np.abs(values) > LARGEST_HEAD) | np.isin(values, np.array(MARKERS, values.dtype))] = np.nan
    rows, columns = (np.arange(1, size + 1) for size in values.shape[2:])
    axes = {"time": times, "layer": layers, "row": rows, "column": columns}
    return xr.Dataset({name: ([*axes], values)}, axes).squeeze(drop=True)


def _checked_name(file: HeadFile) -> str:
    """What the records hold, if flopy can put them all in one array."""
    records = file.headers
    names = records["text"].str.lower().unique()
    if names[0].endswith("u"):
        raise UserError("is from an unstructured grid of MODFLOW-USG, which cannot be read. Save the heads as NetCDF.")
    if len(names) > 1:
        raise UserError(f"mixes records of {listing(names)}. Let MODFLOW save each to a file of its own.")
    if records.index[-1] + file.get_databytes(records.iloc[-1]) != file.totalbytes:
        raise UserError(TRUNCATED)
    if (twice := records.duplicated(["totim", "ilay"])).any():
        raise UserError(f"has several time steps at the time {records['totim'][twice].iloc[0]:g}. Save one of them.")
    if (counts := records.groupby("totim").size()).iloc[-1] < counts.iloc[0]:
        raise UserError(f"is truncated. Its last time has {counts.iloc[-1]} of {counts.iloc[0]} layers.")
    return str(names[0])
