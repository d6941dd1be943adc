"""How the data is written down does not change what is learned from it."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from making import error, ingested, surrogate, waves

# Whole numbers, which every type holds exactly.
DATA = (100 * waves(40, sensors=8, points=6)[["f", "u"]]).round()
DATA["u"] = (DATA.u + DATA.u**2 / 300).round().expand_dims(t=[0.0, 1.0, 2.0]) * xr.DataArray([1, 2, 3], dims="t")


def learned(data, model):
    with TemporaryDirectory() as folder:
        trained = surrogate(ingested(data, Path(folder)), model, **({} if model == "kernel" else {"steps": 30}))
    return trained.predict(data).u.sortby(["t", "x"]).transpose("run", "t", "x")


@cache
def reference(model):
    return learned(DATA, model)


@pytest.mark.parametrize("model", ["kernel", "deeponet"])
@settings(max_examples=10)
@given(
    dims=st.permutations(["run", "t", "x", "s"]),
    sensors=st.permutations(range(8)),
    points=st.permutations(range(6)),
    dtype=st.sampled_from(["f8", "f4", "i4", "i2"]),
)
def test_the_order_of_axes_and_sensors_and_the_type_change_nothing(model, dims, sensors, points, dtype):
    found = learned(DATA.transpose(*dims).isel(s=sensors, x=points).astype(dtype), model)
    # The order of the axes is the order of the trunk's inputs, which meet other initial weights.
    if model == "kernel" or dims.index("t") < dims.index("x"):
        assert error(found, reference(model)) < 1e-5
    else:
        assert error(found, DATA.u) < 2 * error(reference(model), DATA.u)


@pytest.mark.parametrize("model", ["kernel", "deeponet"])
@settings(max_examples=10)
@given(
    ours=st.sampled_from([0, 300, -1e4, 101325, 1e8]),
    theirs=st.sampled_from([0, 1e4, -1e6, 1e8]),
    epoch=st.sampled_from([0, 1.7e9]),
)
def test_offsets_change_nothing(model, ours, theirs, epoch):
    moved = DATA.assign(f=DATA.f + ours, u=DATA.u + theirs).assign_coords(t=DATA.t + epoch)
    found = (learned(moved, model) - theirs).assign_coords(t=DATA.t)
    assert np.abs(error(found, DATA.u) - error(reference(model), DATA.u)) < 0.2 * error(reference(model), DATA.u)
