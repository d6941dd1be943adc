import netCDF4
import numpy as np
import pytest
import xarray as xr

from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.errors import UserError
from making import read_file, source, waves


@pytest.mark.parametrize(
    ("dtype", "stored", "attrs", "expected"),
    [
        ("f4", [1, netCDF4.default_fillvals["f4"]], {}, [1, np.nan]),
        ("f8", [1, netCDF4.default_fillvals["f8"]], {}, [1, np.nan]),
        ("i2", [1, -32767], {}, [1, np.nan]),
        ("i2", [10, 200], {"scale_factor": 0.5, "valid_range": np.float32([0, 50])}, [5, np.nan]),
        ("i2", [90, 200], {"scale_factor": 0.5, "valid_range": np.float32([0, 50])}, [45, np.nan]),
        ("i1", [-56, -2], {"_Unsigned": "true", "valid_range": np.int8([0, -6])}, [200, np.nan]),
        ("f4", [1, 50], {"valid_range": "low to high"}, [1, 50]),
        ("u1", [1, 255], {}, [1, 255]),
        ("f4", [1, -999], {"missing_value": np.float32(-999)}, [1, np.nan]),
        ("f4", [1, 50], {"valid_range": [0, 10]}, [1, np.nan]),
        ("i2", [10, 200], {"scale_factor": 0.5, "add_offset": 100.0, "valid_max": 100}, [105, np.nan]),
    ],
)
def test_all_that_cf_calls_missing_is_nan(tmp_path, dtype, stored, attrs, expected):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 2)
        variable = file.createVariable("v", dtype, "x")
        variable[:] = stored
        variable.setncatts(attrs)
    np.testing.assert_array_equal(read_file(tmp_path / "a.nc")["v"], expected)


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_an_empty_or_truncated_file_is_named(tmp_path, kind, share):
    path = tmp_path / "cut.nc"
    waves().drop_vars("run").to_netcdf(path, format=kind)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(UserError, match=r"cut\.nc: "):
        read_file(path)


@pytest.mark.parametrize("reading", [{}, {"mask": "real"}])
def test_a_file_with_damaged_values_is_named(tmp_path, reading):
    path, data = tmp_path / "bad.nc", waves()
    data.assign(real=data.u > 0).to_netcdf(path, encoding={"u": {"fletcher32": True}})
    path.write_bytes(path.read_bytes().replace(data.u.values[0].tobytes(), bytes(data.u[0].nbytes)))
    with pytest.raises(UserError, match=r"^[^:]*bad\.nc: cannot be read"):
        read_file(path, **reading)


def test_variables_in_groups_keep_their_names_unless_they_repeat(tmp_path):
    groups = {
        "/": xr.Dataset({"p": ("run", [1, 2])}),
        "fluid": xr.Dataset({"p": (("run", "x"), np.eye(2)), "u": ("x", [3, 4])}, {"x": [0, 1]}, {"viscosity": 0.5}),
        "solid/wall": xr.Dataset({"stress": ("x", [5, 6])}, {"x": [7, 8]}),
    }
    xr.DataTree.from_dict(groups).to_netcdf(tmp_path / "a.nc", engine="netcdf4")
    found = read_file(tmp_path / "a.nc")
    assert {name: each.dims for name, each in found.data_vars.items()} == {
        "p": ("run",),
        "fluid_p": ("run", "fluid_x"),
        "u": ("fluid_x",),
        "viscosity": (),
        "stress": ("solid_wall_x",),
    }
    assert found.stress.sel(solid_wall_x=8) == 6


@pytest.mark.parametrize("grid_in_root", [True, False])
def test_numbered_groups_are_runs(tmp_path, grid_in_root):
    grid = {"x": [0, 0.5, 1]}
    runs = {
        f"runs/case{k}": xr.Dataset({"u": ("x", [0, k, 2 * k])}, {} if grid_in_root else grid, {"f": k})
        for k in range(12)
    }
    xr.DataTree.from_dict(runs | {"/": xr.Dataset(coords=grid if grid_in_root else {})}).to_netcdf(
        tmp_path / "a.nc", engine="netcdf4"
    )
    found = read_samples(source(tmp_path / "a.nc")).dataset.sel(run="case10")
    assert (found.f, found.u.values.tolist(), found.x.values.tolist()) == (10, [0, 10, 20], grid["x"])
