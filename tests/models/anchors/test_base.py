"""`gno` and `gnot`, and beside them the other models, on meshes that differ by run."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import xarray as xr

import branchtrunk
from branchtrunk.config.lookup import model_settings, problem_settings
from branchtrunk.errors import UserError
from branchtrunk.surrogate.export import export
from branchtrunk.training.clouds import turned
from making import (
    ANCHORED,
    BASELINES,
    MIXTURE,
    cloud,
    error,
    generated,
    ingested,
    mixture,
    run_variant,
    small,
    stretched_ring,
    surrogate,
)
from shapes import plate, plates, renumbered

DATA = plates()


def learned(data, model, **settings):
    with TemporaryDirectory() as folder:
        return surrogate(ingested(data, Path(folder)), model, **settings)


@cache
def trained(model):
    return learned(DATA, model, **({"steps": 300} if model in ANCHORED else {}))


@pytest.mark.parametrize("model", [*ANCHORED, "linear", "kernel", "pod"])
def test_shapes_that_were_not_seen_are_predicted(model):
    new = plates(100).isel(run=slice(80, None))
    found = trained(model).predict(new.drop_vars("u")).u
    assert error(found, new.u) < (0.06 if model in ANCHORED else 0.3)
    assert (found.isnull() == new.u.isnull()).all()


@pytest.mark.parametrize("model", ANCHORED)
def test_a_finer_mesh_is_predicted_nearly_as_well(model):
    coarse, fine = (
        error(trained(model).predict(each).u, each.u)
        for each in (plates(100).isel(run=slice(80, None)), plates(20, rings=12))
    )
    assert fine < 1.5 * coarse


@pytest.mark.parametrize("model", [*ANCHORED, "kernel"])
def test_padding_and_node_order_change_no_prediction(model):
    expected = trained(model).predict(plate(3)).sortby(["x", "y"]).u
    for data in (DATA, renumbered(plates(spare=9))):
        found = trained(model).predict(data.isel(run=3)).dropna("node").sortby(["x", "y"]).u
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("model", ["gno", "deeponet", "linear"])
def test_nor_do_they_change_a_bit_of_training(model):
    settings = {} if model in BASELINES else {"steps": 5}
    ours, theirs = (
        learned(each, model, **settings).predict(plate(0)) for each in (plates(20), renumbered(plates(20, spare=9)))
    )
    xr.testing.assert_identical(ours, theirs)


def test_a_point_is_predicted_alike_whatever_else_is_asked_and_not_in_a_hole():
    run, model = plate(2), trained("gnot")
    at = xr.Dataset({"x": ("p", [run.x.values[8], 0, 1.5]), "y": ("p", [run.y.values[8], 0, 1])})
    found = model.predict(run, at=at)
    assert found.u.values[0] == pytest.approx(model.predict(run).u.values[8], abs=1e-5)
    assert found.u_outside.values.tolist() == found.u.isnull().values.tolist() == [False, True, True]


def test_a_point_without_neighbours_is_named():
    with pytest.raises(UserError, match="at x = 9, y = 0: that point has no neighbours"):
        trained("gno").predict(plate(2), at=xr.Dataset({"x": ("p", [0.7, 9]), "y": ("p", [0, 0])}))
    wide = DATA.assign_coords(x=DATA.x * xr.where(DATA.run == 5, 2.5, 1))
    with pytest.raises(UserError, match="in run 5: that point has no neighbours"):
        trained("gno").predict(wide)


def test_a_degenerate_mesh_is_named():
    with pytest.raises(UserError, match="is degenerate: a cell of 'triangles' has no area in run 5"):
        trained("gno").predict(DATA.assign_coords(y=DATA.y * (DATA.run != 5)))


def test_the_shape_is_read_where_no_input_lies_on_the_mesh(tmp_path):
    data = DATA.assign(f=("run", np.random.default_rng(0).normal(size=80)), u=DATA.x.max("node") + 0 * DATA.x)
    data = data.assign(peak=data.u.max("node"))
    model = surrogate(ingested(data, tmp_path, outputs=["u", "peak"]), "gno")
    model.model.save(tmp_path / "model")
    found = branchtrunk.load(tmp_path / "model").predict(data)
    assert max(error(found[name], data[name]) for name in ("u", "peak")) < 0.3
    with pytest.raises(UserError, match="need the coordinate 'x'"):
        model.predict(data[["f"]].reset_coords(drop=True), at=plate(0)[["x", "y"]])


@pytest.mark.parametrize("model", ANCHORED)
def test_a_moving_mesh_and_parameters_need_no_setting(tmp_path, model):
    data = stretched_ring()
    assert error(surrogate(ingested(data, tmp_path, inputs="a"), model).predict(data).u, data.u) < 0.3


def test_outputs_in_different_domains_are_refused(tmp_path):
    assert "lie in different domains" in small("gno").refusal(ingested(mixture(20), tmp_path, **MIXTURE).layout)


def test_export_says_why_it_cannot(tmp_path):
    with pytest.raises(UserError, match="searches for the neighbours"):
        export(trained("gno").model, tmp_path / "model.onnx")


@pytest.mark.parametrize(("given", "copies"), [({}, 4), ({"steps": 75}, 1), ({"steps": 75, "batch": 32}, 2)])
def test_a_run_gets_no_more_turned_copies_than_it_reads(given, copies):
    layout = problem_settings({"problem": "aquifer"}).layout()
    assert model_settings({"model": "gno"} | given).copies(layout, 1000) == copies


def test_a_turned_copy_keeps_every_distance():
    samples = generated("aquifer", train=2).take(np.arange(2))
    data = turned(samples, 3).dataset
    distances = np.hypot(data.x - data.well_x, data.y - data.well_y).values
    np.testing.assert_allclose(distances, np.tile(distances[:2], (3, 1, 1)))
    assert abs(data.x[0] - data.x[2]).max() > 100


def test_only_plane_clouds_can_be_isotropic(tmp_path):
    with pytest.raises(UserError, match="isotropic: only clouds in a plane"):
        ingested(stretched_ring(), tmp_path, inputs="a", isotropic=True)


def test_sensors_in_other_units_are_refused(tmp_path):
    dims, at = ("run", "well"), np.random.default_rng(0).uniform(size=(80, 2))
    data = DATA.assign(f=(dims, at)).assign_coords(
        well_x=(dims, at, {"units": "km"}), well_y=(dims, at), x=DATA.x.assign_attrs(units="m")
    )
    with pytest.raises(UserError, match=r"'well_x' lies along 'x', but they are in different units \(km, m\)"):
        learned(data, "gno", steps=1)


def test_a_record_on_meshes_that_differ_by_run_is_rolled_out(tmp_path):
    data = plates(20).assign(u=plates(20).f * xr.DataArray(0.8 ** np.arange(5), {"t": np.arange(5.0)}))
    samples = ingested(data, tmp_path, inputs="u", window={"along": "t", "ahead": 1})
    folder = run_variant(samples, tmp_path, "gno")
    errors = json.loads((folder / "metrics.json").read_text())["rollout"]["u_next"]
    assert len(errors) == 4 and max(errors) < 0.5
    assert branchtrunk.load(folder / "model").rollout(data, 2).u_next.sizes["step"] == 2


def test_few_anchors_in_space_and_time_reach_all_of_training(tmp_path):
    data = cloud()
    data = data.assign(u=data.u * xr.DataArray([1, 2, 3], {"t": [0.0, 1, 2]}))
    assert surrogate(ingested(data, tmp_path, inputs="a"), "gno", anchors=10, steps=1).predict(data).u.notnull().all()
