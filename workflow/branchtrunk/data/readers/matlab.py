"""MATLAB v5 and v7.3. Both come with their axes in MATLAB's order, and with those of length 1 left out."""

from pathlib import Path

import xarray as xr
from pymatreader import read_mat

from branchtrunk.data.reading.request import Request, unnamed


def read(path: Path, request: Request) -> xr.Dataset:
    return unnamed({name: each for name, each in read_mat(path).items() if not name.startswith("__")})
