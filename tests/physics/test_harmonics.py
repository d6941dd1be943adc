import numpy as np
import pytest
import torch
from scipy.special import sph_harm_y

from branchtrunk.data.geometry.globe import bands, gauss
from branchtrunk.physics.harmonics import Transform

DEGREES, LONGITUDES = 7, 24
GRIDS = [gauss(12), *((each, bands(each)) for each in (np.arange(-82.5, 90, 15), np.linspace(-90, 90, 13)))]


def harmonic(degree, order, latitude, longitude):
    y = sph_harm_y(degree, abs(order), np.radians(90 - latitude), longitude[:, None]) * np.sqrt(4 * np.pi)
    return y.real if order == 0 else np.sqrt(2) * (y.imag if order < 0 else y.real)


def coefficients(seed=0):
    present = np.arange(DEGREES) >= np.maximum(abs(np.arange(1 - DEGREES, DEGREES))[:, None], 1)
    return torch.tensor(np.random.default_rng(seed).normal(size=(*present.shape, 1)) * present[..., None])


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("grid", GRIDS)
def test_the_transform_is_that_of_scipys_harmonics(grid, closed):
    sphere, longitude = (
        Transform(grid, LONGITUDES + closed, DEGREES, closed),
        np.arange(LONGITUDES + closed) * np.pi / 12,
    )
    for degree, order in ((n, m) for n in range(10) for m in range(-n, n + 1) if abs(m) < DEGREES or not closed):
        field = torch.tensor(harmonic(degree, order, grid[0], longitude))[..., None]
        expected = torch.zeros(2 * DEGREES - 1, DEGREES, 1).double()
        if degree < DEGREES:
            expected[DEGREES - 1 + order, degree] = 1
            torch.testing.assert_close(sphere.synthesis(expected), field, atol=1e-4, rtol=0)
        torch.testing.assert_close(sphere.analysis(field), expected, atol=1e-5, rtol=0)


def test_the_gradient_is_that_of_differences():
    grid, longitude, step = gauss(12), np.arange(LONGITUDES) * np.pi / 12, 1e-6
    unit = torch.zeros(2 * DEGREES - 1, DEGREES, 1).double()
    unit[DEGREES - 1 - 2, 5] = 1
    east, north = Transform(grid, LONGITUDES, DEGREES).gradient(unit)
    here = harmonic(5, -2, grid[0], longitude)
    along = (harmonic(5, -2, grid[0], longitude + step) - here) / step / np.cos(np.radians(grid[0]))
    np.testing.assert_allclose(east[..., 0], along, atol=1e-4)
    np.testing.assert_allclose(
        north[..., 0], (harmonic(5, -2, grid[0] + np.degrees(step), longitude) - here) / step, atol=1e-4
    )


@pytest.mark.parametrize("grid", GRIDS)
def test_a_wind_gives_its_potentials_back(grid):
    sphere, potentials = Transform(grid, LONGITUDES, DEGREES), (coefficients(0), coefficients(1))
    torch.testing.assert_close(sphere.potentials(*sphere.wind(*potentials)), potentials)
