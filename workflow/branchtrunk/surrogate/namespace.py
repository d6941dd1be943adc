"""Lets one formula run on NumPy's arrays for `predict`, and on torch's for the graph that `export` traces."""

from copy import copy
from typing import Any, TypeVar

import numpy as np
import torch

Array = Any
"""An array of either library."""
Holder = TypeVar("Holder")


def namespace(array: Array) -> Any:
    return torch if isinstance(array, torch.Tensor) else np


def with_tensors(holder: Holder) -> Holder:
    """A copy of an object, with its NumPy arrays as tensors."""
    twin = copy(holder)
    vars(twin).update(
        {name: torch.tensor(each.copy()) for name, each in vars(holder).items() if isinstance(each, np.ndarray)}
    )
    return twin
