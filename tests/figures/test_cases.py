"""Each test plants an error at one point, and looks for it in the pixels under the mark."""

from itertools import product

import numpy as np
import pytest
import xarray as xr
from matplotlib.collections import LineCollection

from branchtrunk.data.geometry.shapes import HEXAHEDRON, QUAD, SHAPES
from branchtrunk.figures.cases import Prediction, draw_cases
from branchtrunk.figures.study import study_figures
from making import ingested, run_study

LOADS = np.linspace(1, 2, 12)
CORNERS = SHAPES[HEXAHEDRON].nodes
SIDES = [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]
BLOCK = [*product(range(4), repeat=3)]
# It is open on the side that the usual view does not show.
CUP = [(x, y, z) for x, y, z in product(range(6), range(3), range(6)) if y == 0 or {x, z} & {0, 5}]


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    for module in ("plane", "space.surface", "space.slices"):
        monkeypatch.setattr(f"branchtrunk.figures.{module}.PIXELS", 200)


def mesh(corners, kind):
    """From the positions `(cell, corner, axis)`."""
    nodes, cells = np.unique(corners.reshape(-1, corners.shape[2]), axis=0, return_inverse=True)
    coords = {name: ("node", each) for name, each in zip("xyz", nodes.T, strict=False)}
    coords |= {f"cell_{name}": ("cell", each) for name, each in zip("xyz", corners.mean(axis=1).T, strict=False)}
    types = np.full(len(corners), kind)
    return xr.Dataset(
        {"cells": (("cell", "corner"), cells.reshape(len(corners), -1)), "cell_type": ("cell", types)}, coords
    )


def bricks(origins):
    return mesh(np.array(origins)[:, None] + CORNERS, HEXAHEDRON)


def spike(data, place, prefix=""):
    return 1.0 * (sum(abs(data[prefix + name] - at) for name, at in zip("xyz", place, strict=False)) < 1e-9)


def drawn(folder, data, truth, error, **inputs):
    """Return the caption, and the panels of the truth and the error."""
    load = xr.DataArray(LOADS, dims="run", attrs={"units": "$/kg$"})
    data = data.assign(u=load * truth, load=load, **inputs)
    samples = ingested(data, folder, inputs=["load", *inputs]).take(np.array([0]))
    field = samples.layout.outputs[0]
    values = samples.values(field) + error.broadcast_like(truth).transpose(*field.point_sizes).values.ravel()
    figure = draw_cases(samples, Prediction(field, 0, values, "model", (0, 0, 1)), {"run 0": 0}, "study")
    titled = {axes.get_title(): axes for axes in figure.axes}
    return figure.axes[0].texts[-1].get_text(), titled["truth"], titled["prediction − truth"]


def pixel(axes, x, y):
    for image in (each for each in axes.images if each.get_array().ndim == 2):
        (left, right, bottom, top), values = image.get_extent(), image.get_array().filled(np.nan)
        if left <= x <= right and bottom <= y <= top:
            row, column = np.array([(y - bottom) / (top - bottom), (x - left) / (right - left)]) * values.shape
            return values[min(int(row), len(values) - 1), min(int(column), values.shape[1] - 1)]
    return None


def under(axes, marker):
    return [pixel(axes, *line.get_xydata()[0]) for line in axes.lines if line.get_marker() == marker]


@pytest.mark.parametrize("place", [(2, 1, 3), (3, 2, 1), (3, 1, 0)])
def test_the_largest_error_on_a_solid_is_in_sight_under_its_mark(tmp_path, place):
    data = bricks(CUP)
    caption, truth, error = drawn(tmp_path, data, 1 + data.x, spike(data, place))
    assert under(error, "o") == [pytest.approx(1, abs=0.1)]
    assert under(truth, "o") == [pytest.approx(1 + place[0], abs=0.1)]
    assert f"○ largest error 1 at (x, y, z) = {place}" in caption


def test_the_far_side_is_hidden_and_said_to_be(tmp_path):
    data = bricks(BLOCK)
    caption, truth, _ = drawn(tmp_path, data, spike(data, (2, 0, 2)), spike(data, (2, 4, 2)))
    assert truth.images[0].get_array().max() == 0 and truth.images[0].get_clim()[1] >= 1
    assert "at (x, y, z) = (2, 0, 2), out of sight" in caption


@pytest.mark.parametrize(("place", "prefix"), [((1, 2, 3), ""), ((1.5, 2.5, 1.5), "cell_")])
def test_an_error_inside_a_solid_is_on_three_slices(tmp_path, place, prefix):
    data = bricks(BLOCK)
    _, truth, error = drawn(tmp_path, data, 1 + data[f"{prefix}y"], spike(data, place, prefix))
    assert under(error, "o") == pytest.approx([1] * 3, abs=0.1)
    assert under(truth, "o") == pytest.approx([1 + place[1]] * 3, abs=0.1)


def test_a_peak_inside_a_grid_has_a_slice_at_the_time_of_the_largest_error(tmp_path):
    data = xr.Dataset(coords={"time": [0.0, 5, 10]} | {name: np.arange(5.0) for name in "zyx"})
    planted = spike(data, (4, 0, 3)) * (data.time == 5)
    caption, truth, error = drawn(tmp_path, data, spike(data, (2, 3, 2)) * data.time, planted)
    assert under(error, "o") == [1, 1] and under(truth, "^") == [truth.images[0].get_array().max()] != [0]
    assert "time = 5; ○ largest error 1 at (x, y, z) = (4, 0, 3)" in caption


def test_a_shell_inside_another_is_cut_open(tmp_path):
    data = mesh(np.concatenate([3 * CORNERS[SIDES], 1 + CORNERS[SIDES]]), QUAD)
    caption, _, error = drawn(tmp_path, data, 1 + data.cell_x, spike(data, (1.5, 1.5, 1), "cell_"))
    assert under(error, "o") == [1] and "cut away" in caption


@pytest.mark.parametrize(("place", "marks"), [((0, 7, 7), 1), ((7, 8, 7), 3)])
def test_a_cloud_is_drawn_as_dots_or_else_sliced(tmp_path, place, marks):
    points = np.indices((15, 15, 15)).reshape(3, -1).astype(float)
    data = xr.Dataset(coords={name: ("node", each) for name, each in zip("xyz", points, strict=True)})
    assert under(drawn(tmp_path, data, 1 + data.x, spike(data, place))[2], "o") == [1] * marks


@pytest.mark.parametrize("solid", [False, True])
def test_cell_data_in_a_plane_fills_its_cells_and_leaves_the_hole(tmp_path, solid):
    ring = np.array([(x, y, 0) for x, y in product(range(3), repeat=2) if (x, y) != (1, 1)])
    data = bricks(ring) if solid else mesh((ring[:, None] + CORNERS[:4])[..., :2], QUAD)
    _, _, error = drawn(tmp_path, data, 1 + data.cell_x, spike(data, (2.5, 0.5), "cell_"))
    found = [pixel(error, *at) for at in [(2.05, 0.05), (2.95, 0.95), (1.95, 0.5), (1.5, 1.5)]]
    np.testing.assert_allclose(found, [1, 1, 0, np.nan])
    [edges] = (each for each in error.collections if isinstance(each, LineCollection))
    assert len(edges.get_segments()) == 24


def test_scalar_inputs_are_in_the_caption_and_have_no_panels(tmp_path):
    data = bricks(BLOCK[:4])
    caption, truth, _ = drawn(tmp_path, data, 1 + data.x, 0 * data.x, steel=("run", ["a $b$", "c"] * 6))
    assert caption.startswith("run 0, load = 1 $/kg$, steel = a $b$\n")
    assert truth is truth.figure.axes[0] and not truth.texts[-1].get_parse_math()


def test_a_study_on_a_fixed_solid_is_stored_and_drawn(tmp_path):
    data, load = bricks(BLOCK[:4]), xr.DataArray(LOADS, dims="run")
    samples = ingested(data.assign(u=load**2 * (1 + data.z), load=load), tmp_path, inputs="load")
    figures = study_figures(["linear"], run_study(samples, tmp_path, ["linear"]))
    figure = next(each for name, each in figures if name == "samples_u")
    assert "○ true peak" in figure.axes[0].texts[-1].get_text()
