import numpy as np
import pytest
import xarray as xr

from branchtrunk.config.lookup import model_settings
from making import fitted, generated, held_out_error, ingested, surrogate, waves

OPEN = {"steps": "auto", "width": "auto"}


def test_only_sizes_that_are_not_given_are_open():
    assert model_settings({"model": "pod", "steps": 5, "width": "auto"}).auto == (
        "width",
        "basis",
        "weight_decay",
        "points",
    )


def test_few_noisy_samples_get_weight_decay_and_a_wider_network(tmp_path):
    data = waves(40)
    noisy = data.assign(f=data.f + np.random.default_rng(1).normal(size=data.f.shape))
    clean, scarce = (
        fitted(each, "pod", effort=0.05, **OPEN)[0][0].settings
        for each in (generated("poisson", train=600), ingested(noisy, tmp_path))
    )
    assert (clean.weight_decay, scarce.weight_decay) == (0, 0.1)
    assert clean.auto == scarce.auto == ()


@pytest.mark.parametrize(("modes", "basis"), [(20, 64), (100, 128)])
def test_outputs_with_many_modes_get_a_larger_basis(tmp_path, modes, basis):
    random = np.random.default_rng(0)
    f = random.normal(size=(200, modes))
    data = xr.Dataset({"f": (("run", "s"), f), "u": (("run", "x"), f @ random.normal(size=(modes, 150)))})
    assert fitted(ingested(data, tmp_path), "pod", steps=1)[0][0].settings.basis == basis


def test_more_effort_buys_more_accuracy():
    samples = generated("burgers", train=400, points=32)
    little, more = (held_out_error(surrogate(samples, "pod", effort=effort, **OPEN), samples) for effort in (0.05, 0.3))
    assert more < little / 2
