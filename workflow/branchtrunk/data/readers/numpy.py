"""`.npy` and `.npz`. Nothing is unpickled."""

from pathlib import Path

import numpy as np
import xarray as xr

from branchtrunk.data.reading.request import Request, unnamed
from branchtrunk.errors import UserError


def read(path: Path, request: Request) -> xr.Dataset:
    try:
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.ndarray):
            return unnamed(
                {name: content[name] for name in content.dtype.names}
                if content.dtype.names
                else {request.name: content}
            )
        with content:
            return unnamed(dict(content))
    except ValueError as error:
        if "object" not in str(error).lower() and "pickle" not in str(error):
            raise
        raise UserError(
            "holds Python objects, and unpickling them could run code. Load it yourself if you trust it, "
            "and save plain arrays: np.savez(path, name=array)."
        ) from None
