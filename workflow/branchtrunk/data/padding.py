"""Brings samples with different numbers of points to one size, with NaN."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import xarray as xr

from branchtrunk.data.arrays import Variables, sizes_of
from branchtrunk.data.layout import Layout


def joined(parts: Sequence[np.ndarray], dtype: Any = float, padding: Any = np.nan) -> np.ndarray:
    """Arrays `(sample, ...)`, one after the other."""
    shape = np.max([each.shape[1:] for each in parts], axis=0)
    whole, first = np.empty((sum(map(len, parts)), *shape.astype(int)), dtype), 0
    for each in parts:
        rows, spans, first = whole[first : first + len(each)], [*map(slice, each.shape)], first + len(each)
        rows[*spans] = each
        for axis in range(1, each.ndim):
            rows[*spans[:axis], each.shape[axis] :] = padding
    return whole


def padded(samples: Sequence[np.ndarray]) -> np.ndarray:
    return joined([np.asarray(each)[None] for each in samples])


def by_position(points: np.ndarray) -> np.ndarray:
    """The order that sorts each sample's points `(sample, point, axis)`, with the padding last."""
    return np.lexsort(np.moveaxis(np.where(np.isnan(points).any(axis=2, keepdims=True), np.inf, points), 2, 0))


def ragged_dims(variables: Variables, layout: Layout) -> set[str]:
    """Return the dimensions of the points and the cells of the layout's clouds."""
    dims = {dim for block in layout.clouds for dim in block.dims}
    listed = [variables[name] for block in layout.clouds for name in block.topology if name in variables]
    return (dims | {str(dim) for each in listed for dim in each.dims}) & sizes_of(variables).keys() - {
        layout.sample_dim
    }


def evened(parts: list[xr.Dataset], layout: Layout) -> list[xr.Dataset]:
    """Along the points and the cells of the layout's clouds."""
    for dim in ragged_dims(cast(Variables, parts[0].variables), layout):
        most = max(part.sizes.get(dim, 0) for part in parts)
        parts = [
            part.drop_vars(dim, errors="ignore").pad({dim: (0, most - part.sizes[dim])}, keep_attrs=True)
            if part.sizes.get(dim, most) < most
            else part.drop_vars(dim, errors="ignore")
            for part in parts
        ]
    return parts
