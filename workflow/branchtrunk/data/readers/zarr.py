"""Zarr stores, with xarray's names for their dimensions or without."""

from pathlib import Path

import xarray as xr
import zarr

from branchtrunk.data.reading.request import Request, unnamed


def read(path: Path, request: Request) -> xr.Dataset:
    store = zarr.open(path, mode="r")
    if isinstance(store, zarr.Array):
        return unnamed({request.name: _described(store)})
    arrays = dict(store.arrays())
    if any(
        "_ARRAY_DIMENSIONS" in each.attrs or getattr(each.metadata, "dimension_names", None) for each in arrays.values()
    ):
        return xr.open_dataset(
            path, engine="zarr", consolidated=False, decode_times=False, decode_timedelta=False, cache=False
        )
    return unnamed({name: _described(each) for name, each in arrays.items()})


def _described(array: zarr.Array) -> xr.Variable:
    return xr.Variable([f"axis{k}" for k in range(array.ndim)], array[...], dict(array.attrs))
