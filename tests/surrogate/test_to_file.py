import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import pyvista as pv
import xarray as xr
from typer.testing import CliRunner

from branchtrunk.cli.main import app
from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.data.writing import formats
from branchtrunk.errors import UserError
from making import MIXTURE, ROOT, ingested, mixture, read_file, ring, source, surrogate, waves
from records import STEPPING, trajectories
from shapes import plates

RUNS = 12


def part(columns=3, width=1.0):
    """Hexahedra, of which the first is a polyhedron, and a triangle on top."""
    grid = pv.ImageData(dimensions=(columns + 1, 3, 3), spacing=(width / columns, 0.5, 0.5)).cast_to_unstructured_grid()
    rows = grid.cell_connectivity.reshape(-1, 8)[:, [0, 1, 3, 2, 4, 5, 7, 6]]
    faces = rows[0][[[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]]
    cells = [31, 6, *np.c_[[4] * 6, faces].flat, *np.c_[[8] * (len(rows) - 1), rows[1:]].flat, 3, *rows[-1, 4:7]]
    return pv.UnstructuredGrid(cells, [42, *[12] * (len(rows) - 1), 5], grid.points.astype(float))


def sheet(columns=3, width=1.0):
    return pv.Plane(center=(width / 2, 0.5, 0), i_size=width, i_resolution=columns, j_resolution=3).triangulate()


def solved(mesh, load):
    mesh = mesh.cast_to_unstructured_grid()
    mesh.clear_data()
    mesh.point_data["p"] = load * (1 + mesh.points[:, 1])
    mesh.cell_data["p"] = load * (2 + mesh.cell_centers().points[:, 1])
    mesh.cell_data["U"] = load * np.tile([1.0, 2, 3], (mesh.n_cells, 1))
    return mesh


MESHES = {
    "mesh": lambda run: (3, 1),
    "moving": lambda run: (3, 1 + run % 5 / 10),
    "cloud": lambda run: (3 + run % 4, 1),
}


def trained(folder, shape, kind, outputs):
    (folder / "runs.csv").write_text("run,load\n" + "".join(f"{run},{1 + run / RUNS}\n" for run in range(RUNS)))
    for run in range(RUNS):
        solved(shape(*MESHES[kind](run)), 1 + run / RUNS).save(folder / f"case_{run}.vtu")
    files = {"": [str(folder / "runs.csv"), str(folder / "case_*.vtu")]}
    samples = read_samples(source(files, inputs="load", outputs=outputs))
    assert {block.kind for block in samples.layout.blocks} == {kind}
    return surrogate(samples, "linear")


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("flat"), sheet, "cloud", ["p"])


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return surrogate(ingested(mixture(24), tmp_path_factory.mktemp("mixed"), **MIXTURE), "linear")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(folder):
    return sorted(each.relative_to(folder).as_posix() for each in folder.rglob("*") if each.is_file())


@pytest.mark.parametrize(
    ("kind", "outputs"),
    [
        ("mesh", ["p", "cell_p", "U"]),
        ("moving", ["p", "cell_p", "U"]),
        ("cloud", ["p", "cell_p", "U"]),
        ("cloud", ["U"]),
    ],
)
def test_a_table_and_fresh_meshes_come_back_as_those_meshes(tmp_path, kind, outputs):
    model = trained(tmp_path, part, kind, outputs)
    meshes = {"7": part(3, 1.15), "8": part(3, 1.25)} if kind == "moving" else {"7": part(4), "8": part(5)}
    for label, mesh in meshes.items():
        mesh.save(f"new_{label}.vtu")
    (tmp_path / "new.csv").write_text("run,load\n8,1.6\n7,1.2\n")
    (tmp_path / "one.csv").write_text("load\n1.2\n")
    notes = model.predict_to("out.vtu", ["new.csv", "new_*.vtu"])
    assert not any("outside" in note for note in notes)
    model.predict_to("one.vtu", ["one.csv", "new_7.vtu"])
    for name, label, load in (("out_7", "7", 1.2), ("out_8", "8", 1.6), ("one", "7", 1.2)):
        found, truth = pv.read(f"{name}.vtu"), solved(meshes[label], load)
        np.testing.assert_array_equal(found.points, truth.points)
        np.testing.assert_array_equal(found.celltypes, truth.celltypes)
        np.testing.assert_allclose(found.compute_cell_sizes()["Volume"], truth.compute_cell_sizes()["Volume"])
        for output in outputs:
            place, array = "point_data" if output == "p" else "cell_data", output.removeprefix("cell_")
            np.testing.assert_allclose(getattr(found, place)[array], getattr(truth, place)[array], rtol=0.1)
    if kind == "moving":
        part(4).save("finer.vtu")
        with pytest.raises(UserError, match="other cells than the meshes of training"):
            model.predict_to("out.vtu", ["one.csv", "finer.vtu"])


def test_a_surface_comes_back_as_polygons_with_its_blocks(tmp_path, flat):
    (tmp_path / "one.csv").write_text("load\n1.5\n")
    sheet(5).save("new.stl")
    pv.MultiBlock({"left": sheet(2, 0.5), "right": sheet(3, 0.5).translate((0.5, 0, 0))}).save("new.vtm")
    assert flat.predict_to("out.vtp", ["one.csv", "new.stl"]) == []
    np.testing.assert_array_equal(pv.read("out.vtp").faces, pv.read("new.stl").faces)
    flat.predict_to("out.vtp", "one.csv", at="new.vtm")
    found = pv.read("out.vtp")
    assert [*found.field_data["cell_block_names"][found["cell_block"]]] == ["left"] * 12 + ["right"] * 18
    np.testing.assert_allclose(found["p"], 1.5 * (1 + found.points[:, 1]), rtol=0.1)


def test_a_mesh_that_leaves_the_plane_of_training_is_refused(tmp_path, flat):
    (tmp_path / "new.csv").write_text("run,load\n1,1.5\n2,1.5\n")
    sheet().save("new_1.stl")
    sheet(4).rotate_x(20).save("new_2.stl")
    for inputs, at in ((["new.csv", "new_*.stl"], None), (["new.csv", "new_2.stl"], None), ("new.csv", "new_2.stl")):
        with pytest.raises(UserError, match="trained on flat data at z = 0"):
            flat.predict_to("out.nc", inputs, at)


def test_times_make_a_series_and_a_shorter_one_leaves_nothing_stale(tmp_path, mixed):
    inputs = mixture(24).isel(run=0)
    expected = mixed.predict(inputs)
    assert "a .pvd file lists one for each time" in mixed.predict_to("out.vtu", inputs)[0]
    reader = pv.get_reader("out.pvd")
    assert reader.time_values == expected.t.values.tolist()
    reader.set_active_time_point(3)
    found = reader.read()[0]
    np.testing.assert_array_equal(found["flow"], np.pad(expected.flow[3], [(0, 0), (0, 1)]))
    assert found.n_cells == inputs.sizes["cell"] and found.field_data["total"] == expected.total.values
    np.testing.assert_array_equal(pv.read("out.sheet_times/0003.vtu").points[:, 2], expected.z)
    (tmp_path / "out_times/0009.vtu").write_text("The user's own.")
    mixed.predict_to("out.pvd", inputs, at=xr.Dataset({"t": [0.1, 0.2]}))
    assert names(tmp_path / "out_times") == ["0000.vtu", "0001.vtu", "0009.vtu"]


def test_the_steps_of_a_rollout_are_times(tmp_path):
    model = surrogate(ingested(trajectories(), tmp_path, **STEPPING), "linear")
    model.predict_to("out.pvd", trajectories().isel(run=0), steps=3)
    assert pv.get_reader("out.pvd").time_values == [1, 2, 3]


def boxes(logical):
    z, y, x = np.linspace(3, 0, 4), np.linspace(0, 2, 3), np.linspace(0, 1, 5)
    data = xr.Dataset({"f": ("run", np.linspace(1, 2, 12))}, {"z": z, "y": y, "x": x})
    data["u"] = data.f * (data.z + 10 * data.y + 100 * data.x)
    if not logical:
        return data
    places = {
        name: (("k", "j", "i"), each.values)
        for name, each in zip("zyx", xr.broadcast(data.z, data.y, data.x), strict=True)
    }
    return xr.Dataset({"f": data.f, "u": (("run", "k", "j", "i"), data.u.values)}, places)


@pytest.mark.parametrize("logical", [False, True])
def test_a_grid_becomes_cells_that_fill_it(tmp_path, logical):
    model = surrogate(ingested(boxes(logical), tmp_path), "linear")
    model.predict_to("out.vtu", xr.Dataset({"f": 1.5}))
    found = pv.read("out.vtu")
    np.testing.assert_allclose(found["u"], 1.5 * found.points @ [100, 10, 1], atol=1e-3)
    np.testing.assert_allclose(found.compute_cell_sizes()["Volume"], 0.25)
    assert "has the surface" in model.predict_to("out.vtp", xr.Dataset({"f": 1.5}))[0]
    assert pv.read("out.vtp").area == pytest.approx(22)


def test_a_cloud_loses_its_padding_and_keeps_its_triangles(tmp_path):
    data = plates(12)
    model = surrogate(ingested(data, tmp_path), "linear")
    inputs = data.isel(run=[0, 1]).assign_coords(run=["../a", "é <b>"])
    model.predict_to("new/out.vtu", inputs)
    model.predict_to("new/bare.vtp", inputs.drop_vars("triangles").isel(run=0))
    assert names(tmp_path / "new") == ["bare.vtp", "out__._a.vtu", "out_é__b_.vtu"]
    found, own = pv.read("new/out_é__b_.vtu"), inputs.isel(run=1)
    np.testing.assert_array_equal(found.cell_connectivity, own.triangles.values[own.triangles >= 0])
    np.testing.assert_array_equal(found["u"], model.predict(inputs).u[1].dropna("node"))
    assert found.field_data["run"][0] == "é <b>"
    assert pv.read("new/bare.vtp").n_verts == inputs.x[0].count()


def test_a_complex_output_with_an_odd_name_has_two_arrays(tmp_path):
    name, data = 'u <v> & "é"', waves(12)
    data.assign({name: data.u * (1 + 2j)}).to_netcdf("runs.nc", auto_complex=True)
    surrogate(read_samples(source("runs.nc", outputs=name)), "linear").predict_to("out.vtu", data.isel(run=0))
    found = pv.read("out.vtu")
    np.testing.assert_allclose([found[f"{name}_real"], found[f"{name}_imag"] / 2], [data.u[0]] * 2, atol=1e-4)


def test_a_table_is_read_back_and_holds_no_formula(tmp_path, mixed):
    inputs = mixture(24).isel(run=[0, 1]).assign_coords(run=["a", "=1+1"])
    mixed.predict_to("out.csv", inputs)
    assert pd.read_csv("out_=1+1.csv").run[0] == "'=1+1"
    found = read_file(tmp_path / "out_a.csv", sample_dim="run").squeeze("run").sortby(["x", "y"])
    expected = mixed.predict(inputs).isel(run=0).sortby(["x", "y"])
    np.testing.assert_allclose(found.flow_north, expected.flow.sel(direction="north"), rtol=1e-12)
    np.testing.assert_allclose(found.total, expected.total, rtol=1e-12)
    assert [*pd.read_csv("out.sheet_a.csv")] == ["run", "z", "t", "sheet"]


def test_scalars_share_one_table(tmp_path):
    data = waves(12).assign(u=lambda data: data.u[:, 5].drop_vars("x").assign_attrs(units="m"))
    model = surrogate(ingested(data, tmp_path), "linear")
    model.predict_to("out.csv", data)
    np.testing.assert_allclose(pd.read_csv("out.csv", index_col="run")["u (m)"], model.predict(data).u)


@pytest.mark.parametrize("ending", [".vtu", ".pvd", ".csv"])
def test_only_unchanged_outputs_are_replaced_and_all_or_none_appear(tmp_path, ending):
    model = surrogate(ingested(ring(12), tmp_path, inputs="a"), "linear")
    inputs, second = ring(2), tmp_path / f"out_1{ending}"
    model.predict_to(f"out{ending}", inputs)
    model.predict_to(f"out{ending}", inputs)
    with pytest.raises(UserError, match="is also an input"):
        model.predict_to(f"out{ending}", inputs, at=second)
    second.write_bytes(second.read_bytes().replace(b"0", b"1", 1))
    before = {name: (tmp_path / name).read_bytes() for name in names(tmp_path)}
    with pytest.raises(UserError, match=f"out_1{ending}: exists"):
        model.predict_to(f"out{ending}", ring(3, seed=1))
    assert {name: (tmp_path / name).read_bytes() for name in names(tmp_path)} == before


@pytest.mark.parametrize(("name", "message"), [("out.vtk", r"must end in .nc, .vtu"), ("out.pvd", "extra `formats`")])
def test_the_ending_is_judged_before_anything_is_read(monkeypatch, name, message):
    monkeypatch.setattr(formats, "has_pyvista", lambda: False)
    assert message in CliRunner().invoke(app, ["predict", "no_model", "no_inputs", "-o", name]).output


def test_only_the_writer_of_vtk_files_imports_vtk():
    modules = (
        "import sys, branchtrunk.data.writing.table, branchtrunk.data.writing.series, branchtrunk.ownership.file_set"
    )
    check = "assert not {'pyvista', 'vtkmodules'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", f"{modules}; {check}"], check=True, cwd=ROOT / "workflow")
