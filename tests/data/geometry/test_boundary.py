import numpy as np
import pytest
from scipy.spatial import ConvexHull

from branchtrunk.data.geometry.boundary import boundary
from branchtrunk.data.geometry.shapes import HEXAHEDRON, POLYHEDRON, QUAD, SHAPES, WEDGE
from branchtrunk.data.geometry.topology import Cells
from meshes import simplex_sizes

CUBE = SHAPES[HEXAHEDRON].nodes
# Two cubes, of which the second stands on the nodes 4 to 7 of the first.
TOWER = np.concatenate([CUBE, CUBE[4:] + np.array([0, 0, 1])])


def cells(*listed):
    width = max(len(row) for _, row in listed)
    return Cells(np.array([[*row, *[-1] * (width - len(row))] for _, row in listed]), np.array([k for k, _ in listed]))


@pytest.mark.parametrize("kind", [kind for kind, shape in SHAPES.items() if shape.dimension == 3 and kind < 68])
def test_the_boundary_of_one_cell_is_closed_and_has_no_gaps_or_overlaps(kind):
    nodes = SHAPES[kind].nodes
    triangles = boundary(cells((kind, range(len(nodes))))).triangles
    assert simplex_sizes(nodes, triangles).sum() == pytest.approx(ConvexHull(nodes).area)
    edges = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    assert {*np.unique(edges, axis=0, return_counts=True)[1]} == {2}


@pytest.mark.parametrize(
    "upper",
    [
        (HEXAHEDRON, [4, 5, 6, 7, 8, 9, 10, 11]),
        (HEXAHEDRON, [5, 6, 7, 4, 9, 10, 11, 8]),
        (
            POLYHEDRON,
            [7, 6, 5, 4, -1, 8, 9, 10, 11, -1, 4, 5, 9, 8, -1, 5, 6, 10, 9, -1, 6, 7, 11, 10, -1, 7, 4, 8, 11],
        ),
    ],
)
def test_a_shared_face_is_inside_however_the_neighbour_lists_it(upper):
    found = boundary(cells((HEXAHEDRON, range(8)), upper))
    assert np.bincount(found.owners, simplex_sizes(TOWER, found.triangles)) == pytest.approx([5, 5])


def test_a_collapsed_hexahedron_meets_a_wedge():
    found = boundary(cells((HEXAHEDRON, [0, 1, 2, 2, 4, 5, 6, 6]), (WEDGE, [4, 5, 6, 8, 9, 10])))
    assert simplex_sizes(TOWER, found.triangles).sum() == pytest.approx(1 + 2 * (2 + 2**0.5))


def test_a_patch_covers_its_face_and_a_free_sheet_is_added():
    found = boundary(cells((HEXAHEDRON, range(8)), (QUAD, [1, 2, 3, 0]), (QUAD, [4, 5, 9, 8])))
    areas = simplex_sizes(TOWER, found.triangles)
    assert np.bincount(found.owners, areas) == pytest.approx([6, 0, 1])
    assert np.bincount(found.patches, areas) == pytest.approx([5, 1, 1])
