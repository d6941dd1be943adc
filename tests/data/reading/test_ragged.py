import meshio
import numpy as np
import pytest
import xarray as xr
import yaml

from branchtrunk.cli.inspection.text import inspection
from branchtrunk.data.ingestion.ingest import read_samples
from branchtrunk.data.ingestion.survey import survey
from branchtrunk.data.reading.files import File
from branchtrunk.errors import UserError
from branchtrunk.surrogate.files import open_inputs
from making import ingested, source
from shapes import plate, plates

DATA = plates(12)


def assert_same(samples):
    [block] = samples.layout.blocks
    assert block.kind == "cloud"
    found = samples.dataset.assign_coords(run=[int(each.removeprefix("run")) for each in samples.labels]).sortby("run")
    for ours, name in (*((each, each) for each in "fuxy"), (block.cells, "triangles")):
        np.testing.assert_array_equal(found[ours].values, DATA[name].values)


def contiguous(running=False):
    parts = [plate(run) for run in range(12)]
    counts = {dim: np.array([each.sizes[dim] for each in parts]) for dim in ("node", "cell")}
    starts = running * (np.cumsum(counts["node"]) - counts["node"])
    data = xr.concat([each.drop_dims("cell") for each in parts], "node")
    data["triangles"] = xr.concat([each.triangles + start for each, start in zip(parts, starts, strict=True)], "cell")
    return data.assign({f"{dim}_count": ("run", each, {"sample_dimension": dim}) for dim, each in counts.items()})


def indexed():
    """With the runs' nodes taking turns."""
    data = contiguous()
    owners = np.repeat(range(12), data.node_count)
    turns = np.concatenate([np.arange(each) for each in data.node_count.values]).argsort(kind="stable")
    return data.drop_vars("node_count").assign(owner=("node", owners, {"instance_dimension": "run"})).isel(node=turns)


def zero_padded():
    return (
        DATA.reset_coords()
        .fillna(0)
        .assign(triangles=DATA.triangles.clip(0), mask=DATA.x.notnull().variable)
        .set_coords(["x", "y"])
    )


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (DATA, {}),
        (DATA.assign(triangles=(DATA.triangles + 1).where(DATA.triangles >= 0)), {}),
        (DATA.transpose("node", "corner", "cell", "run"), {}),
        (contiguous(), {}),
        (contiguous(running=True), {}),
        (indexed(), {}),
        (zero_padded(), {"mask": "mask"}),
    ],
)
def test_every_way_to_store_ragged_meshes_reads_the_same(tmp_path, data, settings):
    samples = ingested(data, tmp_path, **settings)
    assert_same(type(samples)(samples.layout, samples.dataset.transpose("run", ...)))


@pytest.mark.parametrize("ending", ["nc", "vtu"])
def test_so_does_a_file_for_each_run_with_no_setting(tmp_path, ending):
    for run in range(12):
        each, path = plate(run), tmp_path / f"run{run}.{ending}"
        if ending == "nc":
            each.to_netcdf(path)
        else:
            points = np.c_[each.x, each.y, 0 * each.x]
            meshio.write_points_cells(
                path, points, {"triangle": each.triangles.values}, {name: each[name].values for name in "fu"}
            )
    assert survey(source(tmp_path / f"*.{ending}"), quick=True).layout.outputs[0].on_cloud
    assert_same(read_samples(source(tmp_path / f"*.{ending}")))
    with open_inputs(
        survey(source(tmp_path / f"*.{ending}")).layout,
        [File(tmp_path / f"run{run}.{ending}") for run in range(12)],
        {},
    ) as inputs:
        np.testing.assert_array_equal(inputs.f, DATA.f)


def test_inspect_proposes_the_mask_and_takes_no_cells_for_a_field(tmp_path):
    zero_padded().to_netcdf(tmp_path / "runs.nc")
    [study] = yaml.safe_load(inspection([str(tmp_path / "runs.nc")]))["studies"].values()
    assert [study["data"][key] for key in ("mask", "inputs", "outputs")] == [["mask"], ["f"], ["u"]]


def spoiled(name, index, value):
    data = DATA.copy(deep=True)
    for each in name.split():
        data[each].values[index] = value
    return data


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (spoiled("x y", 7, 0.5), "all its nodes lie in one place in run 7"),
        (spoiled("y", 7, 0.5 + 0 * DATA.y[7]), "a cell of 'triangles' has no area in run 7"),
        (spoiled("triangles", (3, 5), [1, 1, 2]), "a cell of 'triangles' has no area in run 3"),
        (spoiled("x y f u", (4, 9), np.nan), "has a corner that is no node in run 4"),
        (zero_padded(), r"if they are padding, set `mask`\) in run"),
        (DATA.drop_vars("triangles").assign(u=DATA.u.fillna(0)), "'u' has values without a position"),
        (contiguous().isel(node=slice(-1)), "the counts in 'node_count' add up to"),
    ],
)
def test_a_degenerate_mesh_is_refused_with_its_sample(tmp_path, data, message):
    with pytest.raises(UserError, match=message):
        ingested(data, tmp_path)


def test_a_degenerate_sample_can_be_left_out(tmp_path):
    assert len(ingested(spoiled("x y", 7, 0.5), tmp_path, exclude=7)) == 11
