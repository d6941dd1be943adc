from functools import cache

import numpy as np
import pytest
import xarray as xr

import branchtrunk
from branchtrunk.data.reading.files import File
from branchtrunk.errors import UserError
from branchtrunk.surrogate.files import open_inputs
from making import error, generated, held_out_error, ingested, part, stations, surrogate


def halved(data):
    kept = np.random.default_rng(0).permuted(np.indices(data.u.shape)[1], axis=1) < data.sizes["x"] // 2
    return data.assign(u=data.u.where(kept))


@cache
def trained_on_all_sensors():
    samples = generated("antiderivative", train=300)
    return surrogate(samples, "deeponet", branch="set", width=32, steps=300), part(samples, "test").dataset


def test_half_of_the_sensors_may_be_dropped_after_training():
    model, test = trained_on_all_sensors()
    assert error(model.predict(halved(test)).s, test.s) < 2e-2


@pytest.mark.parametrize("settings", [{"branch": "set"}, {}], ids=["asked", "chosen"])
def test_half_of_the_sensors_may_be_dropped_in_training(tmp_path, settings):
    data = halved(generated("antiderivative", train=300).dataset).drop_vars("split").rename(sample="run")
    samples = ingested(data, tmp_path, inputs="u", outputs="s", symmetries=[{"negate": ["u", "s"]}])
    assert held_out_error(surrogate(samples, "deeponet", width=32, steps=300, **settings), samples, "s") < 2e-2


def test_sensors_may_be_any_in_any_order_along_any_dimension():
    model, test = trained_on_all_sensors()
    places = xr.DataArray(np.random.default_rng(0).uniform(size=(len(test.sample), 70)), dims=("sample", "probe"))
    listed = test[["u"]].interp(x=places, method="cubic")
    found = model.predict(listed).s
    assert error(found, test.s) < 2e-2
    xr.testing.assert_allclose(model.predict(listed.isel(probe=slice(None, None, -1))).s, found, atol=1e-5)
    xr.testing.assert_allclose(model.predict(listed.pad(probe=(0, 9))).s, found, atol=1e-5)
    np.testing.assert_allclose(model.predict(listed.isel(sample=3)).s, found[3], atol=1e-5)


def test_sensors_that_leave_most_of_the_domain_unknown_are_refused():
    model, test = trained_on_all_sensors()
    sparse = test.assign(u=test.u.where((test.x < 0.2) | (test.sample != test.sample[2])))
    with pytest.raises(UserError, match=f"'u' has too few sensors in sample {int(test.sample[2])}:"):
        model.predict(sparse)


@pytest.mark.parametrize("model", ["linear", "kernel", "pod", "fno"])
def test_every_kind_of_model_reads_stations_that_differ_in_number_and_place(tmp_path, model):
    samples = ingested(stations(), tmp_path)
    surrogate(samples, model).model.save(tmp_path / "model")
    assert held_out_error(branchtrunk.load(tmp_path / "model"), samples) < 0.06


def test_stations_need_their_positions(tmp_path):
    with pytest.raises(UserError, match="need the coordinate 'east', to place the sensors of 'f'"):
        surrogate(ingested(stations(), tmp_path), "linear").predict(stations().drop_vars("east"))


def test_a_station_far_beyond_those_of_training_is_refused(tmp_path):
    data = stations()
    model = surrogate(ingested(data, tmp_path), "linear")
    data["east"][4, 0] = 1.3
    with pytest.raises(UserError, match=r"'f' has readings in run 4 that .* well beyond the sensors of training"):
        model.predict(data)


def test_files_may_have_different_numbers_of_stations(tmp_path):
    data = stations()
    model = surrogate(ingested(data, tmp_path), "linear")
    for run in range(3):
        data[["f"]].isel(run=run).dropna("station").to_netcdf(tmp_path / f"new{run}.nc")
    with open_inputs(model.model.layout, [File(tmp_path / f"new{run}.nc") for run in range(3)], {}) as inputs:
        np.testing.assert_allclose(model.predict(inputs).u, model.predict(data).u[:3], atol=1e-6)


def test_stations_keep_every_time(tmp_path):
    data = stations()
    signal = xr.DataArray(np.random.default_rng(1).normal(size=(200, 12)), {"x": data.x}, ("run", "x"))
    data = data.assign(f=(signal + 0 * data.f).transpose("run", "station", "x"), u=2 * signal).rename(x="time")
    samples = ingested(data, tmp_path)
    assert held_out_error(surrogate(samples, "linear"), samples) < 0.02


def test_sources_of_one_strength_are_told_apart_by_their_places(tmp_path):
    wells, x = np.random.default_rng(0).uniform(size=(400, 2)), np.linspace(0, 1, 20)
    head = np.exp(-((x - wells[..., None]) ** 2) / 0.1).sum(axis=1)
    data = xr.Dataset(
        {"f": (("run", "well"), np.ones((400, 2))), "u": (("run", "x"), head)}, {"x": x, "at": (("run", "well"), wells)}
    )
    samples = ingested(data, tmp_path)
    assert held_out_error(surrogate(samples, "kernel"), samples) < 0.3
