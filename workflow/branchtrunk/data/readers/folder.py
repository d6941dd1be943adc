"""A run's folder in which no run was found. It is refused only when it is read, so that it can be excluded."""

from pathlib import Path

import xarray as xr

from branchtrunk.data.reading.request import Request
from branchtrunk.data.reading.runs import why_no_run
from branchtrunk.errors import UserError


def read(path: Path, request: Request) -> xr.Dataset:
    raise UserError(why_no_run(path))
