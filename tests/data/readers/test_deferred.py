import numpy as np
import xarray as xr

from branchtrunk.data.readers.meshes.deferred import deferred_rows


def test_rows_are_computed_once_and_only_if_they_are_used():
    calls, values = [], np.arange(6.0).reshape(2, 3)
    rows = deferred_rows(lambda: calls.append(1) or values, values.shape)
    dataset = xr.Dataset(coords={name: xr.Variable("cell", row) for name, row in zip("xy", rows, strict=True)})
    assert dataset.sizes == {"cell": 3} and not calls
    assert dataset.x.values.tolist() == [0, 1, 2] and dataset.y[[2, 0]].values.tolist() == [5, 3]
    assert len(calls) == 1
