"""Studies on mesh files, from the files to predictions between their points."""

import numpy as np
import pytest
import pyvista as pv
import torch
import xarray as xr

from branchtrunk.config.lookup import model_settings
from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.errors import UserError
from branchtrunk.surrogate import buckets
from branchtrunk.surrogate.graph import Graph
from making import ingested, source, surrogate
from meshes import dataset, frame, plate

RUNS = 12
# In the part, near its wall, and in its hole.
POINTS = np.array([[0.4, 0.7, 0.3], [2.98, 2.9, 0.95], [1.5, 1.5, 0.5]])


def run(mesh, load, width=1.0):
    mesh.points = mesh.points * [width, 1, 1]
    mesh.field_data["f"] = [load]
    mesh.point_data["u"] = load * mesh.points[:, 1]
    mesh.cell_data["p"] = load * dataset(mesh).cell_y.values
    return mesh


def study(folder, make, varied=False, **settings):
    for k, (load, width) in enumerate(np.random.default_rng(0).uniform(1, 1.5, (RUNS, 2))):
        run(make(), load, width if varied else 1).save(folder / f"run_{k}.vtu")
    return read_samples(source(folder / "run_*.vtu", **settings))


def asked(field, points):
    return xr.Dataset({name: ("point", each) for name, each in zip(field.coordinates, points.T, strict=False)})


def folded():
    mesh = plate()
    mesh.points[:, 2] = abs(mesh.points[:, 0] - 2)
    return mesh


@pytest.mark.parametrize(
    ("make", "output"), [(plate, "u"), (lambda: frame(24), "u"), (folded, "u"), (lambda: frame(12), "p")]
)
def test_meshes_that_differ_by_run_get_the_models_that_see_their_shape(tmp_path, make, output):
    samples = study(tmp_path, make, varied=True, mesh="cloud", outputs=output)
    assert all(model_settings({"model": name}).suits(samples.layout) for name in ("gno", "gnot"))
    points = np.column_stack([POINTS[:, :2], abs(POINTS[:, 0] - 2)]) if make is folded else POINTS
    at, inputs = asked(samples.layout.outputs[0], points * [1.2, 1, 1]), dataset(run(make(), 1.3, 1.2))
    found = surrogate(samples, "gno", steps=2, radius=2).predict(inputs, at)
    assert found[output].isnull().values.tolist() == [False, False, True]


def test_cell_values_on_a_moving_mesh_need_its_nodes(tmp_path):
    samples = study(tmp_path, plate, varied=True, outputs="p")
    model, inputs = surrogate(samples, "linear"), dataset(run(plate(), 1.3, 1.2))
    at = asked(samples.layout.outputs[0], POINTS * [1.2, 1, 1])
    np.testing.assert_allclose(model.predict(inputs, at).p, [1.3 * 0.7, 1.3 * 2.9, np.nan], rtol=1e-3)
    assert model.gradient(inputs, {"mean": "p"}).quantity == pytest.approx(1.3 * 1.5, rel=0.02)
    with pytest.raises(UserError, match="need the nodes' coordinate 'x'"):
        model.predict(inputs.drop_vars("x"), at)


def test_cell_values_on_another_mesh_reach_the_sensors_at_the_wall(tmp_path):
    def square(count):
        mesh = pv.Plane(i_resolution=count, j_resolution=count).cast_to_unstructured_grid()
        mesh.clear_data()
        return mesh

    model = surrogate(study(tmp_path, lambda: square(8), inputs="p"), "linear")
    found = model.predict(dataset(run(square(3), 1.3)))
    np.testing.assert_allclose(found.u, 1.3 * found.y, atol=1e-4)


def test_the_exported_graph_agrees_on_a_surface_and_on_cell_values_with_a_gap(tmp_path, monkeypatch):
    data, random = dataset(folded()), np.random.default_rng(0)
    a = xr.DataArray(random.normal(size=RUNS), dims="run")
    data = data.assign(f=a, u=a * data.x * data.y, p=(a * data.cell_x * data.cell_y).where(data.cell != 2))
    model = surrogate(ingested(data, tmp_path, outputs=["u", "p"]), "linear")
    points = random.uniform([0, -0.5, -0.2], [3, 3, 0.2], (80, 3))
    points[:, 2] += abs(points[:, 0] - 2)
    found = Graph(model.model)([torch.tensor(each) for each in (a.values, *points.T, *points.T)])
    for field, values in zip(model.model.layout.outputs, found, strict=True):
        np.testing.assert_allclose(values, model.predict(data, asked(field, points))[field.name], atol=1e-5)
    monkeypatch.setattr(buckets, "MOST_ENTRIES", 100)
    with pytest.raises(UserError, match="would not fit in an ONNX file"):
        Graph(model.model)


def test_a_mesh_of_cell_values_is_refused_if_a_corner_is_no_node(tmp_path):
    model = surrogate(study(tmp_path, plate, varied=True, mesh="cloud", outputs="p"), "linear")
    with pytest.raises(UserError, match="a corner that is no node"):
        model.predict(dataset(run(plate(), 1.3)).isel(node=slice(-1)))
