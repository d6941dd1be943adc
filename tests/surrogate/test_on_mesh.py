from itertools import product

import numpy as np
import pytest
import pyvista as pv

from branchtrunk.data.geometry.shapes import HEXAHEDRON, LINE, POLYHEDRON, QUAD, SHAPES, WEDGE
from branchtrunk.errors import UserError
from branchtrunk.surrogate.interpolation import Interpolation
from branchtrunk.surrogate.stencils import Nodes
from meshes import block, dataset, frame, in_frame, joined, plate

SLOPE = np.array([2, -3, 1.0])
BOTH = pytest.mark.parametrize("centred", [False, True])


def nodes_of(mesh, centred=False, axes=None):
    data = dataset(mesh)
    return Nodes.of(block(data, centred, axes), data.variables)


def linear(nodes, targets):
    """The error of a linear field at each target."""
    slope = SLOPE[: targets.shape[1]]
    return Interpolation([nodes], targets)(nodes.points @ slope) - targets @ slope


def scattered(*extent, count=300):
    return np.random.default_rng(0).uniform(0, extent, (count, len(extent)))


def two_storeys(kind):
    return frame(kind).merge(frame(kind).translate((0, 0, 1)))


@BOTH
@pytest.mark.parametrize("kind", [10, 12, 13, 14, 24, 25, 26, POLYHEDRON, "plane"])
def test_every_kind_of_cell_gives_a_linear_field_back_up_to_its_walls_and_leaves_a_hole_empty(kind, centred):
    nodes = nodes_of(plate() if kind == "plane" else two_storeys(kind), centred)
    targets = scattered(3, 3, 2)[:, : nodes.points.shape[1]]
    errors = linear(nodes, targets)
    assert abs(errors[in_frame(targets)]).max() < 1e-9
    assert np.isnan(errors[abs(targets[:, :2] - 1.5).max(axis=1) < 0.25]).all()


def test_the_nodes_of_quadratic_cells_are_all_used_as_in_vtk():
    mesh, targets = frame(24, hole=False), scattered(3, 3, 1)
    mesh["u"] = np.sin(mesh.points).sum(axis=1)
    errors = Interpolation([nodes_of(mesh)], targets)(mesh["u"]) - pv.PolyData(targets).sample(mesh)["u"]
    # Half the spacing gives a quarter of the error.
    coarse = nodes_of(frame(10, hole=False))
    misses = Interpolation([coarse], targets)(np.sin(coarse.points).sum(axis=1)) - np.sin(targets).sum(axis=1)
    assert abs(errors).mean() < abs(misses).mean() / 3


@BOTH
def test_no_point_falls_between_thin_cells_with_warped_faces(centred):
    def warped(points):
        x, y, z = points.T
        return np.column_stack([x, y, 0.01 * z + 0.2 * x * y])

    turned = frame(HEXAHEDRON, hole=False).rotate_z(90, point=(1.5, 1.5, 0)).translate((0, 0, 1))
    mesh = frame(HEXAHEDRON, hole=False).merge(turned, tolerance=1e-6)
    mesh.points = warped(mesh.points)
    targets = warped(scattered(3, 3, 2))
    assert not Interpolation([nodes_of(mesh, centred)], targets).outside.any()


@BOTH
def test_nor_beside_the_curved_faces_of_a_thin_shell(centred):
    def bent(points):
        radius, angle = 1 + 0.004 * points[:, 2], points[:, 0] / 4
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), points[:, 1] / 4])

    mesh = frame(24, hole=False)
    mesh.points = bent(mesh.points)
    nodes, targets = nodes_of(mesh, centred), scattered(3, 3, 1)
    assert not Interpolation([nodes], bent(targets)).outside.any()
    assert Interpolation([nodes], bent(targets + np.array([0, 0, 25]))).outside.all()


def test_a_collapsed_hexahedron_is_a_wedge():
    mesh = joined([SHAPES[WEDGE].nodes[[0, 1, 2, 2, 3, 4, 5, 5]]], [HEXAHEDRON])
    errors = linear(nodes_of(mesh), np.array([[0.2, 0.3, 0.4], [0, 1, 0.5], [0.9, 0.9, 0.5]]))
    np.testing.assert_allclose(errors, [0, 0, np.nan], atol=1e-12)


def test_a_long_cell_is_found_beside_a_thousand_small_ones():
    square = SHAPES[QUAD].nodes
    cells = [square * [1000, 1], *((square + corner) / 32 - [1, 0] for corner in product(range(32), repeat=2))]
    assert abs(linear(nodes_of(joined(cells, [QUAD] * len(cells))), np.array([[0.1, 0.5]]))) < 1e-9


@BOTH
def test_a_point_on_a_curved_surface_gets_a_value_and_one_off_it_does_not(centred):
    nodes = nodes_of(pv.Sphere(radius=1, theta_resolution=16, phi_resolution=12), centred)
    targets = np.random.default_rng(0).normal(size=(200, 3))
    targets /= np.linalg.norm(targets, axis=1, keepdims=True)
    assert abs(linear(nodes, targets)).max() < 0.12
    assert np.isnan(linear(nodes, np.vstack([0.85 * targets, 1.15 * targets]))).all()


def test_each_side_of_a_thin_body_keeps_its_values():
    fine = pv.Plane(center=(0, 0, 0.01), i_resolution=8, j_resolution=8)
    nodes = nodes_of(fine.merge(pv.Plane(i_resolution=1, j_resolution=1)))
    values = Interpolation([nodes], np.array([[0.1, 0.2, 0.007], [0.1, 0.2, 0.003]]))(1.0 * (nodes.points[:, 2] > 0))
    np.testing.assert_allclose(values, [1, 0])


@BOTH
@pytest.mark.parametrize("axes", ["x", "xyz"])
def test_a_line_has_values_along_its_cells_alone(axes, centred):
    along = np.array([1, 2, 3.0] if axes == "xyz" else [1, 0, 0.0])
    mesh = joined([np.outer([start, start + 1], along) for start in (0, 1, 2, 5, 6)], [LINE] * 5)
    targets = np.outer([0.1, 1.7, 2.9, 4, 6.95, 8], along)[:, : len(axes)]
    nodes = nodes_of(mesh, centred, axes)
    np.testing.assert_allclose(linear(nodes, targets), [0, 0, 0, np.nan, 0, np.nan], atol=1e-9)
    assert len(axes) == 1 or np.isnan(linear(nodes, targets + np.array([1, 0, 0]))).all()


@pytest.mark.parametrize(("kind", "axes"), [(HEXAHEDRON, "xy"), (WEDGE, "yx"), (POLYHEDRON, "xy")])
def test_one_layer_of_cells_is_a_plane_mesh(kind, axes):
    targets = scattered(3, 3)
    errors = linear(nodes_of(frame(kind), True, axes), targets)
    assert abs(errors[in_frame(targets)]).max() < 1e-9
    assert np.isnan(errors[abs(targets - 1.5).max(axis=1) < 0.25]).all()


def test_so_is_a_wedge_about_an_axis_and_one_row_of_cells_is_a_line():
    mesh = frame(HEXAHEDRON, hole=False)
    mesh.points[:, 2] = (mesh.points[:, 2] - 0.5) * mesh.points[:, 1] / 10
    assert abs(linear(nodes_of(mesh.clean(), True, "xy"), scattered(3, 3))).max() < 1e-9
    row = joined([SHAPES[HEXAHEDRON].nodes + np.array([k, 0, 0]) for k in range(4)], [HEXAHEDRON] * 4)
    errors = linear(nodes_of(row, True, "x"), np.array([[0], [1.2], [3.9], [4.5]]))
    np.testing.assert_allclose(errors, [0, 0, 0, np.nan], atol=1e-9)


def test_cell_values_hold_at_the_centres_and_a_missing_one_does_not_spread():
    nodes, targets = nodes_of(frame(HEXAHEDRON, hole=False), True, "xy"), scattered(3, 3)
    values = np.random.default_rng(0).normal(size=9)
    np.testing.assert_allclose(Interpolation([nodes], nodes.points + 1e-5)(values), values, atol=1e-3)
    values[4] = np.nan
    assert (np.isnan(Interpolation([nodes], targets)(values)) == ~in_frame(targets)).all()


@BOTH
def test_the_error_is_of_second_order_and_its_estimate_covers_it(centred):
    targets, worst = scattered(1, 1), []
    for count in (8, 16):
        nodes = nodes_of(pv.Plane(center=(0.5, 0.5, 0), i_resolution=count, j_resolution=count), centred)
        interpolation, values = Interpolation([nodes], targets), np.sin(3 * nodes.points + 1).prod(axis=1)
        errors = abs(interpolation(values) - np.sin(3 * targets + 1).prod(axis=1))
        worst.append(errors.mean())
        assert np.mean(errors <= interpolation.error(values)) > 0.8
        assert np.median(interpolation.error(values) / errors) < 6
    assert worst[0] / worst[1] > 3.3


def test_a_crease_is_no_roughness():
    nodes = nodes_of(pv.Box(level=2))
    assert Interpolation([nodes], np.array([[1, 0.9, 0.8]])).error(nodes.points @ SLOPE) < 1e-9


@pytest.mark.parametrize(("mesh", "off"), [(frame(10), 0), (pv.Plane(center=(0.5, 0.5, 0), direction=(0, 1, 9)), 1)])
def test_four_corners_without_a_type_are_told_apart_by_what_neighbours_share(mesh, off):
    data = dataset(mesh)
    nodes = Nodes.of(block(data).model_copy(update={"cell_types": None}), data.variables)
    errors = linear(nodes, np.array([[0.51, 0.5, 0], [0.51, 0.5, 0.04]]))
    np.testing.assert_allclose(errors, [0, np.nan if off else 0], atol=1e-6)


def test_a_wall_that_is_seen_from_above_is_refused():
    wall = joined([np.array([[0, 0, 0], [1, 1, 0], [1, 1, 1], [0, 0, 1.0]])], [QUAD])
    with pytest.raises(UserError, match="enclose no area"):
        linear(nodes_of(wall, axes="xy"), np.array([[0.5, 0.5]]))
