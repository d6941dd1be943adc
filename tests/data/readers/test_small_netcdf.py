import numpy as np
import pytest
import xarray as xr

from branchtrunk.data.netcdf import open_netcdf, write_netcdf
from branchtrunk.data.readers.small_netcdf import read_small


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_small_file_reads_as_it_does_lazily(tmp_path, kind):
    data = xr.Dataset(coords={"x": ("x", [0.5, 1], {"units": "m"}), "depth": ("x", [2.0, 3]), "run": "first"})
    data = data.assign(u=("x", [1, np.nan]), open=("x", [True, False]), steel=("x", ["a", "316L"]), load=2)
    data = data.assign(t=("x", [1, 2], {"units": "days since 2000-01-01"})).assign_attrs(speed=3.5)
    data = data.assign(m=(("one", "x"), np.array([[1, 2]], ">f4")))
    packing = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}
    data.to_netcdf(tmp_path / "a.nc", format=kind, encoding={"u": packing})
    with open_netcdf(tmp_path / "a.nc") as lazy:
        found = read_small(tmp_path / "a.nc")
        xr.testing.assert_identical(found, lazy)
        assert ([*found.data_vars], [*found.coords]) == ([*lazy.data_vars], [*lazy.coords])
        for name, each in lazy.variables.items():
            assert (found[name].dtype, found[name].encoding["dtype"]) == (each.dtype, each.encoding["dtype"])
    assert packing.items() <= found.u.encoding.items()


@pytest.mark.parametrize(("name", "values"), [("u", [1j]), ("L/D", [1.0]), ("u", np.zeros(2**19, "i1"))])
def test_any_other_file_is_left_to_xarray(tmp_path, name, values):
    write_netcdf(xr.Dataset({name: ("x", values)}), tmp_path / "a.nc")
    assert read_small(tmp_path / "a.nc") is None
