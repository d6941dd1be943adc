import numpy as np
import pytest
import xarray as xr

from branchtrunk.errors import UserError
from making import MIXTURE, generated, ingested, mixture, surrogate, waves


def test_the_gradient_of_an_integral_is_its_quadrature():
    samples = generated("antiderivative", train=200)
    found = surrogate(samples, "linear").gradient(samples.dataset.isel(sample=0), {"mean": "s", "where": {"x": 1}})
    np.testing.assert_allclose(found.u, np.r_[0.5, np.ones(98), 0.5] / 99, atol=1e-6)
    assert float(found.quantity) == pytest.approx(float(samples.dataset.s[0, -1]))


@pytest.mark.parametrize("model", ["kernel", "deeponet", "fno", "gno"])
def test_it_agrees_with_differences_through_logarithms_and_descending_axes(tmp_path, model):
    data = np.exp(waves()).isel(s=slice(None, None, -1), x=slice(None, None, -1))
    trained, inputs = surrogate(ingested(data, tmp_path), model), data[["f"]].isel(run=slice(3))
    found, push = (
        trained.gradient(inputs, lambda fields: fields["u"][:, 0] ** 2),
        1e-2 * inputs.f * np.cos(2 * inputs.s),
    )
    up, down = (trained.predict(inputs + sign * push).u[:, 0] ** 2 for sign in (1, -1))
    np.testing.assert_allclose((found.f * push).sum("s"), (up - down) / 2, rtol=0.02, atol=1e-4)
    xr.testing.assert_equal(found.s, inputs.s)


def test_every_input_gets_one_and_a_quantity_must_be_a_number(tmp_path):
    trained = surrogate(ingested(mixture(), tmp_path, **MIXTURE), "linear")
    found = trained.gradient(mixture(4), {"max": "total"})
    assert {name: each.dims for name, each in found.items()} == {"f": ("run", "s"), "g": ("run", "z"), "c": ("run",)}
    with pytest.raises(UserError, match="one number for each sample"):
        trained.gradient(mixture(4), lambda fields: fields["sheet"])
