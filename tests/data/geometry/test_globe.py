import json

import numpy as np
import pytest
import xarray as xr

from branchtrunk.data.geometry.globe import southernmost
from branchtrunk.metrics import Yardstick
from branchtrunk.surrogate.predict import Surrogate
from making import error, fitted, ingested, part, ring, run_variant, stretched_ring, surrogate
from shapes import LATITUDES, weather


@pytest.mark.parametrize("values", [*LATITUDES.values(), LATITUDES["gauss"].round(2), np.arange(90, -90, -15)])
def test_even_and_gaussian_latitudes_are_global(values):
    assert southernmost("lat", {}, values) == pytest.approx(values.min(), abs=0.01)


@pytest.mark.parametrize("values", [np.arange(-60, 61, 10), np.arange(0, 91, 5), 90 * np.linspace(-1, 1, 15) ** 3])
def test_a_belt_a_hemisphere_and_uneven_steps_are_not(values):
    assert southernmost("lat", {}, values) is None


def test_errors_are_weighted_by_area(tmp_path):
    data = weather()
    samples = ingested(data.assign(u=data.u + data.f**2), tmp_path)
    folder = run_variant(samples, tmp_path, "linear")
    truth, metrics = part(samples, "test").dataset.u, json.loads((folder / "metrics.json").read_text())
    miss, area = xr.load_dataset(folder / "predictions.nc").u - truth, np.cos(np.radians(truth.lat))

    def relative(weights):
        return np.sqrt((weights * miss**2).sum(["lat", "lon"]) / (weights * truth**2).sum(["lat", "lon"])).mean()

    assert metrics["outputs"]["u"]["relative_l2_mean"] == pytest.approx(relative(area))
    assert metrics["outputs"]["u"]["rmse"] == pytest.approx(np.sqrt((miss**2).weighted(area).mean()))
    assert metrics["poles"]["u"] == pytest.approx(relative(area * (abs(truth.lat) >= 60)))


def test_the_loss_is_weighted_alike(tmp_path):
    samples = ingested(weather(), tmp_path)
    [(model, history)], held_out = fitted(samples, "deeponet", steps=10), part(samples, "validation")
    [field] = samples.layout.outputs
    predicted, seen = held_out.predicted(field, Surrogate(model).predict(held_out.dataset)), part(samples, "train")
    weighted, flat = (
        Yardstick.of(seen.values(field), True, areas).score(predicted, held_out.values(field))
        for areas in (seen.areas(field), None)
    )
    assert history.score == pytest.approx(weighted, rel=1e-4) != pytest.approx(flat, rel=1e-3)


def test_modes_are_spent_where_the_area_is(tmp_path):
    """One mode can serve the caps or the belt. The caps have more points, and the belt has more area."""
    data, (a, b) = weather(runs=120), np.random.default_rng(1).normal(size=(2, 120, 1, 1))
    belt = xr.broadcast(abs(data.lat) < 30, data.lon)[0].values
    data = data.assign(f=(("run", "k"), np.c_[a[:, 0], b[:, 0]]), u=(data.u.dims, np.where(belt, 1.4 * a, b)))
    found = surrogate(ingested(data, tmp_path), "pod", basis=1).predict(data).u
    assert error(found.sel(lat=7.5), data.u.sel(lat=7.5)) < error(found.sel(lat=82.5), data.u.sel(lat=82.5))


def test_a_region_across_the_date_line_has_no_seam(tmp_path):
    data = weather(longitudes=(np.arange(150, 211, 5.0) + 180) % 360 - 180).sortby("lon")
    model = surrogate(ingested(data, tmp_path), "linear")
    assert model.model.layout.blocks[1].step == 5
    assert error(model.predict(data).u.sortby("lon"), data.u) < 1e-9
    between = weather(longitudes=np.array([177.5, -177.5, 0]))
    found = model.predict(data, at=between[["lon"]])
    assert error(found.u[..., :2], between.u[..., :2]) < 1e-4
    assert found.u_outside.any("lat").values.tolist() == [False, False, True]


def test_nor_have_stations_all_over_the_globe(tmp_path):
    random, dims = np.random.default_rng(0), ("run", "station")
    lon, lat, a = random.uniform(-180, 180, (40, 50)), random.uniform(-90, 90, (40, 50)), random.normal(size=40)
    data = xr.Dataset(
        {"f": ("run", a), "u": (dims, a[:, None] * np.sin(np.radians(lon)))}, {"lon": (dims, lon), "lat": (dims, lat)}
    )
    at = xr.Dataset({"lon": ("p", [179.999, -179.999, 90]), "lat": ("p", [0, 0, 0])})
    east, west, far = surrogate(ingested(data, tmp_path), "deeponet", steps=50).predict(data, at=at).u.values.T
    assert np.abs(east - west).max() < 1e-3 * np.abs(east - far).max()


@pytest.mark.parametrize("make", [ring, stretched_ring])
def test_nor_has_a_mesh_across_the_date_line(tmp_path, make):
    data = make()
    data = data.assign_coords(x=(data.x * 5 + 360) % 360 - 180).rename(x="lon", y="lat")
    model = surrogate(ingested(data, tmp_path, inputs="a"), "linear")
    assert error(model.predict(data).u, data.u) < 0.3
    found = model.predict(data, at=xr.Dataset({"lon": ("p", [179.9, -179.9, 0]), "lat": ("p", [0.75] * 3)}))
    assert found.u.isnull().any("run").values.tolist() == [False, False, True]


def test_a_curvilinear_grid_is_weighted_like_the_regular_one_that_it_is_a_rotation_of(tmp_path):
    east, north = np.meshgrid(np.radians(np.arange(-40, 41, 5)), np.radians(np.arange(-10, 71, 5)))
    x, y, z = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    x, z = 0.8 * x - 0.6 * z, 0.6 * x + 0.8 * z
    a, dims = np.random.default_rng(0).normal(size=(30, 1, 1)), ("row", "column")
    data = xr.Dataset(
        {"f": ("run", a.ravel()), "u": (("run", *dims), a * z)},
        {"lon": (dims, np.degrees(np.arctan2(y, x))), "lat": (dims, np.degrees(np.arcsin(z)))},
    )
    samples = ingested(data, tmp_path)
    np.testing.assert_allclose(
        samples.areas(samples.layout.outputs[0]), np.cos(north).ravel() / np.cos(north).mean(), rtol=0.01
    )


def ugrid(centres):
    """A belt round the globe up to 80° north. Its faces are counted from 1, and the first two are one hexagon."""
    east, north = (each.ravel() for each in np.meshgrid(np.arange(-175.0, 180, 10), np.arange(0.0, 81, 10)))
    node = np.arange(east.size).reshape(9, 36)
    right = np.roll(node, -1, axis=1)
    faces = np.stack([node[:-1], right[:-1], right[1:], node[1:]], axis=2).reshape(-1, 4)
    middle = north[faces].mean(axis=1)[1:]
    faces = np.vstack([[0, 1, 2, 38, 37, 36], np.pad(faces[2:], [(0, 0), (0, 2)], constant_values=-1000)])
    a = np.random.default_rng(0).normal(size=(30, 1))
    mesh = {"cf_role": "mesh_topology", "face_node_connectivity": "face_nodes", "node_coordinates": "node_x node_y"}
    data = xr.Dataset(
        {
            "mesh": (
                (),
                0,
                mesh | {"face_dimension": "face"} | {"face_coordinates": "face_y face_x"} if centres else mesh,
            ),
            "face_nodes": (("face", "most"), faces + 1, {"start_index": 1, "_FillValue": -999}),
            "node_x": ("node", east, {"units": "degrees_east"}),
            "node_y": ("node", north, {"units": "degrees_north"}),
            "f": ("run", a.ravel()),
            "u": (("run", "face"), a * np.sin(np.radians(middle))),
            "v": (("run", "node"), a * np.sin(np.radians(north))),
        }
    )
    if not centres:
        return data, middle
    return data.assign(
        face_nodes=data.face_nodes.T,
        face_y=("face", middle, data.node_y.attrs),
        face_x=("face", east[faces[:, 0]] + np.where(faces[:, 5] < 0, 5, 10), data.node_x.attrs),
    ), middle


@pytest.mark.parametrize("centres", [True, False])
def test_ugrid_faces_and_nodes_are_weighted_by_area_and_have_no_seam(tmp_path, centres):
    data, middle = ugrid(centres)
    samples = ingested(data, tmp_path, outputs=["u", "v"])
    faces, nodes = samples.layout.outputs
    assert faces.blocks[0].centred
    expected = np.cos(np.radians(middle)) * (1 + (np.arange(len(middle)) == 0))
    np.testing.assert_allclose(samples.areas(faces), expected / expected.mean(), rtol=0.02)
    # The mean of the sine of the latitude over a belt is that of its two ends.
    mean = np.average(np.sin(np.radians(data.node_y)), weights=samples.areas(nodes))
    assert mean == pytest.approx(np.sin(np.radians(80)) / 2, rel=0.01)
    east, north = np.array([179, -178, 3, -168, 0]), np.array([33, 52, 78, 2, 87.0])
    names = {name: east if name.endswith("x") else north for field in (faces, nodes) for name in field.coordinates}
    found = surrogate(samples, "linear").predict(
        xr.Dataset({"f": 1.0}), xr.Dataset({name: ("point", each) for name, each in names.items()})
    )
    for name in "uv":
        np.testing.assert_allclose(found[name], np.where(north < 80, np.sin(np.radians(north)), np.nan), atol=0.01)
