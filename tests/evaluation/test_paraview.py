import json

import numpy as np
import pytest
import pyvista as pv
import xarray as xr

from branchtrunk.evaluation.paraview import write_extremes
from branchtrunk.ownership.recognition import is_recognised
from making import ingested, run_study
from shapes import plates


def extremes(data, results, **settings):
    study = run_study(ingested(data, results, **settings), results / "s", ["linear"])
    write_extremes(study / "data.nc", study / "best", study / "paraview")
    assert all(is_recognised(each, results) for each in (study / "paraview").rglob("*.*"))
    return study


def test_the_worst_case_has_the_reported_error_its_truth_and_its_band(tmp_path):
    study = extremes(plates(40), tmp_path, split={"calibration": 0.25})
    median, worst = (pv.read(study / "paraview" / name) for name in ("median.vtu", "worst.vtu"))
    reported = json.loads((study / "linear/metrics.json").read_bytes())["outputs"]["u"]["relative_l2_worst"]
    assert median.field_data["relative_l2"] < worst.field_data["relative_l2"][0] == pytest.approx(reported)
    run = plates(40).sel(run=int(worst.field_data["run"][0]))
    np.testing.assert_array_equal(worst["u_truth"], run.u.dropna("node"))
    np.testing.assert_array_equal(worst["u_error"], worst["u_prediction"] - worst["u_truth"])
    assert worst.n_cells == (run.triangles[:, 0] >= 0).sum()
    assert (worst["u_lower"] < worst["u_prediction"]).all() and (worst["u_prediction"] < worst["u_upper"]).all()


def test_a_case_in_time_is_a_series_and_keeps_a_descending_axis_in_place(tmp_path):
    data = xr.Dataset({"f": ("run", np.linspace(1, 2, 12))}, {"t": [0.0, 0.5], "z": [3.0, 2, 1]})
    study = extremes(data.assign(u=data.f * (1 + data.t) * data.z), tmp_path)
    reader = pv.get_reader(study / "paraview/worst.pvd")
    reader.set_active_time_value(0.5)
    found = reader.read()[0]
    for name in ("u_truth", "u_prediction"):
        np.testing.assert_allclose(found[name], 1.5 * found.field_data["f"] * found.points[:, 2], rtol=1e-4)
