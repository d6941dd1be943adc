import numpy as np
import pytest
import torch
import xarray as xr
from scipy.spatial.transform import Rotation

import branchtrunk
from branchtrunk.data.geometry.globe import gauss
from branchtrunk.models.sfno.settings import wind_pairs
from branchtrunk.models.sfno.spectral import Spectral
from branchtrunk.physics.harmonics import Transform
from making import error, generated, held_out_error, ingested, small, surrogate
from shapes import LATITUDES, weather
from stepping import stepper


def test_the_spectral_layer_commutes_with_rotations():
    """Polynomials in x, y and z can be evaluated in any frame: those of the input, and those fitted to the output."""
    grid, random = gauss(12), np.random.default_rng(0)
    north, east = np.radians(grid[0]), np.arange(24)[:, None] * np.pi / 12
    points = np.stack(
        np.broadcast_arrays(np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)), -1
    ).reshape(-1, 3)
    turned = points @ Rotation.from_rotvec([0.9, -0.4, 0.6]).as_matrix()

    def monomials(at, degree):
        powers = [each for each in np.ndindex(*[degree + 1] * 3) if sum(each) <= degree]
        return (at[:, None] ** powers).prod(axis=2)

    layer, sphere, weights = Spectral(4, 3, 2).double(), Transform(grid, 24, 4), random.normal(size=(20, 3))
    for each in layer.parameters():
        torch.nn.init.normal_(each)
    with torch.no_grad():
        before, after = (
            torch.cat(layer(torch.tensor(monomials(at, 3) @ weights).view(24, 12, 1, 3), sphere), dim=3)
            .view(288, -1)
            .numpy()
            for at in (points, turned)
        )
    expected = monomials(turned, 6) @ np.linalg.lstsq(monomials(points, 6), before)[0]
    np.testing.assert_allclose(after, expected, atol=1e-8)
    assert np.abs(after - before).max(axis=0).min() > 0.1


@pytest.mark.parametrize("kind", LATITUDES)
def test_it_learns_on_each_kind_of_grid(tmp_path, kind):
    model, new = (
        surrogate(ingested(weather(kind), tmp_path), "sfno", depth=1, degrees=4),
        weather(kind, 70).isel(run=slice(60, None)),
    )
    assert error(model.predict(new).u, new.u) < 0.02


def test_levels_scalars_and_land_are_taken_and_it_predicts_the_same_from_a_folder(tmp_path):
    data = weather(longitudes=np.arange(-180, 181, 15.0))
    gain = xr.DataArray(np.linspace(1, 2, 60), dims="run")
    u = (data.u * xr.DataArray([1, -1], {"level": [500.0, 850]}) + gain).where(data.lat != 7.5)
    data = data.assign(gain=gain, u=u.transpose("lon", "run", "level", "lat"))
    model = surrogate(ingested(data, tmp_path, inputs=["f", "gain"]), "sfno", depth=1, degrees=4)
    model.model.save(tmp_path / "model")
    found = branchtrunk.load(tmp_path / "model").predict(data.assign_coords(lon=data.lon + 360))
    xr.testing.assert_allclose(found, model.predict(data), atol=1e-6)
    assert error(found.u, data.u) < 0.05


@pytest.mark.parametrize(
    ("part", "message"),
    [({"lat": slice(2, None)}, "'lat' must have latitudes"), ({"lon": slice(12)}, "'lon' must have longitudes")],
)
def test_a_grid_that_is_not_global_is_refused_with_its_coordinate(tmp_path, part, message):
    assert message in small("sfno").refusal(ingested(weather().isel(part), tmp_path).layout)


def test_winds_as_vectors_and_their_slopes_learn_a_flow_far_better():
    samples = generated("shallow_water", latitudes=8)
    assert wind_pairs(samples.layout.inputs) == wind_pairs(samples.layout.outputs) == [(1, 2)]
    ours, plain = (
        held_out_error(surrogate(samples, "sfno", depth=1, **each), samples, "u_next")
        for each in ({}, {"winds": False, "slopes": 0})
    )
    assert ours < plain / 2


def test_a_step_of_several_seeds_stays_on_its_device():
    assert stepper(generated("shallow_water", latitudes=8), small("sfno"), [0, 1], "meta").ensemble.gradient.is_meta
