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


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b` on torch's threads. NumPy has its own, and by turns the two pools wait some milliseconds for a core."""
    return (torch.from_numpy(a).double() @ torch.from_numpy(b).double()).numpy()


def with_tensors(holder: Holder) -> Holder:
    """A copy of an object, with its NumPy arrays as tensors."""
    twin = copy(holder)
    vars(twin).update(
        {name: torch.tensor(each.copy()) for name, each in vars(holder).items() if isinstance(each, np.ndarray)}
    )
    return twin
