import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from typer.testing import CliRunner

import branchtrunk
from branchtrunk.cli.main import app
from formats import wide_table
from making import ingested, surrogate, waves


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    surrogate(ingested(waves(), tmp_path), "linear").model.save(tmp_path / "model")
    xr.Dataset({"x": [0.25, 9.0]}).to_netcdf("points.nc")


def test_the_command_gives_what_python_gives(tmp_path):
    result = CliRunner().invoke(app, "predict model runs.nc -o out/u.nc --at points.nc")
    assert result.exit_code == 0 and "1 points lie outside" in result.stderr
    loaded = branchtrunk.load("model")
    expected = loaded.predict(waves(), at=xr.load_dataset("points.nc")).assign_attrs(loaded.model.file_attrs)
    written = xr.load_dataset("out/u.nc")
    del written.attrs["branchtrunk_checksum"]
    xr.testing.assert_identical(written, expected)


def test_a_bare_array_is_named_by_its_shape_or_by_the_user(tmp_path):
    for samples, dims in ((7, ""), (20, " --dims f=s,run")):
        np.save("new.npy", waves(samples).f.values.T)
        np.save("points.npy", [0, 2.0])
        assert CliRunner().invoke(app, f"predict model new.npy --at points.npy -o u.nc{dims}").exit_code == 0
        np.testing.assert_allclose(xr.load_dataset("u.nc").u, waves(samples).u[:, [0, -1]])
    assert "does not show which axis is which" in CliRunner().invoke(app, "predict model new.npy -o u.nc").output


def test_other_columns_of_a_table_do_not_reorder_its_rows(tmp_path):
    (tmp_path / "points.csv").write_text("x,z,time\n2,1,5\n0,-1,5\n")
    wide_table().assign(z=range(12, 0, -1)).drop(columns="run").to_csv("new.csv", index=False)
    assert CliRunner().invoke(app, "predict model new.csv --at points.csv -o u.nc").exit_code == 0
    np.testing.assert_allclose(xr.load_dataset("u.nc").u, waves(12).u[:, [-1, 0]])


def test_help_imports_nothing_heavy():
    code = "import sys, branchtrunk.cli.main; print(*{'numpy', 'pydantic', 'torch'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere runs.nc -o u.nc", "nowhere: is not a surrogate"),
        ("model nothing.nc -o u.nc", "no file matches 'nothing.nc'"),
        ("model points.nc -o u.nc", "The inputs have no variable 'f'"),
        ("model runs.nc -o ./runs.nc", "runs.nc: is also an input"),
        ("model runs.nc -o u.txt", "u.txt: its ending chooses the format"),
        ("model runs.nc -o model", "model: is a folder"),
    ],
)
def test_a_fault_gives_one_line_and_changes_no_file(tmp_path, arguments, message):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    result = CliRunner().invoke(app, f"predict {arguments}")
    assert result.exit_code == 1 and result.output.startswith(f"error: {message}") and result.output.count("\n") == 1
    assert files() == before
