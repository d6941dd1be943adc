"""Mesh files against VTK's own readers, and against what its writers were given."""

import subprocess
import sys
import zipfile

import meshio
import numpy as np
import pytest
import pyvista as pv
from vtkmodules.vtkIOParallel import vtkEnSightWriter

import branchtrunk
from branchtrunk.errors import UserError
from making import ROOT
from mesh_files import (
    ENCODINGS,
    KINDS,
    box,
    hexahedra,
    mixed,
    surface,
    with_arrays,
    write_collection,
    write_exodus,
    write_xml,
    written,
)

REAL = ROOT.parent / "shared/data/solver_files"
real = pytest.mark.skipif(not REAL.is_dir(), reason="needs the public files, which are no part of the project")


def assert_same(data, mesh, rtol=0):
    """The points, the cells and every array."""
    for name, values in mesh.point_data.items():
        np.testing.assert_allclose(data[name].values.reshape(values.shape), values, rtol=rtol, err_msg=name)
    for name, values in mesh.cell_data.items():
        ours = data[f"cell_{name}" if name in mesh.point_data else name]
        np.testing.assert_allclose(ours.values.reshape(values.shape), values, rtol=rtol, err_msg=name)
    if "node" not in data.dims:
        grid = np.stack(np.meshgrid(data.z, data.y, data.x, indexing="ij")[::-1], axis=3)
        return np.testing.assert_allclose(grid.reshape(-1, 3), mesh.points)
    points = np.column_stack([data.get(name, 0 * data.x) for name in "xyz"])
    np.testing.assert_allclose(points, mesh.points, rtol=rtol)
    grid = mesh.cast_to_unstructured_grid()
    assert data.cell_type.values.tolist() == grid.celltypes.tolist()
    for k in range(0, mesh.n_cells, 1 + mesh.n_cells // 20):
        cell, row = grid.get_cell(k), data.cells.values[k]
        listed = [each for face in cell.faces for each in face.point_ids] if cell.type == 42 else cell.point_ids
        assert row[row >= 0].tolist() == listed
    return None


@pytest.mark.parametrize("suffix", KINDS)
def test_every_encoding_of_vtks_xml_gives_each_array_under_its_name(tmp_path, suffix):
    mesh = with_arrays(KINDS[suffix][1]())
    for encoding in ENCODINGS if suffix == ".vtu" else ENCODINGS[::6]:
        path = write_xml(mesh, tmp_path / f"a{suffix}", *encoding)
        assert_same(branchtrunk.read(path), mesh, rtol=1e-6 * (encoding[0] == "Ascii"))


@pytest.mark.parametrize("settings", [{"FileTypeToASCII": None}, {"FileTypeToBinary": None}])
@pytest.mark.parametrize("version", [42, 51])
@pytest.mark.parametrize("make", [mixed, surface, box])
def test_legacy_files(tmp_path, make, version, settings):
    path = written(
        "vtkIOLegacy.vtkDataSetWriter", with_arrays(make()), tmp_path / "a.vtk", FileVersion=version, **settings
    )
    assert_same(branchtrunk.read(path), pv.read(path))


def test_vtkhdf_stl_ply_xdmf_and_ensight(tmp_path):
    mesh = with_arrays(hexahedra())
    for name in ("a.vtkhdf", "a.hdf"):
        assert_same(branchtrunk.read(written("vtkIOHDF.vtkHDFWriter", mesh, tmp_path / name)), mesh)
    for binary in (False, True):
        pv.Sphere().save(tmp_path / "a.stl", binary=binary)
        assert_same(branchtrunk.read(tmp_path / "a.stl"), pv.read(tmp_path / "a.stl"))
    flat = pv.Plane().triangulate()
    flat.clear_data()
    flat["u"] = flat.points[:, 0].astype(float) ** 2
    for name in ("a.ply", "a.xdmf"):
        meshio.write_points_cells(
            tmp_path / name, flat.points, {"triangle": flat.regular_faces.astype("i4")}, {"u": flat["u"]}
        )
        assert_same(branchtrunk.read(tmp_path / name), flat)
    mesh.cell_data["BlockId"] = np.ones(mesh.n_cells, dtype=np.int32)
    writer = vtkEnSightWriter()
    writer.SetFileName(str(tmp_path / "e"))
    writer.SetInputData(mesh)
    writer.Write()
    writer.WriteCaseFile(1)
    [case] = tmp_path.glob("*.case")
    assert_same(branchtrunk.read(case), pv.read(case)[0])


def test_all_pieces_are_read_and_ghost_cells_once(tmp_path):
    mesh = with_arrays(hexahedra())
    for k, cells in enumerate((range(14), range(10, 24))):
        piece = mesh.extract_cells(cells, pass_cell_ids=False, pass_point_ids=False)
        piece.cell_data["vtkGhostType"] = np.isin(cells, (12, 13) if k == 0 else (10, 11)).astype(np.uint8)
        write_xml(piece, tmp_path / f"{k}.vtu", "Ascii")
    first, second = ((tmp_path / f"{k}.vtu").read_text() for k in range(2))
    pieces = first[: first.index("</UnstructuredGrid>")] + second[second.index("<Piece") :]
    (tmp_path / "a.vtu").write_text(pieces)
    np.testing.assert_allclose(branchtrunk.read(tmp_path / "a.vtu").k, mesh["k"])


def test_blocks_are_chosen_by_name_and_boundaries_are_left_out(tmp_path):
    left, right = with_arrays(hexahedra()), with_arrays(mixed(), 2)
    del right.point_data["b"]
    right.field_data["load"] = [3.5]
    walls = pv.MultiBlock({"Wing top": with_arrays(surface()), "floor": pv.Plane()})
    pv.MultiBlock({"left": left, "right": right, "walls": walls}).save(path := tmp_path / "a.vtm")
    data = branchtrunk.read(path)
    assert data.cell_block.values.tolist() == [0] * 24 + [1] * 4 and data.cell_block.flag_meanings == "left right"
    np.testing.assert_array_equal(data.b, [*left["b"], *[np.nan] * right.n_points])
    np.testing.assert_allclose(data.cell_x[24], right.get_cell(0).center[0])
    assert data["load"] == 3.5
    assert data.other_blocks == "Wing top, floor"
    for name in ("wing top", "walls/W*", ["Wing_top"]):
        assert_same(branchtrunk.read(path, blocks=name), walls[0])
    assert branchtrunk.read(path, blocks="walls").sizes["cell"] == walls[0].n_cells + 100
    with pytest.raises(UserError, match=r"no block 'flor'.*It has: left, right, Wing top, floor"):
        branchtrunk.read(path, blocks="flor")


def test_exodus_gives_every_time_on_one_mesh_that_does_not_move(tmp_path):
    data = branchtrunk.read(write_exodus(tmp_path / "a.e"))
    assert data.time.values.tolist() == [0, 0.5, 2] and data.x.values.tolist() == [0, 1, 2, 0, 1, 2]
    assert data.cells.values.tolist() == [[0, 1, 4, 3], [1, 2, 5, 4]]
    np.testing.assert_array_equal(data["T"], data.time * data.x)
    np.testing.assert_array_equal(data.DISPL[..., 0], data.time * (1 + 0 * data.x))
    assert data.energy.values.tolist() == [10, 11, 12]
    assert branchtrunk.read(tmp_path / "a.e", times="last").energy == 12


def test_tecplot_zones_at_several_times_with_units_repeats_and_fortrans_exponents(tmp_path):
    zone = (
        'ZONE T="at {0}", STRANDID=1, SOLUTIONTIME={0}.5, I=2, J=2, DATAPACKING=BLOCK\n0 1 0 1\n2*0 2*3\n4*{0}.0D+02\n'
    )
    (tmp_path / "a.dat").write_text('VARIABLES = "x [m]", "y [m]", "u"\n' + zone.format(2) + zone.format(1))
    data = branchtrunk.read(tmp_path / "a.dat")
    assert data.time.values.tolist() == [1.5, 2.5] and data.u.values.tolist() == [[100] * 4, [200] * 4]
    assert data.x.values.tolist() == [0, 1, 0, 1] and data.y.values.tolist() == [0, 0, 3, 3]
    (tmp_path / "a.dat").write_text('VARIABLES = "r", "s", "u"\n' + zone.format(1))
    with pytest.raises(UserError, match="none of its variables is called X"):
        branchtrunk.read(tmp_path / "a.dat")


def test_calculix_steps_that_share_a_time_and_results_on_some_nodes(tmp_path):
    def block(heading, rows):
        lines = (f" -1{node:10}" + "".join(f"{each:12.5E}" for each in row) for node, row in rows.items())
        return "\n".join([heading, *lines, " -3\n"])

    text = "    1C\n" + block(f"    2C{4:30}{1:38}", dict(enumerate(np.eye(4, 3), 1)))
    text += f"    3C{1:30}{1:38}\n -1{1:10}    3    0    1\n -2{1:10}{2:10}{3:10}{4:10}\n -3\n"
    for step, nodes in ((1, (1, 2, 3, 4)), (2, (2, 4))):
        heading = f"  100CL  10{step} 1.000000000{len(nodes):12}{0:22}{step:5}{1:12}\n -4  NDTEMP      1    1"
        text += block(f"{heading}\n -5  T           1    1    0    0", {node: [10 * step + node] for node in nodes})
    (tmp_path / "a.frd").write_text(text + " 9999\n")
    data = branchtrunk.read(tmp_path / "a.frd")
    np.testing.assert_array_equal(data.NDTEMP, [[11, 12, 13, 14], [np.nan, 22, np.nan, 24]])
    assert data.time.values.tolist() == [1, 2]


def damaged(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    return path


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_file_that_a_solver_did_not_finish_is_refused(tmp_path, share, capfd):
    mesh = with_arrays(hexahedra())
    paths = [write_xml(mesh, tmp_path / f"{each}.vtu", each) for each in ("Ascii", "Binary", "Raw")]
    for kind in ("ASCII", "Binary"):
        paths.append(
            written("vtkIOLegacy.vtkDataSetWriter", mesh, tmp_path / f"{kind}.vtk", **{f"FileTypeTo{kind}": None})
        )
    for path in [*paths, write_exodus(tmp_path / "a.e")]:
        with pytest.raises(UserError, match=rf"^[^\n]*{path.name}: [^\n]*$"):
            branchtrunk.read(damaged(path, share))
    assert not capfd.readouterr().err


def test_a_file_that_an_index_lists_must_exist(tmp_path):
    with pytest.raises(UserError, match=r"refers to .*b\.vtu, which does not exist"):
        branchtrunk.read(write_collection(tmp_path / "a.pvd", [(0, "b.vtu")]))


def test_without_the_extra_the_error_names_it_and_other_files_need_no_vtk(tmp_path):
    (tmp_path / "a.csv").write_text("run,a\n1,2\n2,3\n")
    write_xml(mixed(), tmp_path / "a.vtu")
    script = """
import sys, branchtrunk, branchtrunk.cli.main, branchtrunk.cli.plan
branchtrunk.read("a.csv")
assert not {"vtkmodules", "pyvista", "meshio"} & {*sys.modules}
sys.modules["pyvista"] = None
branchtrunk.read("a.vtu")
"""
    environment = {"PYTHONPATH": str(ROOT / "workflow")}
    said = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "a.vtu: reading it needs pyvista. Install branchtrunk with its extra `formats`." in said.stderr


@real
@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("EZyRB/openfoam_output_test.vtk", 882),
        ("vtk-data/can.vtu", 6724),
        ("vtk-data/notch_disp.vtu", 12717),
        ("vtk-data/plate.vtk", 315),
        ("vtk-data/polyhedron2pieces.vtu", 18),
        ("vtk-data/disk_out_ref_surface.vtp", 1990),
        ("vtk-data/multicomb_0.vts", 648),
        ("vtk-data/gebco7510_49cl.stl", 1558),
        ("vtk-data/tecplot_ascii.dat", 180),
    ],
)
def test_real_files(name, points):
    data, mesh = branchtrunk.read(REAL / name), pv.read(REAL / name)
    assert data.sizes["node"] == points
    assert_same(data, mesh[0] if isinstance(mesh, pv.MultiBlock) else mesh)


@real
def test_real_files_with_times_and_blocks(tmp_path):
    from pyvista_frd import FRDReader

    zipfile.ZipFile(REAL / "vtk-data/OpenFOAM.zip").extractall(tmp_path)
    cases = [tmp_path / f"OpenFOAM/{each}/case.foam" for each in ("cavity", "64BitFloats")]
    for path in (REAL / "vtk-data/no_checkpoint.xdmf", REAL / "vtk-data/mesh.frd", *cases):
        data, reader = branchtrunk.read(path), FRDReader(path) if path.suffix == ".frd" else pv.get_reader(path)
        if path in cases:
            reader.cell_to_point_creation = False
        for step, time in enumerate(reader.time_values):
            reader.set_active_time_value(time)
            mesh = reader.read()
            assert_same(data.isel(time=step, missing_dims="ignore").fillna(0), mesh[0] if path in cases else mesh)
    for name, times, variable, span in (
        ("vtk-data/mug.e", 21, "diffused", (0, 2)),
        ("exodusii/noh.exo", 31, "DENSITY", (1, 2.2297)),
    ):
        data, reader = branchtrunk.read(REAL / name), pv.get_reader(REAL / name)
        last = data.isel(time=-1)
        assert data.sizes["time"] == times and (last[variable].min(), last[variable].max()) == pytest.approx(
            span, abs=1e-4
        )
        reader.set_active_time_point(times - 1)
        blocks = reader.read()["Element Blocks"].combine()
        for each in blocks.point_data:
            np.testing.assert_array_equal(
                last[each].values[data.cells], blocks[each][blocks.cell_connectivity.reshape(data.cells.shape)]
            )
        for each, values in blocks.cell_data.items():
            np.testing.assert_array_equal(last[each], values)
    zones = pv.read(path := REAL / "vtk-data/sqnz_s.adf.cgns")[0]
    np.testing.assert_array_equal(
        branchtrunk.read(path).Momentum, np.concatenate([each[0]["Momentum"] for each in zones])
    )
