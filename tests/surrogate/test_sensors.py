import json

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import branchtrunk
from branchtrunk.errors import UserError
from making import error, ingested, ring, run_variant, surrogate, waves

NEW = waves(30, seed=1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return surrogate(ingested(waves(), tmp_path_factory.mktemp("waves")), "linear")


def test_the_result_has_the_names_units_and_labels_of_the_data(model):
    fields = model.predict(NEW[["f"]])
    xr.testing.assert_allclose(fields, NEW[["u"]])
    assert (fields.u.attrs["units"], fields.x.attrs["units"], fields.attrs) == ("m", "km", {})


def test_one_sample_needs_no_sample_dimension(model):
    xr.testing.assert_allclose(model.predict(NEW.isel(run=3)).u, NEW.u.isel(run=3))


def test_no_samples_give_no_rows(model):
    assert model.predict(NEW.isel(run=slice(0))).u.shape == (0, 30)


def test_the_sample_dimension_may_have_another_name(model):
    xr.testing.assert_allclose(model.predict(NEW.rename(run="case")).u, NEW.u.rename(run="case"))


def test_changing_a_result_changes_no_later_one(model):
    first = model.predict(NEW)
    first.u.attrs["units"] = first.x.attrs["units"] = "furlong"
    first.u.values[:] = 0
    assert model.predict(NEW).x.attrs["units"] == "km"
    xr.testing.assert_allclose(model.predict(NEW).u, NEW.u)


@given(order=st.permutations(range(20)), transposed=st.booleans(), dtype=st.sampled_from(["f4", "f8"]))
def test_sensors_are_matched_by_coordinate(model, order, transposed, dtype):
    inputs = NEW[["f"]].isel(s=order)
    inputs = inputs.assign_coords(s=inputs.s.astype(dtype))
    xr.testing.assert_identical(model.predict(inputs.transpose() if transposed else inputs), model.predict(NEW))


def test_a_finer_grid_is_interpolated_and_the_result_says_so(model):
    fields = model.predict(waves(30, seed=1, sensors=47))
    assert error(fields.u, NEW.u) < 1e-5
    assert fields.attrs["interpolated_inputs"] == "f"


def test_mesh_nodes_and_labelled_components_may_come_in_any_order(tmp_path):
    data = ring().assign_coords(k=["slope", "tilt"])
    backwards = {"node": slice(None, None, -1), "k": [1, 0]}
    for given_name, wanted in (("u", "a"), ("a", "u")):
        model = surrogate(ingested(data, tmp_path, inputs=given_name, outputs=wanted), "linear")
        xr.testing.assert_allclose(model.predict(data.isel(backwards))[wanted], data[wanted])


def test_names_beside_a_dimension_and_node_numbers_order_the_inputs(tmp_path):
    data = ring().assign_coords(kind=("k", np.array([b"slope", b"tilt"])), node=np.arange(96))
    backwards = data.isel(node=slice(None, None, -1), k=[1, 0]).drop_vars(["x", "y"])
    for given_name, wanted in (("u", "a"), ("a", "u")):
        model = surrogate(ingested(data, tmp_path, inputs=given_name, outputs=wanted), "linear")
        model.model.save(tmp_path / "model")
        xr.testing.assert_allclose(branchtrunk.load(tmp_path / "model").predict(backwards)[wanted], data[wanted])


def test_descending_axes_stay_descending_even_without_coordinates(tmp_path):
    data = waves().isel(s=slice(None, None, -1), x=slice(None, None, -1))
    folder = run_variant(ingested(data, tmp_path), tmp_path, "linear")
    for inputs in (data[["f"]], data[["f"]].drop_vars("s")):
        xr.testing.assert_allclose(branchtrunk.load(folder / "model").predict(inputs).u, data.u)
    assert json.loads((folder / "metrics.json").read_text())["outputs"]["u"]["rmse"] < 1e-10


def test_a_dimension_of_length_one_may_be_squeezed(tmp_path):
    data = waves().assign(f=lambda data: data.f.expand_dims(depth=[5.0]))
    model = surrogate(ingested(data, tmp_path), "linear")
    xr.testing.assert_allclose(model.predict(data.squeeze()).u, data.u)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (NEW.rename(f="g"), "no variable 'f'. They have: g, u"),
        (NEW.f.values, "must be an xarray.Dataset, not ndarray"),
        (NEW.assign(f=NEW.f.assign_attrs(units="hPa")), "'f' is in 'hPa', but in 'Pa' in training"),
        (NEW.isel(s=slice(15)), "'f' does not cover 5 of the 20 sensors"),
        (NEW.isel(s=slice(15)).drop_vars("s"), r"'f' has \(15,\) points"),
        (NEW.assign(f=NEW.f.where(NEW.run != "r2", 9.969209968386869e36)), "'f' is missing or infinite in run r2,"),
        (NEW.rename(s="z"), "'f' has the dimensions"),
        (NEW.where((NEW.run != "r4") | (NEW.s > 0)), "'f' is missing or infinite in run r4,"),
        (NEW.assign(f=NEW.f.where(NEW.run != "r9", np.inf)), "'f' is missing or infinite in run r9,"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(model, inputs, message):
    with pytest.raises(UserError, match=message):
        model.predict(inputs)
