"""`.pt` files of tensors, alone or in dicts, lists and tuples. No other object is ever built from one."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import xarray as xr

from branchtrunk.data.reading.request import DEEPEST, Request, unnamed
from branchtrunk.errors import UserError


def read(path: Path, request: Request) -> xr.Dataset:
    try:
        content = _arrays(torch.load(path, map_location="cpu", weights_only=True), request.name, 0)
    except UnpicklingError:
        raise UserError(
            "holds more than tensors, and unpickling the rest could run code. Load it yourself if you trust it, "
            "and save plain tensors: torch.save({'name': tensor}, path)."
        ) from None
    return unnamed(content if isinstance(content, dict) else {request.name: content})


def _arrays(content: Any, name: str, depth: int) -> Any:
    if isinstance(content, torch.Tensor):
        # NumPy has no bfloat16.
        return (content.float() if content.dtype == torch.bfloat16 else content).numpy(force=True)
    if isinstance(content, list | tuple) and any(isinstance(each, torch.Tensor) for each in content):
        content = {f"{name}_{index}": each for index, each in enumerate(content)}
    if isinstance(content, dict):
        return {key: _arrays(each, str(key), depth + 1) for key, each in content.items() if depth < DEEPEST}
    return content
