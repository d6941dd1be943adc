import numpy as np
import pytest
import xarray as xr

from branchtrunk.errors import UserError
from making import generated, ingested, waves


def period(data, folder, **settings):
    return ingested(data, folder, **settings).layout.outputs[0].blocks[-1].period


@pytest.mark.parametrize(
    ("problem", "expected"), [("burgers", 2 * np.pi), ("antiderivative", None), ("poisson", None), ("heat", None)]
)
def test_only_an_axis_that_wraps_round_is_found_periodic(tmp_path, problem, expected):
    samples = generated(problem)
    inputs, outputs = (field.name for field in samples.layout.fields)
    found = period(samples.dataset.drop_vars("split"), tmp_path, sample_dim="sample", inputs=inputs, outputs=outputs)
    assert found == (expected and pytest.approx(expected))


def test_a_repeated_end_point_is_not_counted_twice_and_noise_is_not_periodic(tmp_path):
    x, phase = np.linspace(0, 3, 31), np.random.default_rng(0).uniform(0, 7, (60, 1))
    data = xr.Dataset({"f": ("run", phase[:, 0]), "u": (("run", "x"), np.sin(2 * np.pi * x / 3 + phase))}, {"x": x})
    assert period(data, tmp_path) == pytest.approx(3)
    assert period(data, tmp_path, periodic=[]) is None
    assert period(data.assign(u=data.u.copy(data=np.random.default_rng(0).normal(size=(60, 31)))), tmp_path) is None


def test_a_user_can_declare_one(tmp_path):
    assert period(waves(), tmp_path, periodic="x") == pytest.approx(2 * 30 / 29)
    with pytest.raises(UserError, match=r"periodic: 'X' is no axis of a grid. Did you mean 'x'"):
        period(waves(), tmp_path, periodic="X")
