"""Small meshes with cells of every kind, as VTK has them and as the readers of mesh files hand them back."""

from itertools import product
from math import factorial

import numpy as np
import pyvista as pv

from branchtrunk.config.reading import Reading
from branchtrunk.data.geometry.shapes import HEXAHEDRON, POLYGON, POLYHEDRON, QUAD, SHAPES, TRIANGLE
from branchtrunk.data.layout import Block
from branchtrunk.data.readers.meshes.dataset import mesh_dataset
from branchtrunk.data.readers.meshes.sources import Part
from branchtrunk.data.reading.request import Request, Rows

FACES = [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]


def joined(cells, kinds):
    """A mesh from the positions of each cell's nodes."""
    points, numbers = np.unique(np.vstack(cells).round(12), axis=0, return_inverse=True)
    rows = np.split(numbers.ravel(), np.cumsum([*map(len, cells)])[:-1])
    rows = [
        [6, *(node for k, face in enumerate(FACES) for node in (4, *np.roll(row[face], k)))]
        if kind == POLYHEDRON
        else row
        for row, kind in zip(rows, kinds, strict=True)
    ]
    points = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
    return pv.UnstructuredGrid(np.concatenate([[len(row), *row] for row in rows]), np.array(kinds), points)


def frame(kind, hole=True):
    """Three by three unit cubes, one high, without the middle one. Each cube is turned in its own way."""
    cube, cells = SHAPES[HEXAHEDRON].nodes, []
    if kind in (10, 24):
        paths = [[0, 1, 2, 6], [0, 2, 3, 6], [0, 3, 7, 6], [0, 7, 4, 6], [0, 4, 5, 6], [0, 5, 1, 6]]
        parts = [SHAPES[kind].nodes @ cube[path[1:]] for path in paths]
    elif kind in (13, 26):
        parts = [SHAPES[kind].nodes, SHAPES[kind].nodes * [-1, -1, 1] + [1, 1, 0]]
    elif kind == 14:
        parts = [np.vstack([cube[face[::-1]], [0.5] * 3]) for face in FACES]
    else:
        parts = [SHAPES.get(kind, SHAPES[HEXAHEDRON]).nodes]
    for x, y in product(range(3), repeat=2):
        turn = np.linalg.matrix_power([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], (x + y) * (len(parts) == 1))
        cells += [(each - 0.5) @ turn + [x + 0.5, y + 0.5, 0.5] for each in parts if (x, y) != (1, 1) or not hole]
    return joined(cells, [kind] * len(cells))


def plate():
    """The same outline in a plane: quadrilaterals, triangles, and an L that is one polygon."""
    square, cells = SHAPES[QUAD].nodes, [np.array([[2, 0], [2, 1], [1, 1], [1, 2], [0, 2], [0, 1], [0, 0], [1, 0.0]])]
    cells += [square + each for each in ([2, 0], [2, 1], [0, 2])]
    cells += [square[half] + each for each in ([2, 2], [1, 2]) for half in ([0, 1, 2], [0, 2, 3])]
    return joined(cells, [POLYGON, *[QUAD] * 3, *[TRIANGLE] * 4])


def in_frame(points):
    """Whether points well away from its edges lie in `frame` or `plate`."""
    return (abs(points[:, :2] - 1.5).max(axis=1) > 0.5) & (abs(points[:, :2] - 1.5).max(axis=1) < 1.5)


def dataset(mesh):
    return mesh_dataset([Part((), mesh)], Request(Reading(), "mesh", (), {}, Rows()), {})


def block(data, centred=False, axes=None):
    """As a study would have it, with only these `axes` as coordinates."""
    nodes, dim = tuple(name for name in "xyz" if name in data), "cell" if centred else "node"
    names = tuple(f"cell_{name}" if centred else name for name in axes or nodes)
    return Block(
        kind="mesh",
        dims=(dim,),
        shape=(data.sizes[dim],),
        coordinates=names,
        cells="cells",
        cell_types="cell_type",
        nodes=() if names == nodes else nodes,
        centred=centred,
    )


def simplex_sizes(points, simplices):
    """Lengths, areas or volumes, in a space of at least that dimension."""
    edges = points[simplices[:, 1:]] - points[simplices[:, :1]]
    if edges.shape[1] == edges.shape[2]:
        return np.abs(np.linalg.det(edges)) / factorial(edges.shape[1])
    return np.sqrt(np.abs(np.linalg.det(edges @ edges.transpose(0, 2, 1)))) / factorial(edges.shape[1])
