import numpy as np
import pytest
import xarray as xr

from branchtrunk.config.lookup import model_settings
from branchtrunk.training import prepared
from making import MIXTURE, error, generated, held_out_error, ingested, mixture, part, ring, surrogate, waves

QUICK = {"depth": 2, "width": 12, "modes": 6}


def blurred(sizes, samples=60):
    """`u` is a scalar `c` times a smooth `f`, plus the integral of `f`."""
    random = np.random.default_rng(0)
    axes = {dim: xr.DataArray(np.linspace(0, 1, size), dims=dim) for dim, size in sizes.items()}
    c, *a = (xr.DataArray(each, dims="run") for each in random.uniform(0.5, 1.5, (1 + 2 * len(sizes), samples)))
    f = sum(a[2 * k] * np.cos(3 * x) + a[2 * k + 1] * x for k, x in enumerate(axes.values()))
    return xr.Dataset({"f": f, "c": c, "u": c * f + f.assign_coords(axes).integrate(list(sizes))}, axes)


@pytest.mark.parametrize("sizes", [{"x": 31}, {"x": 29, "y": 43}, {"x": 9, "y": 8}, {"x": 6, "y": 5, "z": 12}])
def test_it_learns_with_a_scalar_in_any_dimension(tmp_path, sizes):
    samples = ingested(blurred(sizes), tmp_path, inputs=["f", "c"])
    assert held_out_error(surrogate(samples, "fno", **QUICK), samples) < 0.05


def test_axes_may_come_in_any_order_and_outputs_may_have_components(tmp_path):
    data = blurred({"x": 20, "y": 9})
    data = data.assign(
        f=data.f.transpose("y", "run", "x"),
        w=(data.f * xr.DataArray([1e-3, -1e3], dims="k")).transpose("run", "y", "k", "x"),
    )
    samples = ingested(data, tmp_path, inputs=["f", "c"], outputs=["u", "w"])
    model = surrogate(samples, "fno", **QUICK)
    assert max(held_out_error(model, samples, name) for name in "uw") < 0.05


def test_it_goes_from_space_to_space_and_time():
    samples = generated("heat", points=20, times=8)
    assert held_out_error(surrogate(samples, "fno", steps=300, **QUICK | {"modes": 10}), samples) < 0.05


def test_on_a_finer_grid_it_reads_what_lies_between_its_sensors(tmp_path):
    coarse, fine = blurred({"x": 13, "y": 10}), blurred({"x": 37, "y": 28})
    model, at = surrogate(ingested(coarse, tmp_path, inputs=["f", "c"]), "fno", **QUICK), fine[["x", "y"]]
    fields = model.predict(fine, at=at)
    assert error(fields.u, fine.u) < 1.5 * error(model.predict(coarse).u, coarse.u)
    assert "interpolated_inputs" not in fields.attrs
    nudged = fine.copy(deep=True)
    nudged["f"][:, 1, 1] += 1
    assert abs(model.predict(nudged, at=at).u - fields.u).max() > 1e-2
    xr.testing.assert_allclose(model.predict(nudged).u, model.predict(coarse).u, atol=1e-5)
    backwards = fine.isel(x=slice(None, None, -1))
    xr.testing.assert_allclose(model.predict(backwards, at=backwards[["x", "y"]]).u.sortby("x"), fields.u)


def test_on_a_periodic_axis_it_beats_a_deeponet_on_few_samples_and_at_twice_the_resolution():
    samples = generated("burgers", points=32)
    fno, deeponet = (surrogate(samples, name, augment=False, steps=400) for name in ("fno", "deeponet"))
    assert held_out_error(fno, samples) < held_out_error(deeponet, samples) / 2
    test = part(generated("burgers", points=64), "test").dataset
    assert error(fno.predict(test, at=test[["x"]]).u, test.u) < 2 * held_out_error(fno, samples)


def test_no_moved_samples_are_built_for_its_tables(monkeypatch):
    monkeypatch.setattr(prepared, "moved", lambda *_: pytest.fail("it needs only their shapes"))
    assert surrogate(generated("burgers", points=32), "fno", steps=1).model.layout.symmetries


@pytest.mark.parametrize(
    ("data", "settings", "reason"),
    [
        (waves().assign_coords(x=np.linspace(0, 1, 30) ** 2), {}, "not evenly spaced along x"),
        (ring(), {"inputs": "a"}, "'u' does not lie on a grid"),
        (mixture(), MIXTURE | {"outputs": ["sheet", "total"]}, "'total' does not lie on a grid"),
        (waves(), {"inputs": "a", "outputs": ["u", "f"]}, "lie on different grids"),
    ],
)
def test_what_is_no_even_grid_is_refused(tmp_path, data, settings, reason):
    assert reason in model_settings({"model": "fno"}).refusal(ingested(data, tmp_path, **settings).layout)
