"""Runs that are folders or series of files, from `inspect` to their samples."""

import json
import shutil

import numpy as np
import pytest
import pyvista as pv
import xarray as xr
import yaml

import branchtrunk
from branchtrunk.cli.inspection.text import inspection
from branchtrunk.config.source import Source
from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.data.reading.files import find_files
from branchtrunk.errors import UserError
from making import ROOT, surrogate
from mesh_files import write_collection

SPEEDS, TIMES = np.random.default_rng(0).uniform(1, 2, 8).round(3), (0.5, 2, 10)
SHEET = pv.Plane(i_resolution=4, j_resolution=4).cast_to_unstructured_grid()
SHEET.clear_data()


def state(speed, time, mesh=SHEET):
    mesh = mesh.copy()
    mesh["u"] = speed * time * (1 + mesh.points[:, 0].astype(float))
    return mesh


def save(mesh, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    mesh.save(path)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_text("run,speed\n" + "".join(f"{k},{each}\n" for k, each in enumerate(SPEEDS)))
    return tmp_path


def proposed(*given):
    [study] = yaml.safe_load(inspection(["p.csv", *given]))["studies"].values()
    return study["data"]


def assert_transient(settings):
    data = read_samples(Source.parse(settings)).dataset
    assert data.u.dims == ("run", "time", "node") and data.time.values.tolist() == [*TIMES]
    np.testing.assert_allclose(data.u, data.speed * data.time * (1 + data.x), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "given", "pattern"),
    [
        ("runs/case_{k}/u_{time}.vtu", "runs", "runs/*"),
        ("runs/case_{k}/u_{time}.vtu", "runs/*/*.vtu", "runs/*/u_{time}.vtu"),
        ("out/run{k}_t{time}.vtk", "out", "out/run*_t{time}.vtk"),
    ],
)
def test_inspect_proposes_one_pattern_for_a_file_for_each_time(here, name, given, pattern):
    for k, speed in enumerate(SPEEDS):
        for time in TIMES:
            save(state(speed, time), here / name.format(k=k, time=time))
    data = proposed(given)
    assert data == {"files": ["p.csv", pattern], "sample_dim": "run", "inputs": ["speed"], "outputs": ["u"]}
    assert_transient(data)


@pytest.mark.parametrize("stated", ["pvd", "series", "TimeValue"])
def test_times_come_from_an_index_or_the_files_and_not_from_their_count(here, stated):
    for k, speed in enumerate(SPEEDS):
        folder, listed = here / f"runs/{k}", [(time, f"u_{step}.vtu") for step, time in enumerate(TIMES)]
        for time, name in listed:
            mesh = state(speed, time)
            mesh.field_data.update({stated: [time]} if stated == "TimeValue" else {})
            save(mesh, folder / name)
        (folder / "residuals.csv").write_text("step,r\n1,2\n")
        if stated == "pvd":
            write_collection(folder / "u.pvd", listed[::-1])
        elif stated == "series":
            files = [{"name": name, "time": time} for time, name in listed]
            (folder / "u.vtu.series").write_text(json.dumps({"files": files}))
    assert_transient(proposed("runs/*"))
    assert {each.name for each in find_files({"": ["runs/3"]})[0].parts} >= {name for _, name in listed}
    for times, expected in (
        ("last", 10),
        (2, 2),
        ([10, 0.5], [0.5, 10]),
        ({"first": 1}, [2, 10]),
        ({"every": 2}, [0.5, 10]),
    ):
        assert branchtrunk.read("runs/3", times=times).u.max("node").values == pytest.approx(
            1.5 * SPEEDS[3] * np.array(expected)
        )
    with pytest.raises(UserError, match=r"no time 3\. Its 3 times are 0\.5, 2, 10\."):
        branchtrunk.read("runs/3", times=3)


def test_a_series_may_be_of_any_format_and_in_a_folder_for_each_time(here):
    for time in TIMES:
        (here / f"a/{time}").mkdir(parents=True)
        xr.Dataset({"u": ("x", time * np.arange(3.0))}, {"x": [0.0, 1, 2]}).to_netcdf(f"a/{time}/line.nc")
    data = branchtrunk.read("a/{time}/line.nc")
    xr.testing.assert_equal(data.u, data.time * data.x)


def test_nodes_may_move_in_time_but_cells_may_not_change(here):
    for time in TIMES:
        save(state(1, time, SHEET.scale(time)), here / f"a/u_{time}.vtu")
    assert branchtrunk.read("a").x.max("node").values.tolist() == [0.25, 1, 5]
    save(state(1, 1, SHEET.triangulate()), here / "a/u_11.vtu")
    with pytest.raises(UserError, match=r"at the time 11\. Choose one time"):
        branchtrunk.read("a")
    assert branchtrunk.read("a", times="last").sizes["cell"] == 32


@pytest.mark.parametrize("output", ["u", "k"])
def test_a_mesh_that_moves_in_time_keeps_its_cells_and_is_no_input_unasked(here, output):
    def runs(factor):
        for k, speed in enumerate(SPEEDS):
            for time in TIMES:
                mesh = state(speed, time, SHEET.scale(time * factor**k))
                mesh.cell_data["k"] = np.full(mesh.n_cells, speed * time)
                save(mesh, here / f"runs/{k}/u_{time}.vtu")
        return Source.parse({"files": ["p.csv", "runs/*"], "sample_dim": "run", "inputs": "speed", "outputs": output})

    surrogate(read_samples(runs(1)), "linear").predict_to("new.pvd", xr.Dataset({"speed": 1.5}))
    found = branchtrunk.read("new.pvd")
    assert found.x.max("node").values.tolist() == [0.25, 1, 5] and found.cell_type.values.tolist() == [9] * 16
    expected = 1.5 * found.time * (1 + (found.x if output == "u" else 0 * found.cell_x))
    np.testing.assert_allclose(found[output], expected, rtol=1e-2)
    with pytest.raises(UserError, match="set `mesh: moving`"):
        read_samples(runs(1.1))


@pytest.mark.parametrize(
    ("change", "kind", "coordinates"),
    [
        (lambda k: SHEET, "mesh", "xy"),
        (lambda k: SHEET.scale(1 + k), "moving", "xy"),
        (lambda k: (SHEET.triangulate() if k == 5 else SHEET).scale(1 + k), "cloud", "xy"),
        (lambda k: SHEET.remove_cells([5] if k == 2 else []), "cloud", "xy"),
        (lambda k: SHEET.rotate_y(5 * k), "moving", "xyz"),
        (lambda k: SHEET.rotate_y(5 * k).translate((0, 0, 1)), "moving", "xyz"),
    ],
)
def test_the_files_show_how_their_meshes_differ(here, change, kind, coordinates):
    for k, speed in enumerate(SPEEDS):
        save(state(speed, 1, change(k)), here / f"runs/{k}.vtu")
    [block] = read_samples(Source.parse(proposed("runs"))).layout.outputs[0].blocks
    assert (block.kind, block.coordinates, block.cells) == (kind, (*coordinates,), "cells")


def test_runs_may_list_their_blocks_in_any_order(here):
    for k, speed in enumerate(SPEEDS):
        blocks = [("low", state(speed, 1, SHEET.scale(1 + k))), ("high", state(speed, 1, SHEET.translate((0, 9, 0))))]
        save(pv.MultiBlock(dict(blocks[:: (-1) ** k])), here / f"runs/{k}.vtm")
    data = branchtrunk.read(["p.csv", "runs/*.vtm"])
    assert data.cell_block.flag_meanings == "low high"
    np.testing.assert_array_equal(data.cell_block, np.take_along_axis(data.y.values, data.cells.values[..., 0], 1) > 8)


def test_read_joins_a_table_and_meshes_of_different_sizes(here):
    for k, speed in enumerate(SPEEDS):
        save(state(speed, 1, pv.Plane(i_resolution=1 + k, j_resolution=1)), here / f"runs/job_{k}.vtp")
    data = branchtrunk.read(["p.csv", "runs/*.vtp"])
    assert data.u.count("node").values.tolist() == [4 + 2 * k for k in range(8)]
    np.testing.assert_allclose(data.u, data.speed * (1 + data.x), rtol=1e-6)


def test_steady_runs_that_took_different_numbers_of_steps_are_read_at_their_last(here):
    for k, speed in enumerate(SPEEDS):
        for step, share in ((100, 0.5), (200 + k, 1)):
            mesh = state(speed, share)
            mesh.field_data["TimeValue"] = [step]
            save(mesh, here / f"runs/{k}/u_{step}.vtu")
    settings = proposed("runs")
    assert settings["times"] == "last" and settings["inputs"] == ["speed"]
    data = read_samples(Source.parse(settings)).dataset
    np.testing.assert_allclose(data.u, data.speed * (1 + data.x), rtol=1e-6)


def write_series(here, name="runs/run_{k}/u_{time}.vtu", times=TIMES):
    for k, speed in enumerate(SPEEDS):
        for time in times:
            save(state(speed, time), here / name.format(k=k, time=time))
    return {"files": ["p.csv", "runs/*"], "sample_dim": "run", "inputs": "speed", "outputs": "u"}


def test_a_failed_run_is_named_and_can_be_excluded(here):
    settings = write_series(here, times=(0, 2))
    (here / "runs/run_3/u_2.vtu").unlink()
    with pytest.raises(UserError, match="run_3: has only time 0"):
        read_samples(Source.parse(settings | {"times": "last"}))
    (here / "runs/run_3/u_0.vtu").rename(here / "runs/run_3/log")
    with pytest.raises(UserError, match=r"run_3: holds no file of results.*`exclude`"):
        read_samples(Source.parse(settings | {"files": "runs/*"}))
    assert proposed("runs")["exclude"] == ["run_3"]
    assert branchtrunk.read(["p.csv", "runs/*"], exclude="run_3").run.values.tolist() == [0, 1, 2, 4, 5, 6, 7]


def test_held_out_runs_without_a_table_of_their_own_are_told_the_way(here):
    settings = write_series(here) | {"test_files": "runs/run_7"}
    with pytest.raises(UserError, match=r"run_7: has no variable 'speed'.*split: \{by: COLUMN\}"):
        read_samples(Source.parse(settings))


def test_a_slice_of_the_only_time_is_no_initial_state(here):
    settings = write_series(here) | {"inputs": "u0", "variables": {"u0": "u[0]"}, "files": "runs/*"}
    with pytest.raises(UserError, match=r"`times` leaves one time, so 'u\[0\]' would be"):
        read_samples(Source.parse(settings | {"times": "last"}))
    save(state(1.5, TIMES[0]), here / "start.vtu")
    surrogate(read_samples(Source.parse(settings)), "linear").predict_to("new.nc", "start.vtu")
    np.testing.assert_allclose(xr.load_dataset("new.nc").u.max("node").squeeze(), 2.25 * np.array(TIMES), rtol=1e-2)


def test_numbers_that_count_pieces_are_no_times(here):
    write_series(here, "runs/run_{k}/part{time}.vtu")
    with pytest.raises(UserError, match="not one file for each time"):
        branchtrunk.read("runs/run_1")


def test_a_table_names_folders_by_decimal_and_negative_numbers(here):
    angles = [f"{each:.2f}" for each in np.linspace(-1, 0.75, 8)]
    (here / "p.csv").write_text("run,speed\n" + "".join(f"{a},{b}\n" for a, b in zip(angles, SPEEDS, strict=True)))
    for angle, speed in zip(angles, SPEEDS, strict=True):
        for time in TIMES:
            save(state(speed, time), here / f"runs/aoa_{angle}/u_{time}.vtu")
    assert_transient(proposed("runs"))


def test_one_mesh_file_is_one_run(here):
    save(state(1, 1), here / "a.vtu")
    text = inspection(["a.vtu"])
    assert "This is one run" in text and "sample_dim: sample" in text


def foam_file(path, kind, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"FoamFile {{ version 2.0; format ascii; class {kind}; object {path.name}; }}\n{content}\n")


def test_an_openfoam_case_is_a_folder_with_patches(here):
    shutil.copytree(ROOT / "examples/openfoam/case/system", here / "case/system")
    corners = " ".join(f"({x} {y} {z})" for z in (0, 1) for x, y in ((0, 0), (2, 0), (2, 1), (0, 1)))
    faces = "4(3 7 6 2) 4(0 4 7 3) 4(2 6 5 1) 4(1 5 4 0) 4(0 3 2 1) 4(4 5 6 7)"
    patches = "lid { type wall; nFaces 1; startFace 0; } rest { type wall; nFaces 5; startFace 1; }"
    for name, kind, content in (
        ("points", "vectorField", f"8({corners})"),
        ("faces", "faceList", f"6({faces})"),
        ("owner", "labelList", "6(0 0 0 0 0 0)"),
        ("neighbour", "labelList", "0()"),
        ("boundary", "polyBoundaryMesh", f"2({patches})"),
    ):
        foam_file(here / "case/constant/polyMesh" / name, kind, content)
    for time in TIMES:
        lid = f"lid {{ type fixedValue; value uniform {-time}; }} rest {{ type zeroGradient; }}"
        field = f"dimensions [0 0 0 0 0 0 0]; internalField uniform {time}; boundaryField {{ {lid} }}"
        foam_file(here / f"case/{time}/p", "volScalarField", field)
    inside, lid = branchtrunk.read("case"), branchtrunk.read("case", blocks="lid")
    assert inside.p.values.tolist() == [[0.5], [2], [10]] and (inside.cell_x, inside.cell_y) == (1, 0.5)
    assert lid.p.values.tolist() == [[-0.5], [-2], [-10]] and (lid.cell_x, lid.cell_y) == (1, 1)
    assert len(find_files({"": ["case"]})[0].parts) == 8
    foam_file(here / "case/0/p", "volScalarField", "internalField uniform #eval{ 1 + 1 };")
    with pytest.raises(UserError, match=r"0/p: Unsupported directive eval.* set `times: \{first: 0.5\}`"):
        branchtrunk.read("case")
    assert "times: {first: 0.5}" in inspection(["case"])
    (here / "case/10/p").write_text("")
    with pytest.raises(UserError, match=r"10/p is empty"):
        branchtrunk.read("case")


@pytest.mark.parametrize(
    ("times", "message"), [("end", "expected first, last"), ({"frist": 1}, "Did you mean 'first'")]
)
def test_a_mistake_in_times_is_named(times, message):
    with pytest.raises(UserError, match=f"^times: .*{message}"):
        branchtrunk.read("a.vtu", times=times)
