import sys

import h5py
import meshio
import numpy as np
import pytest
import torch
import xarray as xr
import zarr

from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.data.reading.files import File, find_files
from branchtrunk.data.reading.formats import SUFFIXES
from branchtrunk.errors import UserError
from branchtrunk.surrogate.files import open_inputs
from formats import ARRAYS, DATA, DIMS, WRITERS, hdf5_with_a_group_for_each_run, npz_for_each_run
from making import ingested, part, read_file, ring, source, surrogate


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_gives_the_same_samples_and_is_read_again_to_predict(tmp_path, write):
    (folder := tmp_path / "my data").mkdir()
    settings = source(**write(folder))
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    found, expected = read_samples(settings), ingested(DATA, tmp_path)
    for name in ("f", "u", "s", "x"):
        np.testing.assert_allclose(found.dataset[name].transpose(*DATA[name].dims), expected.dataset[name], rtol=1e-14)
    found.write(tmp_path / "data.nc", {})
    model = surrogate(found, "linear")
    files = [file for file in find_files(settings.files) if file.name != "u"]
    with open_inputs(model.model.layout, files, {}) as inputs:
        np.testing.assert_allclose(model.predict(inputs).u, DATA.u, atol=1e-9)
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("write", [npz_for_each_run, hdf5_with_a_group_for_each_run])
def test_each_run_keeps_its_name(tmp_path, write):
    samples = read_samples(source(**write(tmp_path)))
    np.testing.assert_array_equal(samples.dataset.u.sel(run="run10"), DATA.u.sel(run="run10"))


def test_attributes_of_a_run_are_its_parameters(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for k in range(12):
            file.create_group(f"{k:04}").attrs["reynolds"] = k
            file[f"{k:04}/u"] = ARRAYS["u"][k]
            DATA[["u"]].isel(run=k, drop=True).assign_attrs(reynolds=k).to_netcdf(tmp_path / f"{k:04}.nc")
    for files in ("a.h5", "*.nc"):
        samples = read_samples(source(tmp_path / files, inputs="reynolds", dims={"u": "x"}))
        assert samples.dataset.reynolds.values.tolist() == list(map(int, samples.labels))


@pytest.mark.parametrize("suffix", [".vtu", ".vtk"])
def test_mesh_files_are_matched_to_a_table_of_parameters(tmp_path, suffix):
    data = ring(12)
    points = np.column_stack([data.x, data.y, 0 * data.x])
    for k, u in enumerate(data.u.values):
        fields = {
            "point_data": {"u": u, "flow": u[:, None] * [1, 2, 3]},
            "cell_data": {"mean": [u[data.triangles].mean(axis=1)]},
        }
        meshio.write_points_cells(
            tmp_path / f"case_{k:03}{suffix}", points, {"triangle": data.triangles.values}, **fields
        )
    (tmp_path / "p.csv").write_text(
        "run,a,b\n" + "".join(f"{k},{a},{b}\n" for k, (a, b) in reversed([*enumerate(data.a.values)]))
    )
    samples = read_samples(source(tmp_path / "*.*", inputs=["a", "b"], outputs=["u", "flow", "mean"]))
    assert [(each.components, each.coordinates, each.blocks[0].cells) for each in samples.layout.outputs] == [
        (1, ("x", "y"), "cells"),
        (3, ("x", "y"), "cells"),
        (1, ("cell_x", "cell_y"), "cells"),
    ]
    fields = surrogate(samples, "linear").predict(xr.Dataset({"a": 2, "b": 0}))
    np.testing.assert_allclose(fields.u, 2 * data.x + 1, atol=1e-9)


def test_a_test_file_stays_the_test_set(tmp_path):
    np.savez(tmp_path / "a_train.npz", **ARRAYS)
    np.savez(tmp_path / "a_test.npz", **ARRAYS | {"f": 2 * ARRAYS["f"][:3], "u": ARRAYS["u"][:3]})
    samples = read_samples(source(tmp_path / "a_*.npz", test_files=str(tmp_path / "a_test.npz"), **DIMS))
    np.testing.assert_array_equal(part(samples, "test").dataset.f, 2 * ARRAYS["f"][:3])
    assert [len(part(samples, split)) for split in ("train", "validation")] == [11, 1]


def test_axes_without_names_are_never_guessed(tmp_path):
    np.savez(tmp_path / "a.npz", f=np.eye(20), u=np.eye(20))
    with pytest.raises(UserError, match=r"the axes of 'f', of shape \(20, 20\), have no names.*`dims`"):
        read_samples(source(tmp_path / "a.npz"))
    with pytest.raises(UserError, match=r"'f' has the shape \(20, 20\), but `dims` names 4 axes"):
        read_samples(source(tmp_path / "a.npz", dims={"f": ["run", "a", "b", "c"]}))


def test_a_time_coordinate_one_longer_than_the_data_is_sliced_as_the_error_says(tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.update(
            {
                "tensor": ARRAYS["u"][:, None] * np.arange(1, 6)[:, None],
                "t-coordinate": np.arange(6.0),
                "x": ARRAYS["x"],
            }
        )
    settings = {"dims": {"tensor": ["run", "t", "x"]}, "outputs": "tensor"}
    with pytest.raises(UserError, match=r"""'t' has 6 values along t, but 'tensor' has 5\..* t: "t-coordinate\[:5\]"""):
        read_samples(source(tmp_path / "a.hdf5", variables={"f": "tensor[:, 0]", "t": "t-coordinate"}, **settings))
    samples = read_samples(
        source(tmp_path / "a.hdf5", variables={"f": "tensor[:, 0]", "t": "t-coordinate[:5]"}, **settings)
    )
    np.testing.assert_array_equal(samples.dataset.f, samples.dataset.tensor.sel(t=0))


class Runs:
    """Unpickling this would run `Path.touch`."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".pt"])
def test_nothing_is_unpickled(tmp_path, suffix):
    content, path = Runs(tmp_path / "ran"), tmp_path / f"a{suffix}"
    {".npy": np.save, ".npz": np.savez, ".pt": lambda path, each: torch.save(each, path)}[suffix](path, content)
    with pytest.raises(UserError, match=r"unpickling .* save plain"):
        read_file(path)
    assert not content.path.exists()


@pytest.mark.parametrize("suffix", [each[0] for each in SUFFIXES.values()] + [".npz", ".xlsx"])
def test_an_empty_file_is_one_line(tmp_path, suffix):
    (tmp_path / f"a{suffix}").touch()
    with pytest.raises(UserError, match=rf"^[^\n]*a\{suffix}: [^\n]*$"):
        read_file(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("write", [each for each in WRITERS if not each.__name__.startswith(("zarr", "csv"))])
def test_a_truncated_file_is_named(tmp_path, write):
    settings = source(**write(tmp_path))
    path = find_files(settings.files)[-1].path
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(UserError, match=rf"^[^\n]*{path.name}: [^\n]*$"):
        read_samples(settings)


def test_each_hdf5_run_and_bare_zarr_array_is_unpacked_by_its_own_attributes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for k in (1, 2):
            file.create_dataset(f"run{k}/u", data=np.int16([10, -k])).attrs.update(
                scale_factor=k / 2, _FillValue=np.int16(-k)
            )
    np.testing.assert_array_equal(read_file(tmp_path / "a.h5", ["u"]).u, [[5, np.nan], [10, np.nan]])
    zarr.create_array(
        tmp_path / "u.zarr", data=np.array([10, -9]), attributes={"scale_factor": 0.5, "missing_value": -9}
    )
    np.testing.assert_array_equal(read_file(tmp_path / "u.zarr").u, [5, np.nan])


def test_batches_must_have_partners(tmp_path):
    for name, numbers in (("f", (1, 2)), ("u", (1, 3))):
        for k in numbers:
            np.save(tmp_path / f"{name}_{k}.npy", ARRAYS[name] * k)
    with pytest.raises(UserError, match="numbered 2, 3 have no partner"):
        read_samples(source({name: str(tmp_path / f"{name}_*.npy") for name in "fu"}, **DIMS))


def test_a_finer_bare_array_is_not_placed_by_the_step_of_training(tmp_path):
    np.savez(tmp_path / "a.npz", f=ARRAYS["f"], u=ARRAYS["u"])
    np.savez(tmp_path / "new.npz", f=np.ones((2, 39)))
    layout = read_samples(source(tmp_path / "a.npz", axes={"s": {"step": 0.1}}, **DIMS)).layout
    with (
        pytest.raises(UserError, match="has 39 points along s, and not 20"),
        open_inputs(layout, [File(tmp_path / "new.npz")], {}),
    ):
        pass


@pytest.mark.parametrize(
    ("name", "library"),
    [("spreadsheet", "python_calamine"), ("parquet", "pyarrow"), ("modflow", "flopy.utils"), ("grib", "cfgrib")],
)
def test_without_its_library_a_format_names_the_extra(tmp_path, monkeypatch, name, library):
    monkeypatch.delitem(sys.modules, f"branchtrunk.data.readers.{name}", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    (path := tmp_path / f"a{SUFFIXES[name][0]}").touch()
    with pytest.raises(UserError, match="its extra `formats`"):
        read_file(path)
