"""Runs the blocks of the pages on CalculiX and OpenFOAM with the real solvers. `make test-solvers` turns it on."""

import os
import re
import runpy

import numpy as np
import pytest
import pyvista as pv
import yaml

import branchtrunk
from checkout import shell
from making import ROOT

pytestmark = [
    pytest.mark.pipeline,
    pytest.mark.skipif(not os.environ.get("BRANCHTRUNK_TEST_SOLVERS"), reason="needs `make test-solvers`"),
]


def follow(page, folder):
    """Return the function that solves one more run of the page's example."""
    (folder / "examples").symlink_to(ROOT / "examples")
    printed = ""
    for language, text in re.findall(r"```(\w*)\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL):
        if language == "sh":
            printed = shell(text, folder).stdout
        elif language == "yaml":
            [proposed], [kept] = (yaml.safe_load(each)["studies"].values() for each in (printed, text))
            assert {*kept["data"]["outputs"]} <= {*proposed["data"].pop("outputs")}
            assert proposed["data"].items() <= kept["data"].items()
            (folder / "study.yaml").write_text(text)
    return runpy.run_path(str(ROOT / f"examples/{page}/solve.py"))["solve"]


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_calculix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("calculix", tmp_path)(tmp_path / "check", 9, 2, 0.05)
    found, truth = pv.read("new.vtu"), pv.read("check/job.frd")
    assert found.n_cells == truth.n_cells and {*found.celltypes} == {pv.CellType.QUADRATIC_TETRA}
    nodes = [truth.find_closest_point(each) for each in found.points]
    errors = {name: error(found[name], truth[name][nodes]) for name in ("DISP", "STRESS_Mises")}
    print(errors)
    assert max(errors.values()) < 0.15
    assert "STRESS_Mises_error" in pv.read("results/plate/paraview/worst.vtu").point_data


def test_openfoam(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("openfoam", tmp_path)(tmp_path / "check", 0.12, 1e-5)
    found, truth = branchtrunk.read("new.pvd"), branchtrunk.read("check", times={"first": 0.1})
    assert pv.get_reader("new.pvd").time_values == pytest.approx(truth.time.values)
    np.testing.assert_array_equal(found.cells, truth.cells)
    errors = {name: error(found[name].values, truth[name].values) for name in ("U", "p")}
    print(errors)
    assert max(errors.values()) < 0.05
    assert "U_error" in branchtrunk.read("results/step/paraview/worst.pvd")
