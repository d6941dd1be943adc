import numpy as np
import pytest

from branchtrunk.data.geometry.shapes import TRIANGLE
from branchtrunk.data.geometry.topology import Cells
from branchtrunk.data.layout import Block
from branchtrunk.surrogate.interpolation import Interpolation
from branchtrunk.surrogate.stencils import Nodes
from making import ring


def axis(x, period=None):
    return Nodes(Block(kind="axis", dims=("x",), shape=x.shape, coordinates=("x",), period=period), x[:, None])


def mesh(cells):
    data = ring()
    block = Block(kind="mesh", dims=("node",), shape=data.x.shape, coordinates=("x", "y"))
    return Nodes(
        block,
        np.column_stack([data.x, data.y]),
        Cells(data.triangles.values, np.full(len(data.triangles), TRIANGLE)) if cells else None,
    )


@pytest.mark.parametrize("period", [None, 2 * np.pi])
def test_an_axis_converges_at_fourth_order(period):
    targets = np.linspace(-7 if period else 0, 9 if period else 6, 401)

    def worst(count):
        x = np.linspace(0, 2 * np.pi, count, endpoint=not period)
        return np.abs(Interpolation([axis(x, period)], targets[:, None])(np.sin(x + 1)) - np.sin(targets + 1)).max()

    assert np.log2(worst(32) / worst(64)) == pytest.approx(4, abs=0.3)


def test_a_gap_does_not_widen_and_the_outside_is_nan():
    x = np.arange(8.0)
    moved = Interpolation([axis(x)], np.array([[-1], [1.5], [2], [2.5], [4], [4.5], [7.1]]))(
        np.where(x == 3, np.nan, x)
    )
    np.testing.assert_allclose(moved, [np.nan, 1.5, 2, np.nan, 4, 4.5, np.nan])


def test_very_uneven_knots_do_not_overshoot():
    moved = Interpolation([axis(np.array([0, 1e-3, 2e-3, 1]))], np.array([[0.5]]))(np.array([0, 1, 0, 0.0]))
    assert 0 <= moved.item() <= 1


@pytest.mark.parametrize("cells", [True, False])
def test_a_mesh_reproduces_planes_and_its_cells_keep_a_hole_empty(cells):
    nodes, targets = mesh(cells), np.array([[0.7, 0.1], [-0.3, -0.6], [0.99, 0.12], [0, 0], [2, 0], [0.95, 0.95]])
    moved = Interpolation([nodes], targets)(nodes.points @ [2, -3])
    inside = np.array([True, True, True, not cells, False, False])
    np.testing.assert_allclose(moved, np.where(inside, targets @ [2, -3], np.nan), atol=1e-12)


def test_blocks_multiply():
    t, nodes = np.linspace(0, 1, 5), mesh(True)
    values = np.outer(t**3, nodes.points[:, 0]).ravel()
    assert Interpolation([axis(t), nodes], np.array([[0.3, 0.7, 0.1]]))(values) == pytest.approx(0.3**3 * 0.7)
