import numpy as np

from branchtrunk.figures.raster import rasterise, splat


def test_of_two_triangles_that_cross_each_hides_the_other_where_it_is_nearer():
    positions = np.array([[0, 0, 0], [40, 0, 40], [0, 40, 0], [0, 0, 9.5], [40, 0, 9.5], [0, 40, 9.5]])
    triangles = np.array([[0, 1, 2], [3, 5, 4]])
    hits = rasterise(positions, triangles, (30, 30))
    rows, columns = np.indices((30, 30))
    np.testing.assert_array_equal(hits.nearest, np.where(rows + columns <= 40, columns < 9.5, -1))
    placed = (hits.weights(positions, triangles) * positions[triangles[hits.shown], 0]).sum(axis=1)
    np.testing.assert_allclose(placed, columns[hits.covered], atol=1e-9)


def test_the_nearer_of_two_dots_hides_the_other():
    hits = splat(np.array([[5.0, 5, 20], [7, 5, 0]]), 3, (11, 12))
    assert hits.nearest[5].tolist() == [-1, -1, *[0] * 7, 1, 1, -1]
