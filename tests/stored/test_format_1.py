"""Files that releases wrote. They are never regenerated: every later release must open them."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import branchtrunk
from branchtrunk.data.layout import SPLITS
from branchtrunk.data.samples import Samples
from records import trajectories

FOLDER = Path(__file__).parent / "format_1"


def test_the_data_opens_whole():
    parts = [Samples.read(FOLDER / "data.nc", split) for split in SPLITS]
    assert [len(each) for each in parts] == [8, 1, 0, 1]
    assert [parts[0].values(field).shape[1:] for field in parts[0].layout.outputs] == [(2, 192), (1, 14), (1, 1)]


@pytest.mark.parametrize("model", ["linear", "kernel", "deeponet", "stacked", "pod", "gated", "modified"])
def test_a_model_predicts_what_it_did(model):
    found = branchtrunk.load(FOLDER / model).predict(Samples.read(FOLDER / "data.nc", "test").dataset)
    expected = xr.load_dataset(FOLDER / "predictions.nc").sel(model=model, drop=True)
    xr.testing.assert_allclose(found.isel(node=slice(0, None, 12)), expected, rtol=1e-3)


def test_a_model_of_windows_still_rolls_out():
    data = trajectories()
    np.testing.assert_allclose(branchtrunk.load(FOLDER / "windowed").rollout(data, 3).u_next, data.u[:, 2:5], atol=1e-7)


@pytest.mark.parametrize("model", ["fno", "stencil", "branches", "deepmm", "pi_deeponet", "pino"])
def test_so_does_each_later_kind_of_model(model):
    """Each is of a tiny reactor."""
    samples = Samples.read(FOLDER / "reactor/data.nc", "test")
    surrogate = branchtrunk.load(FOLDER / "reactor" / model)
    expected = xr.load_dataset(FOLDER / "reactor/predictions.nc").sel(model=model, drop=True)
    xr.testing.assert_allclose(surrogate.predict(samples.dataset), expected, rtol=1e-4, atol=1e-5)
    assert surrogate.model.priors["feed"].modes.shape[1:] == (1, 8)


@pytest.mark.parametrize("path", ["plates/linear", "plates/gno", "plates/gnot", "weather/sfno"])
def test_so_do_models_of_ragged_meshes_and_the_globe_with_their_error_bars_and_flags(path):
    folder = FOLDER / path
    found = branchtrunk.load(folder).predict(Samples.read(folder.parent / "data.nc", "test").dataset, level=0.5)
    expected = xr.load_dataset(folder.parent / "predictions.nc").sel(model=folder.name, drop=True)
    xr.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["pumps", "bars"])
def test_so_do_models_with_categories_complex_values_bounds_amplitudes_levels_and_mesh_flags(name):
    """`inputs.nc` has ordinary samples, and then one that is flagged."""
    folder = FOLDER / name
    found = branchtrunk.load(folder / "kernel").predict(xr.load_dataset(folder / "inputs.nc"), level=0.5)
    xr.testing.assert_allclose(found, xr.load_dataset(folder / "predictions.nc", auto_complex=True), rtol=1e-4)
    assert found.out_of_distribution.values.tolist() == [False, False, True]


@pytest.mark.parametrize("name", ["fixed", "cloud"])
def test_so_do_models_of_mixed_cells_in_blocks_with_values_on_nodes_and_cells(name):
    """Of the two points, the second lies in a hole."""
    folder = FOLDER / "cells" / name
    test, surrogate = Samples.read(folder / "data.nc", "test").dataset, branchtrunk.load(folder / "kernel")
    expected = xr.load_dataset(folder / "predictions.nc")
    xr.testing.assert_allclose(surrogate.predict(test)[["u", "k"]], expected, rtol=1e-4)
    assert test.cell_block.flag_meanings == "left right" and {5, 9} <= {*test.cell_type.values.ravel()}
    at = xr.Dataset(
        {name: ("point", [0.4, 1.5] if "x" in name else [0.4, 0.5]) for name in ("x", "y", "cell_x", "cell_y")}
    )
    assert surrogate.predict(test, at=at).u.isnull().all("run").values.tolist() == [False, True]


def test_data_with_categories_complex_values_and_groups_opens_whole():
    test = Samples.read(FOLDER / "pumps/data.nc", "test")
    assert test.layout.inputs[0].categories == ("brass", "steel") and test.dataset.wave.dtype.kind == "c"
    assert len({*test.groups}) < len(test) and test.weights.mean() == pytest.approx(1)
