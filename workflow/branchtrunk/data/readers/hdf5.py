"""HDF5. Groups that differ only in a number, such as `run1` … `run10`, are samples."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from branchtrunk.data.readers.groups import are_runs, attribute_variables, stacked_runs
from branchtrunk.data.reading.files import natural
from branchtrunk.data.reading.request import DEEPEST, Request, unnamed


def read(path: Path, request: Request) -> xr.Dataset:
    with h5py.File(path) as file:
        parent = _parent_of_runs(file)
        runs = sorted((name for name in parent if isinstance(parent[name], h5py.Group)), key=natural) if parent else []
        dataset = unnamed(_tree(path, file, request, {parent[name].name for name in runs}))
        if runs:
            parts = [unnamed(_tree(path, parent[name], request, set())) for name in runs]
            dataset = dataset.assign(stacked_runs(parts, runs, request)).assign_coords(
                {request.reading.sample_dim: runs}
            )
    return dataset


class Stored(BackendArray):
    """An array that is read when it is used."""

    def __init__(self, path: Path, dataset: h5py.Dataset) -> None:
        self.path, self.name, self.shape, self.dtype = path, dataset.name, dataset.shape, dataset.dtype
        # h5py takes only pairs called `r` and `i` for complex numbers. MATLAB and Octave use these names.
        self.is_pair = self.dtype.names == ("real", "imag")
        if self.is_pair:
            self.dtype = np.result_type(self.dtype["real"], np.complex64)

    def __getitem__(self, key: Any) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        with h5py.File(self.path) as file:
            values = file[self.name][key]
        return np.asarray(values["real"] + 1j * values["imag"], self.dtype) if self.is_pair else values


def _parent_of_runs(group: h5py.Group) -> Any:
    for _ in range(DEEPEST):
        children = [name for name in group if isinstance(group.get(name), h5py.Group)]
        if len(children) != 1:
            break
        group = group[children[0]]
    return group if are_runs(children) else None


def _tree(path: Path, group: h5py.Group, request: Request, skipped: set[str], depth: int = 0) -> dict[str, Any]:
    tree = attribute_variables(group.attrs, request)
    for name, item in group.items():
        if isinstance(item, h5py.Group) and item.name not in skipped and depth < DEEPEST:
            tree[name] = _tree(path, item, request, skipped, depth + 1)
        elif isinstance(item, h5py.Dataset) and h5py.check_string_dtype(item.dtype):
            tree[name] = np.array(item.asstr()[()], dtype=str)
        elif isinstance(item, h5py.Dataset) and item.shape is not None:
            tree[name] = xr.Variable(
                [f"axis{k}" for k in range(item.ndim)],
                indexing.LazilyIndexedArray(Stored(path, item)),
                dict(item.attrs),
            )
    return tree
