import netCDF4
import numpy as np
import pytest

from branchtrunk.errors import UserError
from making import read_file, waves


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
