"""Brings samples with different numbers of points to one size, with NaN."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from branchtrunk.data.layout import Layout


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Arrays `(sample, ...)`, one after the other."""
    shape = np.max([each.shape[1:] for each in parts], axis=0)
    whole, first = np.full((sum(map(len, parts)), *shape.astype(int)), np.nan), 0
    for each in parts:
        whole[(slice(first, first + len(each)), *map(slice, each.shape[1:]))] = each
        first += len(each)
    return whole


def padded(samples: Sequence[np.ndarray]) -> np.ndarray:
    return joined([np.asarray(each)[None] for each in samples])


def by_position(points: np.ndarray) -> np.ndarray:
    """The order that sorts each sample's points `(sample, point, axis)`, with the padding last."""
    return np.lexsort(np.moveaxis(np.where(np.isnan(points).any(axis=2, keepdims=True), np.inf, points), 2, 0))


def evened(parts: list[xr.Dataset], layout: Layout) -> list[xr.Dataset]:
    """Along the points and the cells of the layout's clouds."""
    dims = {dim for block in layout.clouds for dim in block.dims}
    dims |= {
        str(dim)
        for block in layout.clouds
        for name in {*block.topology} & {*parts[0].variables}
        for dim in parts[0][name].dims
    }
    for dim in dims & {*parts[0].dims} - {layout.sample_dim}:
        most = max(part.sizes.get(dim, 0) for part in parts)
        parts = [
            part.drop_vars(dim, errors="ignore").pad({dim: (0, most - part.sizes[dim])}, keep_attrs=True)
            if part.sizes.get(dim, most) < most
            else part.drop_vars(dim, errors="ignore")
            for part in parts
        ]
    return parts
