import numpy as np
import pytest
import pyvista as pv

from branchtrunk.data.geometry.shapes import POLYGON, POLYHEDRON, SHAPES, STRIP, division
from branchtrunk.data.geometry.topology import Cells
from meshes import simplex_sizes

FIXED = [kind for kind in SHAPES if kind < 68]


def reference_cell(kind):
    cell = pv._vtk.vtkGenericCell()
    cell.SetCellType(kind)
    return np.reshape(cell.GetParametricCoords(), (-1, 3))


@pytest.mark.parametrize("kind", FIXED)
def test_the_simplices_of_vtks_reference_cell_fill_it_and_use_every_node(kind):
    shape, points = SHAPES[kind], reference_cell(kind)
    corners = len(shape.corners)
    if kind in (14, 27):
        # VTK's parametric pyramid is a cube whose top is drawn together.
        points[:, :2] = 0.5 + (points[:, :2] - 0.5) * (1 - points[:, 2:])
    simplices = division(shape)
    assert {*simplices.ravel()} == {*range(len(points))}
    sizes = simplex_sizes(points, simplices)
    linear = next(each for each in FIXED if SHAPES[each].corners == shape.corners)
    whole = pv.UnstructuredGrid([corners, *range(corners)], [linear], points[:corners]).compute_cell_sizes()
    assert sizes.min() > 0
    assert sizes.sum() == pytest.approx(abs(whole[("Length", "Area", "Volume")[shape.dimension - 1]][0]), rel=1e-3)


def test_polygons_strips_and_polyhedra_are_filled_too():
    cube = SHAPES[12].nodes
    faces = [0, 3, 2, 1, -1, 4, 5, 6, 7, -1, 0, 1, 5, 4, -1, 1, 2, 6, 5, -1, 2, 3, 7, 6, -1, 3, 0, 4, 7, -1, -1]
    for rows, kinds, expected in (
        ([faces], [POLYHEDRON], [1]),
        ([[0, 1, 2, 3, -1], [0, 1, 3, 2, -1], [0, 1, 5, -1, -1], [-1] * 5], [POLYGON, STRIP, POLYGON, 0], [1, 1, 0.5]),
    ):
        simplices, owners = Cells(np.array(rows), np.array(kinds)).simplices()
        assert np.bincount(owners, simplex_sizes(cube, simplices)) == pytest.approx(expected)
