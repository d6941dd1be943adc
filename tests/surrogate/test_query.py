import numpy as np
import pandas as pd
import pytest
import xarray as xr

from branchtrunk.errors import UserError
from branchtrunk.surrogate import forward
from making import (
    BASELINES,
    MIXTURE,
    SUPERVISED,
    cloud,
    error,
    ingested,
    mixture,
    plane,
    ring,
    stretched_ring,
    surrogate,
    wave,
    waves,
)


@pytest.mark.parametrize("name", SUPERVISED)
def test_every_model_predicts_between_the_training_points(tmp_path, name):
    model, new = surrogate(ingested(waves(200), tmp_path), name), waves(30, seed=1)
    # As many points as in training, and as samples: values under the wrong labels would pass a shape check.
    x = np.random.default_rng(0).uniform(0, 2, 30)
    fields = model.predict(new, at=xr.Dataset({"x": x}))
    at_own_points = error(model.predict(new).u, new.u)
    assert error(fields.u, fields.u.copy(data=wave(new.a.values, x))) < 1.2 * at_own_points + 1e-4 < 0.1
    xr.testing.assert_allclose(model.predict(new, at=new[["x"]]).u, model.predict(new).u, atol=1e-6)


@pytest.mark.parametrize("name", ["pod", "deeponet"])
def test_points_in_a_hole_or_beyond_the_mesh_are_flagged_and_nan(tmp_path, name):
    data, x, y = ring(), np.array([0.7, -0.2, 0, 3]), np.array([0.1, 0.8, 0, 0])
    at = xr.Dataset({"x": ("probe", x), "y": ("probe", y)}, {"probe": list("abcd")})
    fields = surrogate(ingested(data, tmp_path, inputs="a"), name).predict(data, at=at)
    assert fields.u_outside.to_series().to_dict() == {"a": False, "b": False, "c": True, "d": True}
    assert (fields.u.isnull() == fields.u_outside).all()
    assert error(fields.u[:, :2], fields.u[:, :2].copy(data=plane(data.a.values, x[:2], y[:2]))) < 0.1


def test_a_mesh_can_be_asked_on_a_grid_and_other_blocks_keep_their_points(tmp_path):
    data = mixture()
    model = surrogate(ingested(data, tmp_path, **MIXTURE), "linear")
    fields = model.predict(data, at=xr.Dataset({"x": [0.6, 0.7], "y": [-0.1, 0, 0.2]}))
    assert fields.flow.dims == ("run", "t", "x", "y", "direction")
    expected = plane(ring(80).a.values, 0.7, 0.2)[:, 0] * 2e5
    np.testing.assert_allclose(fields.flow.sel(t=1, x=0.7, y=0.2, direction="north"), expected)
    xr.testing.assert_allclose(fields.sheet, data.sheet.transpose("run", ...))


@pytest.mark.parametrize("name", ["linear", "deeponet"])
def test_a_moving_mesh_comes_with_the_inputs(tmp_path, name):
    data = stretched_ring()
    model = surrogate(ingested(data, tmp_path, inputs="a"), name)
    fields = model.predict(data.drop_vars("u"))
    xr.testing.assert_equal(fields.x, data.x)
    assert error(fields.u, data.u) < 0.1
    moved = model.predict(data, at=xr.Dataset({"x": ("probe", [1.5]), "y": ("probe", [0.0])}))
    width = data.x.max("node").values
    assert not moved.u_outside[width > 1.5].any() and moved.u_outside[width < 1.4].all()
    wide = moved.u[width > 1.5]
    assert error(wide, wide.copy(data=plane(data.a.values, 1.5 / width[:, None], 0)[width > 1.5])) < 0.1


@pytest.mark.parametrize(("make", "name"), [(cloud, "deeponet"), (ring, "deeponet"), (ring, "linear")])
def test_points_may_differ_by_sample_and_are_matched_by_label(tmp_path, make, name):
    model, data = surrogate(ingested(make(), tmp_path, inputs="a"), name), cloud(10, 6).assign_coords(run=range(10))
    at = (0.45 + 0.2 * data.reset_coords()[["x", "y"]]).rename(node="probe")
    fields = model.predict(data[["a"]], at=at.isel(run=slice(None, None, -1)))
    assert error(fields.u, fields.u.copy(data=plane(data.a.values, at.x.values, at.y.values))) < 0.1


def test_dates_are_understood_and_come_back_as_dates(tmp_path):
    data = waves().assign_coords(x=pd.date_range("2020-01-01", periods=30, freq="2D"))
    model = surrogate(ingested(data, tmp_path), "linear")
    xr.testing.assert_allclose(model.predict(data).u, data.u)
    expected = wave(data.a.values, np.array([1 / 29]))
    for at in (
        xr.Dataset({"x": pd.to_datetime(["2020-01-02"])}),
        xr.Dataset({"x": ("x", [48], {"units": "hours since 2019-12-31"})}),
    ):
        np.testing.assert_allclose(model.predict(data, at=at).u, expected, atol=1e-3)


def test_a_mesh_that_deforms_in_time_is_asked_at_a_time(tmp_path):
    data, time = ring(), xr.DataArray([0.0, 1.0], coords={"time": [0.0, 1.0]})
    data = data.assign(u=(data.u + time).variable).assign_coords(
        time=time, x=(data.x + time / 9).variable, y=(data.y + 0 * time).variable
    )
    model = surrogate(ingested(data, tmp_path, inputs="a"), "linear")
    xr.testing.assert_allclose(model.predict(data).u, data.u)
    fields = model.predict(data, at=xr.Dataset({"time": [0.0], "x": ("p", [0.7]), "y": ("p", [0.1])}))
    np.testing.assert_allclose(fields.u.squeeze(), plane(data.a.values, 0.7, 0.1)[:, 0])


def test_durations_come_back_as_durations(tmp_path):
    data = waves().assign_coords(x=pd.to_timedelta(np.arange(30), "h"))
    xr.testing.assert_allclose(surrogate(ingested(data, tmp_path), "linear").predict(data).u, data.u)


@pytest.mark.parametrize(
    "attrs",
    [
        {"units": "seconds since 1970-01-01"},
        {"units": "months since 2000-01-01"},
        {"units": "days since 2000-01-01", "calendar": "360_day"},
    ],
)
def test_any_kind_of_time_is_learned_alike_and_comes_back_as_it_was(tmp_path, attrs):
    start = 1.7e9 if attrs["units"].startswith("seconds") else 0
    data = waves().assign_coords(x=("x", start + np.arange(30.0), attrs))
    fields = surrogate(ingested(data, tmp_path), "deeponet").predict(data)
    plain = surrogate(ingested(waves(), tmp_path), "deeponet").predict(data)
    assert error(fields.u.drop_vars("x"), data.u.drop_vars("x")) < 2 * error(plain.u, waves().u)
    xr.testing.assert_equal(fields.x, data.x if attrs["units"].startswith("months") else xr.decode_cf(data).x)


def test_another_calendar_is_refused(tmp_path):
    data = waves().assign_coords(x=("x", np.arange(30.0), {"units": "days since 2000-01-01", "calendar": "360_day"}))
    model = surrogate(ingested(data, tmp_path), "linear")
    with pytest.raises(UserError, match="'x' has the calendar standard, but 360_day"):
        model.predict(data, at=xr.Dataset({"x": ("x", [3], {"units": "days since 2000-01-01"})}))
    with pytest.raises(UserError, match="'x' cannot be expressed in"):
        model.predict(data, at=xr.Dataset({"x": pd.to_datetime(["2000-01-31"])}))


def test_a_request_that_would_be_ignored_is_refused(tmp_path):
    model = surrogate(ingested(mixture(), tmp_path, **MIXTURE), "linear")
    with pytest.raises(UserError, match=r"have 'time', .* Did you mean 't'"):
        model.predict(mixture(), at=xr.Dataset({"time": [0.5], "z": [0.5]}))
    with pytest.raises(UserError, match="'direction' counts components"):
        model.predict(mixture(), at=xr.Dataset({"direction": ["north"], "z": [0.5]}))


@pytest.mark.parametrize("name", ["kernel", "deeponet", "stacked", "modified"])
def test_the_size_of_the_pieces_changes_nothing(tmp_path, monkeypatch, name):
    data = mixture(20)
    model = surrogate(ingested(data, tmp_path, **MIXTURE), name, **({} if name in BASELINES else {"steps": 1}))
    whole = model.predict(data)
    monkeypatch.setattr(forward, "PIECE", 3000)
    pieces = model.predict(data)
    assert all(error(pieces[each], whole[each]) < 1e-5 for each in whole)


@pytest.mark.parametrize(
    ("at", "message"),
    [
        (xr.Dataset({"z": [0.0]}), r"none of the outputs' coordinates \(x, y\)"),
        (xr.Dataset({"x": [0.0]}), "need the coordinate 'y'"),
        (xr.Dataset({"x": np.arange(1e4), "y": np.arange(1e4)}), "the limit is"),
    ],
)
def test_points_that_do_not_fit_are_refused(tmp_path, at, message):
    model = surrogate(ingested(ring(), tmp_path, inputs="a"), "linear")
    with pytest.raises(UserError, match=message):
        model.predict(ring(), at=at)
