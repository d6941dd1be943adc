"""Categorical, boolean and complex variables, from training to every use of a surrogate."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import branchtrunk
from branchtrunk.cli.main import app
from branchtrunk.config.sweep import Sweep
from branchtrunk.data.samples import Samples
from branchtrunk.errors import UserError
from branchtrunk.figures.study import study_figures
from branchtrunk.figures.sweep import sweep_figures
from branchtrunk.surrogate import stream
from branchtrunk.surrogate.export import export
from making import SUPERVISED, part, run_study, surrogate
from value_types import CONDUCTIVITY, TYPED, ingested, response, rods

NEW = rods(30, seed=1)
INPUTS = NEW[TYPED["inputs"]]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rods")
    return run_study(ingested(rods(240), folder), folder, ["linear"])


@pytest.fixture(scope="module")
def model(study):
    return branchtrunk.load(study / "best")


def command(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


@pytest.mark.parametrize("name", SUPERVISED)
def test_every_model_learns_what_categories_do_to_a_complex_field(tmp_path, name):
    fields = surrogate(ingested(rods(), tmp_path, outputs="u"), name).predict(INPUTS)
    assert fields.u.dims == ("run", "x")
    assert np.linalg.norm(fields.u - NEW.u) < 0.3 * np.linalg.norm(NEW.u - NEW.u.mean("run"))


def test_categories_and_booleans_may_be_spelt_in_any_way(model):
    shouted = INPUTS.assign(
        material=("run", [f" {each.upper()}" for each in INPUTS.material.values]),
        cooled=("run", np.where(INPUTS.cooled, "True", "FALSE")),
    )
    for inputs in (INPUTS, shouted, INPUTS.assign(cooled=1.0 * INPUTS.cooled)):
        np.testing.assert_allclose(model.predict(inputs).u, NEW.u, atol=1e-4)
    np.testing.assert_allclose(model.predict(INPUTS.isel(run=3)).u, NEW.u[3], atol=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"material": "gold"}, "'material' is 'gold', .* known categories are: brass, copper, steel"),
        ({"material": 1}, "'material' is '1', "),
        ({"material": ""}, "'material' is missing"),
        ({"cooled": 0.5}, "'cooled' is '0.5', .* false, true"),
        ({"f": INPUTS.f.assign_attrs(units="mV")}, "'f' is in 'mV'"),
    ],
)
def test_an_unseen_category_is_refused_with_the_known_ones(model, change, message):
    with pytest.raises(UserError, match=message):
        model.predict(INPUTS.assign(change))


def test_a_complex_field_is_predicted_between_its_points(model):
    x = np.array([0.13, 0.77])
    truth = response(NEW.material.values, NEW.cooled.values, NEW.f.values[:, 0], x)
    np.testing.assert_allclose(model.predict(INPUTS, xr.Dataset(coords={"x": x})).u, truth, atol=1e-3)


def test_errors_and_bands_of_a_complex_output(tmp_path):
    def noisy(data, seed):
        real, imaginary = np.random.default_rng(seed).normal(size=(2, *data.u.shape))
        return data.assign(u=data.u + 0.1 * real + 0.4j * imaginary)

    samples = ingested(noisy(rods(400), 0), tmp_path)
    model, test = branchtrunk.load(run_study(samples, tmp_path, ["linear"]) / "best"), part(samples, "test").dataset
    misses, reported = model.predict(test).u - test.u, json.loads((tmp_path / "linear/metrics.json").read_text())
    relative = np.linalg.norm(misses, axis=1) / np.linalg.norm(test.u, axis=1)
    assert reported["outputs"]["u"]["relative_l2_mean"] == pytest.approx(relative.mean())
    assert reported["outputs"]["u"]["rmse"] == pytest.approx(float(np.sqrt((abs(misses) ** 2).mean())))
    new = noisy(rods(200, seed=2), 3)
    fields = model.predict(new, level=0.9)
    held = [(of(fields.u_lower) <= of(new.u)) & (of(new.u) <= of(fields.u_upper)) for of in (np.real, np.imag)]
    assert 0.86 < np.mean(held) < 0.98


def test_the_parts_of_a_complex_field_get_no_logarithm(tmp_path):
    data = rods()
    data["f"] = data.f.copy(data=np.exp(3 * data.f.values.real) * (1 + 1j))
    data["u"] = data.f**2 * (1 - 1j)
    assert not any(scale.logged for scale in surrogate(ingested(data, tmp_path), "linear").model.scales.values())


@pytest.mark.parametrize("chunk", [2**24, 500])
def test_the_command_reads_categories_from_a_table_and_writes_complex_values(study, tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(stream, "PIECE", chunk)
    NEW[["material", "cooled"]].to_pandas().to_csv(tmp_path / "designs.csv")
    NEW[["f"]].to_netcdf(tmp_path / "f.nc", auto_complex=True)
    files = tmp_path / "designs.csv", tmp_path / "f.nc"
    assert not command("predict", study / "best", *files, "-o", tmp_path / "out.nc", "--level", 0.9).exit_code
    fields = xr.load_dataset(tmp_path / "out.nc", auto_complex=True)
    for name in ("u", "u_lower", "u_upper"):
        np.testing.assert_allclose(fields[name], NEW.u, atol=1e-3)


def test_figures_show_both_parts_and_name_the_categories(study):
    figures = dict(study_figures(["linear"], study))
    material = Samples.read(study / "data.nc", "test").dataset.material.values[0]
    assert f"material = {material}" in figures["samples_u.0"].axes[0].texts[0].get_text()
    assert figures["samples_u.1"].axes[1].get_ylabel().endswith("imaginary part")


def test_a_record_with_a_switch_rolls_out_a_complex_state(tmp_path):
    random, turn = np.random.default_rng(0), 0.95 * np.exp(0.4j)
    mode = random.choice(["off", "heat", "cool"], (12, 25))
    u = random.normal(size=(12, 25, 5)) + 1j * random.normal(size=(12, 25, 5))
    for now in range(24):
        u[:, now + 1] = turn * u[:, now] + (1.0 * (mode == "heat") - 1j * (mode == "cool"))[:, now, None]
    coordinates = {"time": np.arange(25.0), "x": np.arange(5.0), "run": np.arange(12)}
    data = xr.Dataset({"u": (("run", "time", "x"), u), "mode": (("run", "time"), mode)}, coordinates)
    samples = ingested(
        data, tmp_path, inputs=["u", "mode"], outputs="u", window={"along": "time", "history": 2, "ahead": 1}
    )
    model = branchtrunk.load(run_study(samples, tmp_path, ["linear"]) / "best")
    np.testing.assert_allclose(model.predict(data).u_next[:, :-1], u[:, 2:], atol=1e-3)
    np.testing.assert_allclose(model.rollout(data, 4).u_next, u[:, 2:6], atol=1e-3)
    np.testing.assert_allclose(model.rollout(data.interp(x=np.arange(9) / 2), 1).u_next[:, 0], u[:, 2], atol=1e-3)
    assert max(json.loads((tmp_path / "linear/metrics.json").read_text())["rollout"]["u_next"]) < 1e-3
    assert "rollout_u_next" in dict(study_figures(["linear"], tmp_path))


@pytest.mark.parametrize(("side", "of"), [(None, np.abs), ("real", np.real), ("imaginary", np.imag)])
def test_the_gradient_by_a_complex_input_holds_the_derivatives_by_both_parts(model, side, of):
    slopes = model.gradient(INPUTS, {"max": "u", "part": side})
    assert [*slopes.data_vars] == ["f"]

    def peak(change):
        return of(model.predict(INPUTS.assign(f=INPUTS.f + change)).u).max("x")

    np.testing.assert_allclose(slopes.quantity, peak(0), rtol=1e-5)
    step = 1e-4 * (1 + 2j) * np.cos(INPUTS.x)
    along = (slopes.f.real * step.real + slopes.f.imag * step.imag).sum("x")
    np.testing.assert_allclose(along, (peak(step) - peak(-step)) / 2, atol=1e-6)


def test_a_function_of_the_outputs_gets_complex_tensors(model):
    slopes = model.gradient(INPUTS, lambda outputs: outputs["u"][:, 2].angle())
    np.testing.assert_allclose(slopes.quantity, np.angle(NEW.u[:, 2]), atol=1e-4)


def test_a_sweep_lists_categories_and_shows_them_by_name(study, tmp_path):
    (tmp_path / "sweep.yaml").write_text(
        "vary: {material: [Steel, copper], cooled: [false, true], f: 0}\nquantities: {peak: {max: u}}"
    )
    assert not command("sweep", study / "best", tmp_path / "sweep.yaml", "-o", tmp_path / "out").exit_code
    table, result = (
        pd.read_csv(tmp_path / "out/samples.csv"),
        xr.load_dataset(tmp_path / "out/sweep.nc", auto_complex=True),
    )
    assert table.material.tolist() == result.material.values.tolist() == ["steel", "steel", "copper", "copper"]
    assert table.cooled.tolist() == result.cooled.values.tolist() == [False, True, False, True]
    moduli = abs(response(table.material, table.cooled, np.zeros(4), NEW.x.values))
    np.testing.assert_allclose(table.peak, moduli.max(axis=1), atol=1e-4)
    np.testing.assert_allclose(result.u_mean, moduli.mean(axis=0), atol=1e-4)
    assert table["f (real)"].tolist() == table["f (imaginary)"].tolist() == [0] * 4


def test_a_sweep_draws_categories_as_often_as_training_had_them(study, model):
    settings = {"vary": dict.fromkeys(TYPED["inputs"], "training"), "draws": 4000}
    result, seen = branchtrunk.sweep(model, settings), Samples.read(study / "data.nc", "train").dataset
    for name, value in [("cooled", True), *(("material", each) for each in CONDUCTIVITY)]:
        assert float((result[name] == value).mean()) == pytest.approx(float((seen[name] == value).mean()), abs=0.02)
    figures = dict(sweep_figures(model.model.layout, model.model.geometry, Sweep.parse(settings), result))
    ticks = [[tick.get_text() for tick in axes.get_xticklabels()] for axes in figures["quantities"].axes[1:]]
    assert ticks == [sorted(CONDUCTIVITY), ["False", "True"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vary": {"material": ["gold"]}}, "vary.material: .*brass, copper, steel"),
        ({"vary": {"material": [""]}}, "vary.material: .*missing"),
        ({"vary": {"cooled": {"uniform": [0, 1]}}}, "vary.cooled: .*list of them, or `training`"),
        ({"vary": {"f": ["steel"]}}, "vary.f: 'steel' is no finite number"),
        ({"quantities": {"q": {"max": "heat", "part": "real"}}}, "'heat' is not complex"),
    ],
)
def test_a_sweep_refuses_values_of_another_type(model, settings, message):
    with pytest.raises(UserError, match=message):
        branchtrunk.sweep(model, settings, INPUTS)


def test_the_exported_graph_follows_its_metadata_and_agrees_with_predict(model, tmp_path):
    export(model.model, tmp_path / "model.onnx")
    session, x = onnxruntime.InferenceSession(tmp_path / "model.onnx"), np.array([0.1, 0.5, 0.93])
    encodings = json.loads(session.get_modelmeta().custom_metadata_map["encodings"])
    assert encodings["u"] == encodings["f"] == {"last_axis": ["real", "imaginary"]}
    assert encodings["cooled"] == {"numbers": {"false": 0, "true": 1}}
    given = {
        "material": np.array([encodings["material"]["numbers"][each] for each in NEW.material.values], dtype=float),
        "cooled": NEW.cooled.values.astype(float),
        "f": np.stack([NEW.f.real, NEW.f.imag], axis=-1),
        "x": x,
    }
    given["material"][0] = 3
    (u, heat), expected = session.run(None, given), model.predict(INPUTS, xr.Dataset(coords={"x": x}))
    np.testing.assert_allclose(u[1:] @ [1, 1j], expected.u[1:], atol=1e-6)
    np.testing.assert_allclose(heat[1:], expected.heat[1:], atol=1e-6)
    assert np.isnan(u[0]).all()


def test_assimilation_needs_the_categories_and_recovers_complex_fields(model):
    readings, known = NEW[["heat"]].isel(run=0, drop=True), INPUTS.isel(run=0, drop=True).drop_vars("f")
    with pytest.raises(UserError, match=r"'material' holds categories, .* known"):
        branchtrunk.assimilate([model], readings, {"heat": 0.01})
    fields = branchtrunk.assimilate([model], readings, {"heat": 0.01}, known)
    np.testing.assert_allclose(fields.f.imag, NEW.f[0].imag, atol=0.05)
    assert fields.f_std.dtype == float
