from io import StringIO

import numpy as np
import pytest

from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.data.reading.formats import format_of
from branchtrunk.errors import UserError
from making import read_file, source

PROBES = """\
# Probe 0 (0.02 0.05 0.005)
# Probe 1 (1 1 1)  # Not Found
# Probe 2 (0.07 0.03 0.005)
#       Probe             0             1             2
#        Time
        0.005    (-0.03 0.04 0)    (-1e+300 -1e+300 -1e+300)    (1 2 3)
         0.01    (-0.05 0.07 0)    (-1e+300 -1e+300 -1e+300)    (4 5 6e-05)
"""
FORCES = {
    "com": "# Force  \n# CofR : (0 0 0)\n#\n"
    "# Time  \t(total_x total_y total_z)\t(pressure_x pressure_y pressure_z)\t(viscous_x viscous_y viscous_z)\n"
    "0.5  \t(5 7 9)\t(1 2 3)\t(4 5 6)\n1  \t(1 1 0)\t(1 0 0)\t(0 1 0)\n",
    "com without brackets": "# Force  \n# CofR : (0 0 0)\n#\n"
    "# Time  \ttotal_x total_y total_z\tpressure_x pressure_y pressure_z\tviscous_x viscous_y viscous_z\n"
    "0.5  \t5 7 9\t1 2 3\t4 5 6\n1  \t1 1 0\t1 0 0\t0 1 0\n",
    "org": "# Forces\n# CofR : (0 0 0)\n# Time  \tforces(pressure viscous)\tmoments(pressure viscous)\n"
    "0.5  \t((1 2 3) (4 5 6)) ((0 0 1) (0 0 2))\n1  \t((1 0 0) (0 1 0)) ((0 0 3) (0 0 4))\n",
}
COMSOL = "% Model:  bar.mph\n% Dimension:  2\n% Nodes:  3\n% Length unit:  mm\n% {}\n"
NODES = np.array([[0, 0.5], [1, 0.25], [2, 0.75]])
REPORT = '"drag-rfile"\n"Time Step" "drag etc.."\n("Time Step" "drag" "flow-time")\n0 1 2\n1 0.25 2.5\n'
PLOT = '(title "Speed")\n(labels "Position" "Speed")\n\n((xy/key/label "inlet")\n0.5\t2\n0\t1\n)\n'


def read(folder, name, text, *wanted, **reading):
    (folder / name).write_text(text)
    return read_file(folder / name, wanted, **reading)


def comsol(names, values, separator=" ", nodes=NODES):
    rows = "".join(separator.join(map(str, row)) + "\n" for row in np.column_stack([nodes, values]))
    return COMSOL.format(separator.join(["x", "y", *names])) + rows


def test_probes_have_times_positions_and_components(tmp_path):
    found = read(tmp_path, "U", PROBES)
    expected = np.loadtxt(StringIO(PROBES.replace("(", "").replace(")", "")))
    assert found.U.dims == ("Time", "probe", "U_component")
    np.testing.assert_array_equal(found.Time, expected[:, 0])
    np.testing.assert_array_equal(found.U[:, ::2], expected[:, 1:].reshape(2, 3, 3)[:, ::2])
    assert found.U[:, 1].isnull().all()
    assert (found.x.values.tolist(), found.U_component.values.tolist()) == ([0.02, 1, 0.07], [*"xyz"])


def test_scalar_probes_are_named_after_their_whole_file(tmp_path):
    found = read(tmp_path, "alpha.water", "# Probe 0 (0 0 0)\n# Probe 1 (1 0 0)\n# Time\n0 1 2\n1 0.5 0.25\n")
    assert found["alpha.water"].values.tolist() == [[1, 2], [0.5, 0.25]]


@pytest.mark.parametrize("spelling", FORCES)
def test_forces_are_vectors_in_time(tmp_path, spelling):
    found = read(tmp_path, "force.dat", FORCES[spelling])
    assert found.Time.values.tolist() == [0.5, 1]
    assert found.force_total.values.tolist() == [[5, 7, 9], [1, 1, 0]]
    assert found.force_viscous.values.tolist() == [[4, 5, 6], [0, 1, 0]]
    assert spelling != "org" or found.moment_total[:, 2].values.tolist() == [3, 7]


def test_a_series_may_mix_numbers_and_vectors(tmp_path):
    found = read(tmp_path, "a.dat", "# Faces : 20\n# Time \tsum(p)\tsum(U)\n1 \t2\t(3 4 5)\n2 \t6\t(7 8 9)\n")
    assert (found["sum(p)"].values.tolist(), found["sum(U)"].values.tolist()) == ([2, 6], [[3, 4, 5], [7, 8, 9]])


def test_force_coefficients_are_a_table(tmp_path):
    text = (
        "# Force coefficients\n# CofR : (0 0 0)\n#\n# Time \tCd \tCl \tCl(f) \tCl(r) \n1 \t2\t3\t4\t5\n2 \t6\t7\t8\t9\n"
    )
    found = read(tmp_path, "coefficient.dat", text)
    assert (found.Cd.dims, found.Cl.values.tolist(), found["Cl(r)"].values.tolist()) == (("Time",), [3, 7], [5, 9])


@pytest.mark.parametrize("separator", [" ", "     ", "\t", ","])
@pytest.mark.parametrize("unit", ["", " s"])
def test_comsol_columns_are_variables_along_time(tmp_path, separator, unit):
    names = [f"{name} @ t={t}{unit}" for t in (0, 1.5) for name in ("T (K)", "ht.k (W/(m*K))", "phi")]
    values = np.arange(18.0).reshape(3, 6)
    found = read(tmp_path, "a.txt", comsol(names, values, separator))
    assert (found["T"].dims, found.t.values.tolist()) == (("t", "node"), [0, 1.5])
    assert [found[name].attrs.get("units") for name in ("T", "ht.k", "phi", "x")] == ["K", "W/(m*K)", None, "mm"]
    np.testing.assert_array_equal(found["T"], values[:, ::3].T)
    np.testing.assert_array_equal(found.y, NODES[:, 1])


@pytest.mark.parametrize(
    ("name", "separator"),
    [("T (K) @ t={t}, P={P} W", " "), ("T (K) @ 7: Time={t} s, P={P} W", "   "), ('"T (K) @ t={t}; P={P} W"', ",")],
)
def test_a_comsol_sweep_is_a_study(tmp_path, name, separator):
    settings = [(power, t) for power in range(10) for t in (0, 0.5)]
    values = np.array([power * (t + NODES[:, 0]) for power, t in settings]).T
    (tmp_path / "a.csv").write_text(comsol([name.format(P=P, t=t) for P, t in settings], values, separator))
    found = read_samples(source(tmp_path / "a.csv", inputs="P", outputs="T")).dataset
    assert (found.sizes["run"], found.P.attrs["units"]) == (10, "W")
    np.testing.assert_allclose(found["T"], (found.P * (found.t + found.x)).transpose(*found["T"].dims))


@pytest.mark.parametrize("name", ["T (K)", "T (K) @ t=1"])
def test_comsol_nodes_on_a_wall_between_domains_share_a_place(tmp_path, name):
    found = read(tmp_path, "a.txt", comsol([name], [1, 2, 3], nodes=NODES[[0, 1, 1]]))
    assert (found["T"].values.tolist(), found["T"].attrs, found.x.values.tolist()) == (
        [1, 2, 3],
        {"units": "K"},
        [0, 1, 1],
    )


@pytest.mark.parametrize("separator", [",", " "])
def test_a_fluent_export_may_have_its_coordinates_twice(tmp_path, separator):
    text = "nodenumber,  x-coordinate,  y-coordinate,  pressure,  x-coordinate,  y-coordinate\n"
    text += "".join(f"  {k}, {x:.9E}, {y:.9E}, {-k:.9E}, {x:.9E}, {y:.9E}\n" for k, (x, y) in enumerate(NODES, 1))
    found = read(tmp_path, "wall", text.replace(",", separator))
    assert (found.pressure.values.tolist(), found.y.values.tolist()) == ([-1, -2, -3], NODES[:, 1].tolist())
    named = read(tmp_path, "wall.csv", text, coordinates=["x-coordinate", "y-coordinate"])
    np.testing.assert_array_equal(named["y-coordinate"], found.y)


def test_fluent_reports_and_plots_are_curves(tmp_path):
    report, plot = read(tmp_path, "drag.out", REPORT), read(tmp_path, "a.xy", PLOT)
    assert (report.drag.values.tolist(), report.time.values.tolist()) == ([1, 0.25], [2, 2.5])
    assert (plot.Speed.values.tolist(), plot.Position.values.tolist()) == ([1, 2], [0, 0.5])
    both = read(tmp_path, "a.xy", PLOT + '\n((xy/key/label "outlet")\n3\t4\n5\t6\n)\n')
    assert (both["Speed inlet"].values.tolist(), both["Speed outlet"].values.tolist()) == ([1, 2], [4, 6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROBES[:-5], "truncated"),
        (PROBES[:-15] + "\n", "line 7 has 7 cells, but the table has 10"),
        (PROBES[: PROBES.index("        0.005")], "has a header and no rows"),
        (PROBES.replace("0.01 ", "0.005 "), "line 7: 'Time' is 0.005 again"),
        (PROBES.replace("# Probe 2 (0.07 0.03 0.005)\n", ""), "describes 7 columns, but its rows have 10"),
        (comsol(["T @ t=0"], [1, 2], nodes=NODES[:2]), "truncated. Its header counts 3 nodes"),
        (comsol(["T @ t=0", "T @ t=0"], np.ones((3, 2))), "a column twice at t=0"),
        (comsol(["T @ lambda=1+2i"], [1, 2, 3]), "with real numbers"),
        (comsol(["E @ f=1"], ["1", "2+3i", "4"]), r"line 7: '2\+3i'"),
        (comsol(["k @ k=1"], [1, 2, 3]), "also a coordinate or a parameter"),
        (REPORT[:-2], "truncated"),
        (PLOT[:-3], "truncated"),
    ],
)
def test_solver_text_is_read_whole_or_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, "a.dat", text)


@pytest.mark.parametrize("text", ["# Time a b\n0 1 2\n", "% Prices @ May\nx,y\n1,2\n", '"a" "b"\n1 2\n'])
def test_other_tables_are_not_taken_for_solver_text(tmp_path, text):
    (tmp_path / "a.dat").write_text(text)
    assert format_of(tmp_path / "a.dat") == "table"
