from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import xarray as xr
import yaml
from typer.testing import CliRunner

import branchtrunk
from branchtrunk.cli.main import app
from branchtrunk.errors import UserError
from branchtrunk.evaluation.sweep import run, statistics
from making import MIXTURE, documented, generated, ingested, mixture, run_variant, stretched_ring, surrogate, waves
from records import RAINFALL, rainfall
from shapes import plates


@cache
def trained(name):
    with TemporaryDirectory() as folder:
        samples = (
            ingested(mixture(), Path(folder), **MIXTURE)
            if name == "mixture"
            else generated(name, train=200, **({"points": 12, "times": 12} if name == "reactor" else {}))
        )
        return branchtrunk.load(run_variant(samples, Path(folder), "linear") / "model")


def test_monte_carlo_on_a_linear_operator_has_the_exact_moments():
    """`s(1)` is the trapezoid rule's sum of a Gaussian process, and so is normal."""
    settings = {
        "vary": {"u": {"normal": [1, 2], "length": 0.2}},
        "draws": 20_000,
        "quantities": {"end": {"mean": "s", "where": {"x": 1}}},
        "exceed": {"end": 1, "s": 1},
    }
    found, x = branchtrunk.sweep(trained("antiderivative"), settings), np.linspace(0, 1, 100)
    deviation = 2 * np.sqrt(np.trapezoid(np.trapezoid(np.exp(-((x[:, None] - x) ** 2) / 0.08), x), x))
    assert [float(found.end_mean), float(found.end_std), float(found.end_exceedance[0])] == pytest.approx(
        [1, deviation, 0.5], rel=0.03
    )
    np.testing.assert_allclose(found.end_quantiles, 1 + deviation * np.array([-1.645, 0, 1.645]), atol=0.06)
    for kind in ("mean", "std", "quantiles", "exceedance"):
        np.testing.assert_allclose(found[f"s_{kind}"][..., -1], found[f"end_{kind}"], atol=1e-5)


def test_streamed_statistics_are_those_of_all_the_predictions_whatever_the_pieces(monkeypatch):
    data, model = mixture(30), trained("mixture")
    quantities = {"top": {"max": "flow", "where": {"direction": "north", "t": [0, 0.5]}}, "low": {"min": "sheet"}}
    settings = {"vary": {"c": [1, 2], "g": "training"}, "draws": 3, "quantities": quantities}
    whole = branchtrunk.sweep(model, settings, data)
    monkeypatch.setattr(run, "PIECE", 7000)
    xr.testing.assert_allclose(branchtrunk.sweep(model, settings, data), whole)
    assert whole.sizes["sample"] == 180 and whole.c.values[:7].tolist() == [1, 1, 1, 2, 2, 2, 1]
    found, fields = branchtrunk.sweep(model, {"quantities": quantities, "quantiles": 0.3}, data), model.predict(data)
    np.testing.assert_allclose(found.top, fields.flow.sel(direction="north", t=slice(0.5)).max(["t", "node"]))
    np.testing.assert_allclose(found.low, fields.sheet.min(["z", "t"]))
    np.testing.assert_allclose(found.flow_std, fields.flow.std("run", ddof=1))
    np.testing.assert_allclose(found.sheet_quantiles[0], fields.sheet.quantile(0.3, "run"), atol=1e-5)


def test_quantiles_of_too_many_values_come_from_a_subset_of_all_samples(monkeypatch):
    monkeypatch.setattr(statistics, "KEPT_VALUES", 500)
    stream = statistics.Statistics(5000, (), (0.5,))
    for piece in np.split(np.arange(5000.0), 10):
        stream.add(piece)
    assert stream.kept == 500 and stream.results()["quantiles"] == pytest.approx(2500, rel=0.1)


def test_quantities_are_taken_on_each_samples_own_mesh(tmp_path):
    model = surrogate(ingested(plates(20), tmp_path), "linear")
    found = branchtrunk.sweep(model, {"quantities": {"east": {"max": "u", "where": {"x": [0.1, 9]}}}}, plates(20))
    np.testing.assert_allclose(found.east, model.predict(plates(20)).u.where(plates(20).x >= 0.1).max("node"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "The sweep gives no u"),
        ({"vary": {"U": 1}}, "vary: 'U' is no input. Did you mean 'u'"),
        ({"vary": {"u": {"uniform": [2, 1]}}}, "vary.u: `uniform` takes the lower bound first"),
        ({"vary": {"u": 1}, "quantities": {"q": {"max": "S"}}}, "quantities.q: 'S' is no output"),
        ({"vary": {"u": 1}, "quantities": {"q": {"max": "s", "where": {"x": 2}}}}, "x = 2.0 is beyond 's'"),
        ({"vary": {"u": 1}, "quantities": {"=q": {"max": "s"}}}, "must begin with a letter"),
        ({"vary": {"u": 1}, "exceed": {"q": 1}}, "exceed: 'q' is no quantity"),
        ({"vary": {"u": {"grid": {"first": 0, "last": 1, "count": 10**7}}}}, "less than or equal to"),
    ],
)
def test_a_fault_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        branchtrunk.sweep(trained("antiderivative"), settings)


def test_the_command_runs_the_docs_example_and_keeps_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained("reactor").model.save(tmp_path / "model")
    Path("sweep.yaml").write_text(documented("sweeps", "yaml"))
    for _ in range(2):
        result = CliRunner().invoke(app, "sweep model sweep.yaml -o out")
        assert "hot_spot: mean 1.0" in result.output and "samples are unlike those of training" in result.output
    assert {path.name for path in Path("out").iterdir()} == {
        "sweep.nc",
        "samples.csv",
        "quantities.png",
        "field_c.png",
        "field_T.png",
        "field_rate.png",
    }
    assert "would be lost" in str(CliRunner().invoke(app, "sweep model sweep.yaml -o model").exception)


def test_labels_from_files_stay_text_in_the_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = waves(20).assign_coords(run=[f"=cmd{k}" for k in range(20)])
    surrogate(ingested(data, tmp_path), "linear").model.save(tmp_path / "model")
    Path("sweep.yaml").write_text(yaml.safe_dump({"files": "runs.nc", "quantities": {"top $": {"max": "u"}}}))
    assert CliRunner().invoke(app, "sweep model sweep.yaml -o out").exit_code == 0
    header, first, *_ = Path("out/samples.csv").read_text().splitlines()
    assert "top $" in header.split(",") and "'=cmd0" in first.split(",")


def by_parameter(folder, x, field, **more):
    """`k` from -1 to 1, to `u = field(k, x)`."""
    k = np.random.default_rng(0).uniform(-1, 1, 300)
    data = xr.Dataset({"k": ("run", k), "u": (("run", "x"), field(k[:, None], x))} | more, {"x": x})
    outputs = [name for name in data.data_vars if name not in ("k", "p")]
    samples = ingested(data, folder, inputs=[name for name in "kp" if name in data], outputs=outputs)
    return run_variant(samples, folder, "linear") / "model"


def test_quantiles_of_an_output_that_spans_decades_are_those_of_the_predictions(tmp_path):
    model = branchtrunk.load(by_parameter(tmp_path, np.linspace(0, 1, 5), lambda k, x: 10 ** (6 * k + x)))
    found = branchtrunk.sweep(model, {"vary": {"k": {"uniform": [-1, 1]}}, "seed": 1})
    expected = model.predict(found[["k"]]).u.quantile([0.05, 0.5, 0.95], "sample")
    np.testing.assert_allclose(found.u_quantiles, expected, rtol=1e-9)


def test_changing_an_input_that_was_constant_in_training_is_flagged(tmp_path):
    folder = by_parameter(tmp_path, np.linspace(0, 1, 5), lambda k, x: k * x, p=("run", np.full(300, 0.3)))
    found = branchtrunk.sweep(branchtrunk.load(folder), {"vary": {"k": 0, "p": [float(np.float32(0.3)), 0.301, 50]}})
    assert found.out_of_distribution.values.tolist() == [False, True, True]


def test_a_mean_is_over_the_domain_however_its_points_are_graded(tmp_path):
    model = branchtrunk.load(by_parameter(tmp_path, np.linspace(0, 1, 30) ** 3, lambda k, x: x + k))
    quantities = {"all": {"mean": "u"}, "near": {"mean": "u", "where": {"x": "1e-3"}}}
    found = branchtrunk.sweep(model, {"vary": {"k": 0}, "quantities": quantities})
    assert [found["all"].item(), found.near.item()] == pytest.approx([0.5, (3 / 29) ** 3], abs=1e-6)


def test_on_each_samples_mesh_it_is_weighted_by_the_cells(tmp_path):
    data, model = plates(20), surrogate(ingested(plates(20), tmp_path), "linear")
    found, run = branchtrunk.sweep(model, {"quantities": {"all": {"mean": "u"}}}, data), data.isel(run=3)
    cells = run.triangles.values[run.triangles.values[:, 0] >= 0]
    (a, b), (c, d) = ((each.values[cells[:, 1:]] - each.values[cells[:, :1]]).T for each in (run.x, run.y))
    by_cell = model.predict(run).u.values[cells].mean(axis=1)
    assert found["all"][3] == pytest.approx(np.average(by_cell, weights=abs(a * d - b * c)))


def test_a_place_without_values_is_refused_and_a_range_skips_it(tmp_path):
    x = np.linspace(0, 1, 11)
    model = branchtrunk.load(by_parameter(tmp_path, x, lambda k, x: np.where(x < 0.25, np.nan, x + k)))
    found = branchtrunk.sweep(model, {"vary": {"k": 0}, "quantities": {"q": {"min": "u", "where": {"x": [0, 0.5]}}}})
    assert found.q.item() == pytest.approx(0.3)
    with pytest.raises(UserError, match="'u' is not predicted at"):
        branchtrunk.sweep(model, {"vary": {"k": 0}, "quantities": {"q": {"max": "u", "where": {"x": 0.1}}}})


def test_a_section_of_a_mesh_needs_nodes_on_it(tmp_path):
    random = np.random.default_rng(0)
    k, (x, y) = random.normal(size=60), random.uniform(size=(2, 40))
    x[:4], y[:4] = 1 - 1e-9 * np.arange(4), [0, 0.3, 0.6, 1]
    data = xr.Dataset({"k": ("run", k), "u": (("run", "node"), k[:, None] + y)}, {"x": ("node", x), "y": ("node", y)})
    model = surrogate(ingested(data, tmp_path, inputs="k"), "linear")

    def highest(**where):
        return branchtrunk.sweep(model, {"vary": {"k": 0}, "quantities": {"q": {"max": "u", "where": where}}}).q.item()

    assert [highest(x=1), highest(x=1, y=[0, 0.7]), highest(x=x[9], y=y[9])] == pytest.approx([1, 0.6, y[9]])
    with pytest.raises(UserError, match=r"form no section at x = 0\.5"):
        highest(x=0.5)


def test_no_samples_are_refused_by_name(tmp_path):
    model, none = surrogate(ingested(waves(), tmp_path), "linear"), waves().isel(run=slice(0))
    for call in (lambda: model.gradient(none, {"max": "u"}), lambda: model.predict_to(tmp_path / "u.nc", none)):
        with pytest.raises(UserError, match="have no samples"):
            call()


def test_a_date_picks_its_time(tmp_path):
    days = np.arange("2020-01-01", "2020-01-21", dtype="M8[D]").astype("M8[ns]")
    model = branchtrunk.load(by_parameter(tmp_path, days, lambda k, _: k + np.arange(20)))
    settings = "{a: {mean: u, where: {x: 2020-01-10}}, b: {max: u, where: {x: [2020-01-02, '2020-01-04']}}}"
    found = branchtrunk.sweep(model, {"vary": {"k": 0}, "quantities": yaml.safe_load(settings)})
    assert [found.a.item(), found.b.item()] == pytest.approx([9, 3])


def test_names_that_the_result_needs_are_refused_and_never_replaced(tmp_path):
    more = {name: ("run", np.arange(300.0)) for name in ("u_mean", "u_upper")}
    model = branchtrunk.load(by_parameter(tmp_path, np.linspace(0, 1, 5), lambda k, x: k * x, **more))
    with pytest.raises(UserError, match="needs the name u_mean"):
        branchtrunk.sweep(model, {"vary": {"k": 0}})
    with pytest.raises(UserError, match="the output 'u_upper'"):
        model.predict(xr.Dataset({"k": 0.0}), level=0.5)


def test_a_record_and_a_faulty_design_are_named(tmp_path):
    with pytest.raises(UserError, match="cannot be a whole record"):
        branchtrunk.sweep(surrogate(ingested(rainfall(), tmp_path, **RAINFALL), "linear"), {}, rainfall())
    data = mixture(3).assign_coords(run=["low", "middle", "high"])
    data["g"][2, 1] = np.nan
    with pytest.raises(UserError, match="in run high, at sensors"):
        branchtrunk.sweep(trained("mixture"), {"vary": {"c": [1, 2]}}, data)


def test_meshes_in_files_are_designs_even_if_every_input_is_varied(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    surrogate(ingested(stretched_ring(20), tmp_path, inputs="a"), "linear").model.save(tmp_path / "model")
    Path("sweep.yaml").write_text("{files: runs.nc, vary: {a: [0, 1]}, quantities: {all: {mean: u}}}")
    assert CliRunner().invoke(app, "sweep model sweep.yaml -o out").exit_code == 0
    assert xr.load_dataset("out/sweep.nc").sizes["sample"] == 40


def test_the_command_draws_what_is_conserved_and_replaces_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = by_parameter(tmp_path, np.linspace(0, 1, 9), lambda k, x: 1 + k * np.sin(2 * np.pi * x))
    settings = "vary: {k: {uniform: [-1, 1]}}\nquantities: {all: {mean: u}}\nquantiles: [0.995, 0.999]\n"
    Path("sweep.yaml").write_text(settings)
    command = f"sweep {model} sweep.yaml -o out"
    assert "99.5% quantile 1, 99.9% quantile 1" in CliRunner().invoke(app, command).output
    Path("out/field_photo.png").touch()
    assert "would be lost" in str(CliRunner().invoke(app, command).exception)
    Path("sweep.yaml").write_text(settings + "vary: {k: 0}")
    assert "line 4 repeats the key 'vary'" in str(CliRunner().invoke(app, command + "2").exception)
