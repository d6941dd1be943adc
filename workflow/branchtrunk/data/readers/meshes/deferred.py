"""Arrays for a Dataset that are computed only if they are used."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing


def deferred_rows(compute: Callable[[], np.ndarray], shape: tuple[int, int]) -> list[indexing.LazilyIndexedArray]:
    """Return each row of the floats that `compute` gives. It is called at most once."""
    once = cache(compute)
    return [indexing.LazilyIndexedArray(_Row(once, row, shape[1])) for row in range(shape[0])]


class _Row(BackendArray):
    def __init__(self, compute: Callable[[], np.ndarray], row: int, size: int) -> None:
        self.compute, self.row, self.shape, self.dtype = compute, row, (size,), np.dtype(float)

    def __getitem__(self, key: Any) -> np.ndarray:
        values = self.compute()[self.row]
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, values.__getitem__)
