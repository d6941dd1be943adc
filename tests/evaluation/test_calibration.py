import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import xarray as xr
from typer.testing import CliRunner

import branchtrunk
from branchtrunk.cli.main import app
from branchtrunk.config.lookup import problem_settings
from branchtrunk.data.samples import Samples
from branchtrunk.errors import UserError
from branchtrunk.problems.shared.generate import draw_samples
from making import MIXTURE, generated, ingested, mixture, run_variant, surrogate, waves
from records import RAINFALL, rainfall
from shapes import plates


@cache
def drawn(problem, seed=0, **settings):
    counts = {"train": 400, "validation": 100, "calibration": 100, "test": 20}
    return draw_samples(problem_settings({"problem": problem, "seed": seed, "samples": counts} | settings))


@cache
def calibrated(problem, model, **settings):
    with TemporaryDirectory() as folder:
        return branchtrunk.load(run_variant(drawn(problem, **settings), Path(folder), model) / "model")


def held(fields, truth):
    return (fields[f"{truth.name}_lower"] <= truth) & (truth <= fields[f"{truth.name}_upper"])


@pytest.mark.parametrize(
    ("problem", "model", "name", "settings"),
    [
        ("burgers", "kernel", "u", {"points": 64}),
        ("antiderivative", "deeponet", "s", {}),
        ("pendulum", "pod", "s", {"final_time": 3}),
    ],
)
def test_bands_hold_their_level_on_fresh_draws_and_are_narrower_than_constant_ones(problem, model, name, settings):
    trained, data = calibrated(problem, model, **settings), drawn(problem, 1, **settings).dataset
    fields = trained.predict(data, level=0.9)
    assert 0.87 < (share := float(held(fields, data[name]).mean())) < 0.94
    assert (fields[f"{name}_upper"] - fields[name]).mean() < np.quantile(abs(fields[name] - data[name]), share)
    whole = held(trained.predict(data, level=0.9, whole_field=True), data[name]).all(data[name].dims[1])
    assert 0.82 < whole.mean() < 0.98
    assert 0.4 < held(trained.predict(data, level=0.5), data[name]).mean() < 0.6


def test_strange_inputs_are_flagged_and_ordinary_ones_are_not():
    smooth, waves = drawn("antiderivative", 1).dataset.u, drawn("burgers", 1, points=64).dataset.u0
    for trained, usual, quicker in (
        (calibrated("antiderivative", "deeponet"), smooth, drawn("antiderivative", 1, length_scale=0.05).dataset.u),
        (calibrated("burgers", "kernel", points=64), waves, waves.copy(data=np.tile(waves.values[:, ::4], 4))),
    ):
        ordinary, *strange = (
            trained.predict(each.to_dataset()).out_of_distribution.mean() for each in (usual, 3 * usual, quicker)
        )
        assert ordinary <= 0.05 and min(strange) >= 0.95


def test_one_parameter_of_many_beyond_its_range_is_flagged(tmp_path):
    random = np.random.default_rng(0)
    data = xr.Dataset({"f": (("run", "k"), f := random.uniform(size=(300, 12))), "u": ("run", f.sum(axis=1))})
    trained = branchtrunk.load(run_variant(ingested(data, tmp_path), tmp_path, "linear") / "model")
    flags = trained.predict(xr.Dataset({"f": (("run", "k"), [[0.5] * 12, [0.5] * 11 + [1.3]])})).out_of_distribution
    assert flags.values.tolist() == [False, True]


def test_a_level_that_needs_more_samples_says_how_many(tmp_path):
    trained, data = calibrated("antiderivative", "deeponet"), drawn("antiderivative").dataset
    with pytest.raises(UserError, match=r"0.995 needs at least 199 calibration samples, and this surrogate had 100"):
        trained.predict(data, level=0.995)
    with pytest.raises(UserError, match="must lie between 0 and 1"):
        trained.predict(data, level=90)
    samples = ingested(waves(), tmp_path)
    with pytest.raises(UserError, match="needs at least 9 calibration samples, and this surrogate had 0"):
        branchtrunk.load(run_variant(samples, tmp_path, "linear") / "model").predict(waves(), level=0.9)
    with pytest.raises(UserError, match="was not calibrated"):
        surrogate(samples, "linear").predict(waves(), level=0.9)


@pytest.mark.parametrize(
    ("data", "settings", "model"),
    [
        (mixture(), MIXTURE, "pod"),
        (plates(), {}, "gno"),
        (rainfall(), RAINFALL, "kernel"),
        (np.exp(2 * waves()), {}, "deeponet"),
    ],
)
def test_every_kind_of_output_has_a_band_around_it(tmp_path, data, settings, model):
    samples = ingested(data, tmp_path, **settings, split={"calibration": 0.2})
    fields = branchtrunk.load(run_variant(samples, tmp_path, model) / "model").predict(data, level=0.8)
    for name in (field.name for field in samples.layout.outputs):
        known = fields[name].notnull()
        assert (held(fields, fields[name]) == known).all()
        assert held(fields, data[name].reindex_like(fields[name])).where(known).mean() > 0.6


def test_bands_and_flags_follow_a_prediction_to_other_points():
    trained, data = calibrated("burgers", "fno", points=32), generated("burgers", points=64).dataset
    coarse = trained.predict(data.isel(x=slice(None, None, 2)), level=0.9)
    for inputs in (data, data.isel(x=slice(None, None, 2))):
        fine = trained.predict(inputs, at=data[["x"]], level=0.9)
        assert 0.7 < float((fine.u_upper - fine.u).mean() / (coarse.u_upper - coarse.u).mean()) < 1.4
        assert (fine.out_of_distribution == coarse.out_of_distribution).all()


def test_the_command_adds_the_band_and_counts_the_flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calibrated("antiderivative", "deeponet").model.save(tmp_path / "model")
    (drawn("antiderivative").dataset.u[:3] * xr.DataArray([0.5, 9, 9], dims="sample")).to_dataset(name="u").to_netcdf(
        "new.nc"
    )
    result = CliRunner().invoke(app, "predict model new.nc -o out.nc --level 0.9")
    assert "2 of 3 samples are unlike those of training" in result.output
    assert [*xr.load_dataset("out.nc")] == ["s", "s_lower", "s_upper", "out_of_distribution"]


def test_the_test_set_changes_no_band(tmp_path):
    samples = drawn("antiderivative")
    spoilt = Samples(samples.layout, samples.dataset.where(samples.dataset["split"] != "test", 5 * samples.dataset))
    ours, theirs = (run_variant(each, tmp_path / name, "kernel") for name, each in (("a", samples), ("b", spoilt)))
    assert (ours / "model/trust.safetensors").read_bytes() == (theirs / "model/trust.safetensors").read_bytes()
    assert json.loads((theirs / "metrics.json").read_text())["flagged"] == 1
