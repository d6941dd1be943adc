import numpy as np
import pytest
import pyvista as pv

from branchtrunk.data.geometry.quadrature import point_shares
from branchtrunk.data.geometry.shapes import HEXAHEDRON, POLYGON, POLYHEDRON
from branchtrunk.data.layout import Field
from meshes import block, dataset, frame, joined, plate

BOTH = pytest.mark.parametrize("centred", [False, True])


def shares(mesh, centred, axes=None):
    data = dataset(mesh)
    own = block(data, centred, axes)
    return point_shares(Field(name="u", dims=own.dims, blocks=(own,)), data.variables, "run")[0]


def graded(mesh):
    mesh.points = np.interp(mesh.points, [0, 1, 2, 3], [0, 1, 3, 7])
    return mesh


@BOTH
@pytest.mark.parametrize("kind", [10, 12, 13, 14, 24, 25, 26, POLYHEDRON, "surface", "line"])
def test_sizes_and_the_integral_of_a_linear_field_are_exact(kind, centred):
    curved = {"surface": pv.Sphere(center=(1, 2, 3), end_phi=100), "line": pv.Spline(np.eye(3) * [1, 2, 5], 9)}
    mesh = curved[kind] if kind in curved else graded(frame(kind))
    mesh.clear_data()
    found = shares(mesh, centred)
    mesh.point_data["u"] = mesh.points @ [2.0, -3, 1]
    whole = mesh.integrate_data()
    assert found.sum() == pytest.approx(whole[{"surface": "Area", "line": "Length"}.get(kind, "Volume")][0], rel=1e-6)
    if centred:
        sizes = mesh.compute_cell_sizes()
        assert found == pytest.approx(sizes["Length"] + sizes["Area"] + abs(sizes["Volume"]), rel=1e-5)
    else:
        # VTK itself misses this integral over quadratic wedges.
        assert found @ mesh["u"] == pytest.approx(whole["u"][0] if kind in curved else -141, rel=1e-6)


@BOTH
def test_concave_polygons_and_warped_faces_have_their_true_sizes(centred):
    assert shares(plate(), centred).sum() == pytest.approx(8)
    horseshoe = np.array([[0, 0], [3, 0], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3.0]])
    assert shares(joined([horseshoe], [POLYGON]), centred).sum() == pytest.approx(7)
    mesh = frame(HEXAHEDRON, hole=False)
    mesh.points[:, 2] *= 1 + mesh.points[:, 0] * mesh.points[:, 1]
    assert shares(mesh, centred).sum() == pytest.approx(9 + 4.5**2)


def test_the_cells_of_a_wedge_about_an_axis_count_by_their_radius():
    mesh = frame(HEXAHEDRON, hole=False)
    mesh.points[:, 2] = (mesh.points[:, 2] - 0.5) * mesh.points[:, 1] / 10
    assert shares(mesh, True, "xy") == pytest.approx(dataset(mesh).cell_y.values / 10)
